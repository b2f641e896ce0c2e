package gcs

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/sized"
)

const (
	longestKey = 1024
	// The client holds one chunk of each resumable upload, so these bound its
	// memory at 64 MiB however many files are being written.
	chunkSize        = 8 << 20
	resumableUploads = 8
	// chunkTimeout ends a stalled chunk, and still lets all of them share 2 Mbit/s.
	chunkTimeout = 5 * time.Minute
)

var resumableSlots = make(chan struct{}, resumableUploads)

// Put writes an object. The service refuses it unless its checksum matches.
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := checkKey(key); err != nil {
		return err
	}
	if opts.Size > chunkSize {
		return s.putResumable(ctx, key, body, opts)
	}
	return store.PutParts(ctx, body, store.SplitInto(opts.Size, 1), func(ctx context.Context, part store.Part) error {
		sum := newChecksum()
		sum.Write(part.Data)
		object := s.newObject(key, opts)
		object.Crc32c = base64.StdEncoding.EncodeToString(sum.Sum(nil))
		err := s.insert(ctx, object, opts, part.Body, googleapi.ChunkSize(0))
		if errors.Is(err, store.ErrDenied) && strings.Contains(err.Error(), "storage.objects.delete") {
			return s.confirmHeld(ctx, key, part.Data, err)
		}
		return err
	})
}

// confirmHeld follows a refusal to replace an object, which may be the work of
// an earlier attempt whose reply was lost. It returns nil if that holds data.
func (s *Store) confirmHeld(ctx context.Context, key string, data []byte, refusal error) error {
	held, err := s.objects.Get(s.bucket, key).Context(ctx).Fields("md5Hash").Do(s.billing...)
	sum := md5.Sum(data)
	switch err = classify(err); {
	case errors.Is(err, store.ErrDenied):
		return fmt.Errorf("%w The name is taken, perhaps by this very file. Grant storage.objects.get to compare them, or storage.objects.delete to replace it", refusal)
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case err == nil && held.Md5Hash == base64.StdEncoding.EncodeToString(sum[:]):
		return nil
	}
	return refusal
}

// newObject describes a file that is about to be written.
func (s *Store) newObject(key string, opts store.PutOptions) *storage.Object {
	h := opts.HeadersFor(key)
	return &storage.Object{
		Name: key, StorageClass: s.storageClass, ContentType: h.ContentType, ContentEncoding: h.ContentEncoding,
		ContentLanguage: h.ContentLanguage, ContentDisposition: h.ContentDisposition, CacheControl: h.CacheControl, Metadata: h.Metadata,
	}
}

// PutDamaged sends a file with the wrong checksum. [store.ErrCorrupt] shows that
// key may be written, and nothing has been.
func (s *Store) PutDamaged(ctx context.Context, key string) error {
	object := s.newObject(key, store.PutOptions{})
	object.Crc32c = "AAAAAA=="
	return s.insert(ctx, object, store.PutOptions{}, strings.NewReader("x"), googleapi.ChunkSize(0))
}

// putResumable leaves the retries of each chunk to the client, since chunks must go in order.
func (s *Store) putResumable(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	select {
	case resumableSlots <- struct{}{}:
		defer func() { <-resumableSlots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.insert(ctx, s.newObject(key, opts), opts, sized.Reader(body, opts.Size),
		googleapi.ChunkSize(chunkSize), googleapi.ChunkTransferTimeout(chunkTimeout), googleapi.EnableAutoChecksum())
}

func (s *Store) insert(ctx context.Context, object *storage.Object, opts store.PutOptions, body io.Reader, media ...googleapi.MediaOption) error {
	call := s.objects.Insert(s.bucket, object).Context(ctx).Fields("generation").
		Media(body, append(media, googleapi.ContentType(object.ContentType))...)
	if s.kmsKey != "" {
		call.KmsKeyName(s.kmsKey)
	}
	if opts.IfAbsent {
		call.IfGenerationMatch(0)
	}
	_, err := call.Do(s.billing...)
	switch err = classify(err); {
	case opts.IfAbsent && errors.Is(err, store.ErrChanged):
		return store.ErrExists
	case opts.Size <= chunkSize && errors.Is(err, store.ErrNotFound): // otherwise it may be the source or the session
		return s.noBucket()
	}
	return err
}

// Copy has the service copy one generation from any bucket that these credentials can read.
func (s *Store) Copy(ctx context.Context, from store.Store, version store.Object, key string, opts store.PutOptions) error {
	source, ok := from.(*Store)
	// Emulators overwrite in a copy, whatever its conditions.
	if !ok || source.endpoint != s.endpoint || s.copyDenied.Load() || opts.IfAbsent && s.emulated() {
		return errors.ErrUnsupported
	}
	if err := checkKey(key); err != nil {
		return err
	}
	generation, err := generationOf(version)
	if err != nil {
		return err
	}
	object := &storage.Object{}
	if s.storageClass != "" { // the source's headers are kept only if the request sets nothing
		err := store.Step(ctx, func(ctx context.Context) error {
			headers, err := source.headers(ctx, version)
			opts.Headers = &headers
			return err
		})
		if err != nil {
			return err
		}
		object = s.newObject(key, opts)
	}
	call := s.objects.Rewrite(source.bucket, version.Key, s.bucket, key, object).
		SourceGeneration(generation).Fields("done,rewriteToken")
	if s.kmsKey != "" {
		call.DestinationKmsKeyName(s.kmsKey)
	}
	if opts.IfAbsent {
		call.IfGenerationMatch(0)
	}
	for done := false; !done && err == nil; {
		err = store.Step(ctx, func(ctx context.Context) error {
			reply, err := call.Context(ctx).Do(s.billing...)
			if err == nil {
				done = reply.Done
				call.RewriteToken(reply.RewriteToken)
			}
			return classify(err)
		})
	}
	switch {
	case errors.Is(err, store.ErrChanged):
		return store.ErrExists // the only condition is on the destination
	case errors.Is(err, store.ErrDenied):
		s.copyDenied.Store(true)
		return errors.ErrUnsupported
	case errors.Is(err, store.ErrNotFound) && errors.Is(source.confirm(ctx, version), store.ErrChanged):
		return store.ErrChanged
	}
	return err
}

// Delete removes the live generation. A bucket that keeps versions still keeps it.
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	err := s.delete(ctx, version)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (s *Store) delete(ctx context.Context, version store.Object) error {
	if checkKey(version.Key) != nil {
		return store.ErrNotFound
	}
	call := s.objects.Delete(s.bucket, version.Key).Context(ctx)
	if version != (store.Object{Key: version.Key}) {
		generation, err := generationOf(version)
		if err == nil && s.emulated() {
			err = s.confirm(ctx, version)
		}
		if err != nil {
			return err
		}
		call.IfGenerationMatch(generation)
	}
	return classify(call.Do(s.billing...))
}

func checkKey(key string) error {
	var problem string
	switch {
	case key == "", key == ".", key == "..":
		problem = fmt.Sprintf("no object can be named %q", key)
	case len(key) > longestKey:
		problem = fmt.Sprintf("it is longer than %d bytes", longestKey)
	case !utf8.ValidString(key):
		problem = "it is not UTF-8"
	case strings.ContainsAny(key, "\r\n"):
		problem = "it holds a line break"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", store.ErrBadKey, problem)
}
