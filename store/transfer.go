package store

import (
	"context"
	"errors"
	"hash"
	"io"

	"example.com/sluice/internal/fault"
)

// transferAttempts bounds how often a file is sent from its start. Requests and
// parts have had their own retries by then.
const transferAttempts = 6

// TransferOptions adjust a [Transfer].
type TransferOptions struct {
	// IfAbsent is as in [PutOptions].
	IfAbsent bool
	// Moved, if set, is told of each advance in bytes, one call at a time. After
	// a success the advances add up to the file's size, whatever was sent twice.
	Moved func(int64)
	// Digest, if set, sums the file too, whose bytes then have to pass through this machine.
	Digest hash.Hash
}

// Transfer copies exactly this version of a file to key: within the service if
// it can, and otherwise through this machine, with checksums verified. Both
// stores should be [Retrying]. Between buckets, its [Headers] go with it.
//
// It returns the file's [HashString], or "" if its bytes did not pass through.
func Transfer(ctx context.Context, from Store, version Object, to Store, key string, opts TransferOptions) (hash string, err error) {
	put := PutOptions{Size: version.Size, ModTime: version.ModTime, IfAbsent: opts.IfAbsent}
	progress := &advance{moved: opts.Moved}
	if copier, ok := to.(Copier); ok && opts.Digest == nil {
		err := copier.Copy(ctx, from, version, key, put)
		if err == nil {
			progress.reach(version.Size)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return "", err
		}
	}
	for attempt := 1; ; attempt++ {
		hash, err = stream(ctx, from, version, to, key, put, progress, opts.Digest)
		if err == nil || attempt == transferAttempts || !retryable(err) && !errors.Is(err, ErrCorrupt) {
			return hash, err
		}
		if r, ok := to.(wrapper); ok {
			if err := r.core().retrier.pause(ctx, attempt); err != nil {
				return "", err
			}
		}
	}
}

func stream(ctx context.Context, from Store, version Object, to Store, key string, put PutOptions, progress *advance, digest hash.Hash) (string, error) {
	body, err := OpenAhead(ctx, from, version)
	if err != nil {
		return "", err
	}
	defer body.Close()
	if err := fault.At("transfer.opened"); err != nil {
		return "", err
	}
	if _, keepsHeaders := to.(Bucket); keepsHeaders {
		if put.Headers, err = headersOf(ctx, body); err != nil {
			return "", err
		}
	}
	sum := NewHash()
	metered := &meter{body: body, hash: sum, progress: progress}
	if digest != nil {
		digest.Reset()
		metered.hash = io.MultiWriter(sum, digest)
	}
	if err := to.Put(ctx, key, metered, put); err != nil {
		return "", err
	}
	return HashString(sum), nil
}

// An advance reports how far the furthest attempt has got.
type advance struct {
	moved    func(int64)
	furthest int64
}

func (p *advance) reach(offset int64) {
	if offset > p.furthest && p.moved != nil {
		p.moved(offset - p.furthest)
		p.furthest = offset
	}
}

// A meter hashes and counts what is read through it.
type meter struct {
	body     io.Reader
	hash     io.Writer
	progress *advance
	offset   int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	_, _ = m.hash.Write(p[:n]) // a hash never fails
	m.offset += int64(n)
	m.progress.reach(m.offset)
	return n, err
}
