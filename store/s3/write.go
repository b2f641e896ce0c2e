package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/sluice/store"
)

// Put implements [store.Store].
func (s *Store) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if err := s.checkWrite(ctx, key, opts); err != nil {
		return err
	}
	if whole := store.SplitInto(opts.Size, maxParts); whole.Count() == 1 {
		return store.PutParts(ctx, body, whole, func(ctx context.Context, part store.Part) error {
			return s.putWhole(ctx, key, part, s.digest(part.Data), opts)
		})
	}
	u := &upload{store: s, key: key, withCRC: s.sendsCRC()}
	return u.run(ctx, 0, opts, func(split store.Split) error { return store.PutParts(ctx, body, split, u.putPart) })
}

// checkWrite refuses a write that the server might wrongly accept.
func (s *Store) checkWrite(ctx context.Context, key string, opts store.PutOptions) error {
	mustLook := opts.IfAbsent && !s.knownServer().conditions
	mustKnowServer := strings.Contains(key, `\`) && s.server.Load() == nil
	if err := s.checkNewKey(key); err != nil || !mustLook && !mustKnowServer {
		return err
	}
	return store.Step(ctx, func(ctx context.Context) error {
		switch _, err := s.Stat(ctx, key); {
		case err == nil && opts.IfAbsent:
			return cmp.Or(s.checkNewKey(key), store.ErrExists)
		case err == nil, errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDenied): // putting is the only permission needed
			return s.checkNewKey(key)
		default:
			return err
		}
	})
}

func (s *Store) putWhole(ctx context.Context, key string, part store.Part, sum digest, opts store.PutOptions) error {
	header := s.headerFor(key, opts)
	if sum.md5 != nil {
		header.Set("Content-Md5", *sum.md5)
	} else {
		header.Set("X-Amz-Checksum-Crc32", *sum.crc32)
	}
	if opts.IfAbsent {
		header.Set("If-None-Match", "*")
	}
	reply, err := s.send(ctx, request{method: http.MethodPut, key: key, header: header, part: &part})
	if err != nil {
		return writeError(err)
	}
	_, _ = io.CopyN(io.Discard, reply.Body, maxErrorBytes) // so that the connection is used again
	_ = reply.Body.Close()
	return nil
}

// PutDamaged sends a byte under another's checksum, to test the permission to
// write without writing. It returns [store.ErrCorrupt] if that is the server's
// only objection, and nil if the server stored the byte regardless.
func (s *Store) PutDamaged(ctx context.Context, key string) error {
	if err := s.checkNewKey(key); err != nil {
		return err
	}
	err := s.putWhole(ctx, key, store.Part{Data: []byte("x")}, s.digest([]byte("y")), store.PutOptions{Size: 1})
	if hasCode(err, "BadDigest") || hasCode(err, "InvalidDigest") {
		return store.ErrCorrupt
	}
	return err
}

// sendPart is call for a request whose body is a part.
func (s *Store) sendPart(ctx context.Context, part store.Part, request func(*awss3.Client, ...sdkOption) error) error {
	// The signature covers the part's digest, so hashing the body again would add nothing.
	unsigned := awss3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
	return s.call(ctx, func(client *awss3.Client, option sdkOption) error {
		if _, err := part.Body.Seek(0, io.SeekStart); err != nil {
			return err
		}
		return request(client, option, unsigned)
	})
}

func ifNoneMatch(opts store.PutOptions) *string {
	if opts.IfAbsent {
		return new("*")
	}
	return nil
}

// writeError corrects the kinds that mean something else for a write.
func writeError(err error) error {
	if reply, ok := errors.AsType[*replyError](err); ok {
		switch {
		case errors.Is(reply, store.ErrChanged):
			reply.kind = store.ErrExists
		case errors.Is(reply, store.ErrNotFound):
			reply.kind = nil // a missing bucket must not pass for a source file that has gone
		case reply.remedy == checkPolicy:
			reply.remedy += checkWritePolicy
		}
	}
	return err
}

// Delete implements [store.Store].
func (s *Store) Delete(ctx context.Context, version store.Object) error {
	if checkKey(version.Key) != nil {
		return nil
	}
	err := s.delete(ctx, version)
	if hasCode(err, "NoSuchBucket") || !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

func (s *Store) delete(ctx context.Context, version store.Object) error {
	req := request{method: http.MethodDelete, key: version.Key}
	if version != (store.Object{Key: version.Key}) {
		// If-Match alone would miss the same bytes sent again, which are a new version.
		current, err := s.Stat(ctx, version.Key)
		if err != nil {
			return err
		}
		if current.Version() != version.Version() {
			return store.ErrChanged
		}
		if version.ETag != "" {
			req.header = http.Header{"If-Match": {quote(version.ETag)}}
		}
	}
	reply, err := s.send(ctx, req)
	if req.header != nil && refused(err, http.StatusNotImplemented) {
		req.header = nil
		reply, err = s.send(ctx, req)
	}
	if err != nil {
		return err
	}
	return reply.Body.Close()
}
