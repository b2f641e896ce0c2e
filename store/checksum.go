package store

import (
	"context"
	"encoding/hex"
	"hash"
	"io"
)

// A Checksum is what a service says that a file's bytes sum to. The zero Checksum says nothing.
type Checksum struct {
	// Kind names the algorithm, such as md5.
	Kind string
	Sum  []byte
	// New returns a hash of that kind.
	New func() hash.Hash
}

// A Checksummer is a store that knows a checksum of its files without reading them.
type Checksummer interface {
	// Checksum returns that of exactly this version, or the zero Checksum. Files
	// with equal checksums are the same. A service may give one that only looks
	// like its kind, so unequal ones prove nothing.
	Checksum(ctx context.Context, version Object) (Checksum, error)
}

// An ETagChecksummer is a [Checksummer] that needs no request, and so nothing retried.
type ETagChecksummer interface {
	ETagChecksum(version Object) Checksum
}

// ChecksumOf is [Checksummer.Checksum] for any store.
func ChecksumOf(ctx context.Context, s Store, version Object) (sum Checksum, err error) {
	if driver, ok := Driver(s).(ETagChecksummer); ok {
		return driver.ETagChecksum(version), nil
	}
	driver, ok := Driver(s).(Checksummer)
	if !ok {
		return Checksum{}, nil
	}
	err = retry(ctx, s, func(ctx context.Context) error {
		sum, err = driver.Checksum(ctx, version)
		return err
	})
	if err != nil {
		return Checksum{}, &Error{Op: "stat", URL: s.URL(version.Key), Err: err}
	}
	return sum, nil
}

// retry sends a request of s's driver as [Retrying] would, if s is.
func retry(ctx context.Context, s Store, send func(context.Context) error) error {
	r, ok := s.(wrapper)
	if !ok {
		return send(ctx)
	}
	return r.core().retrier.request(ctx, func(w *watchdog) error { return send(w.ctx) })
}

func (c Checksum) String() string { return c.Kind + ":" + hex.EncodeToString(c.Sum) }

// ReadInto writes exactly this version of a file to w.
func ReadInto(ctx context.Context, s Store, version Object, w io.Writer) error {
	body, err := OpenAhead(ctx, s, version)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(w, body, make([]byte, min(version.Size+1, 256<<10)))
	return err
}
