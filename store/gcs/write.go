package gcs

import (
	"context"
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
	longestKey  = 1024
	contentType = "application/octet-stream"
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
		object := &storage.Object{Name: key, Crc32c: base64.StdEncoding.EncodeToString(sum.Sum(nil))}
		return s.insert(ctx, object, opts, part.Body, googleapi.ChunkSize(0))
	})
}

// PutDamaged sends a file with the wrong checksum. [store.ErrCorrupt] shows that
// key may be written, and nothing has been.
func (s *Store) PutDamaged(ctx context.Context, key string) error {
	return s.insert(ctx, &storage.Object{Name: key, Crc32c: "AAAAAA=="}, store.PutOptions{}, strings.NewReader("x"), googleapi.ChunkSize(0))
}

// putResumable leaves the retries of each chunk to the client, since chunks must go in order.
func (s *Store) putResumable(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	select {
	case resumableSlots <- struct{}{}:
		defer func() { <-resumableSlots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.insert(ctx, &storage.Object{Name: key}, opts, sized.Reader(body, opts.Size),
		googleapi.ChunkSize(chunkSize), googleapi.ChunkTransferTimeout(chunkTimeout), googleapi.EnableAutoChecksum())
}

func (s *Store) insert(ctx context.Context, object *storage.Object, opts store.PutOptions, body io.Reader, media ...googleapi.MediaOption) error {
	call := s.objects.Insert(s.bucket, object).Context(ctx).Fields("generation").
		Media(body, append(media, googleapi.ContentType(contentType))...)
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
	call := s.objects.Rewrite(source.bucket, version.Key, s.bucket, key, &storage.Object{}).
		SourceGeneration(generation).Fields("done,rewriteToken")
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
