package files

import (
	"bytes"
	"cmp"
	"context"

	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"golang.org/x/sync/errgroup"
)

// A Likeness is what a comparison of two files has shown.
type Likeness int

// The likenesses.
const (
	Different Likeness = iota
	// Suspect files have one size but unequal checksums. Only their contents can tell.
	Suspect
	// SameSize files could not be compared further.
	SameSize
	Same
)

// A Side is one of two files to compare.
type Side struct {
	Store store.Store
	store.Object
	// Readable lets it be read although it is not on this machine.
	Readable bool
}

func (s Side) mayRead() bool {
	_, onDisk := store.Driver(s.Store).(*local.Store)
	return onDisk || s.Readable
}

// Compare goes by sizes and the stores' checksums. It works out the checksum of a
// file that lacks the other's, if it may read that file.
func Compare(ctx context.Context, a, b Side) (Likeness, error) {
	switch {
	case a.Size != b.Size:
		return Different, nil
	case a.Size == 0:
		return Same, nil
	}
	sumA, errA := store.ChecksumOf(ctx, a.Store, a.Object)
	sumB, errB := store.ChecksumOf(ctx, b.Store, b.Object)
	err := cmp.Or(errA, errB)
	switch {
	case err != nil:
	case sumA.Kind != "" && sumA.Kind == sumB.Kind:
	case sumB.Kind != "" && a.mayRead():
		sumA.Sum, err = a.sum(ctx, sumB)
	case sumA.Kind != "" && b.mayRead():
		sumB.Sum, err = b.sum(ctx, sumA)
	case a.mayRead() && b.mayRead():
		return CompareContents(ctx, a, b)
	default:
		return SameSize, nil
	}
	if err != nil || !bytes.Equal(sumA.Sum, sumB.Sum) {
		return Suspect, err
	}
	return Same, nil
}

func (s Side) sum(ctx context.Context, like store.Checksum) ([]byte, error) {
	hash := like.New()
	err := store.ReadInto(ctx, s.Store, s.Object, hash)
	return hash.Sum(nil), err
}

// CompareContents reads both files at once, unless their sizes differ.
func CompareContents(ctx context.Context, a, b Side) (Likeness, error) {
	if a.Size != b.Size {
		return Different, nil
	}
	var hashA, hashB string
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() (err error) { hashA, err = store.HashOf(ctx, a.Store, a.Object); return err })
	both.Go(func() (err error) { hashB, err = store.HashOf(ctx, b.Store, b.Object); return err })
	if err := both.Wait(); err != nil || hashA != hashB {
		return Different, err
	}
	return Same, nil
}
