package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// maxRefused is how many new files in a row the destination may fail before
// the run gives up. Files that failed before do not count, so that however many
// there are, each run gets further than the last.
const maxRefused = 100

// send writes one file and sets its outcome.
func (d *delivery) send(ctx context.Context, j *job) {
	j.outcome, j.err = d.attempt(ctx, j)
	switch {
	case j.err == nil:
		d.refused.Store(0)
	case ctx.Err() != nil:
		j.outcome, j.maybeSent = "", j.maybeSent || j.staged == nil
	default:
		j.outcome, j.err = dest.Failed, d.attribute(ctx, j)
	}
	if j.outcome != dest.Delivered {
		j.staged = nil
	}
}

func (d *delivery) attempt(ctx context.Context, j *job) (dest.Outcome, error) {
	if j.repair {
		if missing, err := d.missing(ctx, j.earlier); err != nil || !missing {
			return dest.Unchanged, err
		}
	}
	if err := cmp.Or(d.checkCaseCollision(ctx, j), fault.At("files.send")); err != nil {
		return dest.Failed, err
	}
	var digest hash.Hash
	if j.file.Copying != nil && j.file.Copying.Manifest != "" {
		digest = sha256.New()
		defer func() { j.checksum = store.Checksum{Kind: "sha256", Sum: digest.Sum(nil)}.String() }()
	}
	if j.found = d.alreadyThere(ctx, j); j.found || j.maybeSent && d.arrived(ctx, j, digest) {
		d.observer.Moved(j.file.Size)
		return dest.Delivered, nil
	}
	to := d.Store
	if staging := d.stagingFor(d.held); staging != nil {
		j.staged = staging.Stage()
		to = j.staged
	}
	var err error
	j.hash, err = store.Transfer(ctx, j.file.Source, j.file.Object, to, d.Prefix+j.path, store.TransferOptions{Moved: d.observer.Moved, Digest: digest})
	return dest.Delivered, cmp.Or(err, fault.At("files.sent"))
}

// attribute works out which side failed. The engine takes a missing file for one
// that has left the source, so that must not be said of a missing bucket.
func (d *delivery) attribute(ctx context.Context, j *job) error {
	if errors.Is(j.err, store.ErrBadKey) {
		return j.err
	}
	body, sourceErr := j.file.Source.Open(ctx, j.file.Object, 0, min(1, j.file.Size))
	if sourceErr == nil {
		body.Close()
	}
	if dest.MovedOn(sourceErr) {
		return sourceErr
	}
	failure, ok := errors.AsType[*store.Error](j.err)
	atDestination := ok && strings.HasPrefix(failure.URL, d.URL(""))
	if sourceErr == nil && atDestination && j.earlier.State != ledger.Failed && d.refused.Add(1) == maxRefused {
		d.stop(fmt.Errorf("gave up after %d files in a row could not be written: %s", maxRefused, j.err.Error()))
	}
	return asDestinationError(j.err)
}

// asDestinationError returns an error of the destination that cannot be taken for the source's.
func asDestinationError(err error) error {
	if dest.MovedOn(err) {
		return errors.New(err.Error())
	}
	return err
}

// arrived reports whether the destination already holds exactly this file. If
// it may not be read, the file is sent again.
func (d *delivery) arrived(ctx context.Context, j *job, digest hash.Hash) bool {
	there, err := d.Store.Stat(ctx, d.Prefix+j.path)
	if err != nil || there.Size != j.file.Size {
		return false
	}
	sum := store.NewHash()
	var sums io.Writer = sum
	if digest != nil {
		sums = io.MultiWriter(sum, digest)
	}
	if store.ReadInto(ctx, d.Store, there, sums) != nil {
		return false
	}
	j.hash, err = store.HashOf(ctx, j.file.Source, j.file.Object)
	return err == nil && j.hash == store.HashString(sum)
}
