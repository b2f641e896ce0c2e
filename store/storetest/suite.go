// Package storetest holds the conformance suite that every store must pass, and
// a bucket in memory for the tests of code that uses stores.
package storetest

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/sluice/store"
)

// Quirks are the ways in which a server may fall short and still be usable. The
// zero value allows none.
type Quirks struct {
	// Unholdable reports whether the server cannot keep an awkward key, and does
	// not reliably say so. Any other key must be kept or fail with ErrBadKey.
	Unholdable func(key string) bool
	// FileHidesFolder says that writing both a and a/z can lose one of them.
	FileHidesFolder bool
	// NoHeaders says that a bucket does not keep all of [store.Headers].
	NoHeaders bool
}

// Run checks a driver against the promises of package store, as its
// capabilities apply. Each call of open returns a new, empty store.
func Run(t *testing.T, open func(t *testing.T) store.Store, quirks Quirks) {
	for _, test := range []struct {
		name string
		run  func(fixture)
	}{
		{"Names", testNames},
		{"ReadWhatWasPut", testReadWhatWasPut},
		{"Ranges", testRanges},
		{"LargeFile", testLargeFile},
		{"Missing", testMissing},
		{"ReadIsPinned", testReadIsPinned},
		{"PutIsWholeOrNothing", testPutIsWholeOrNothing},
		{"PutIfAbsent", testPutIfAbsent},
		{"Delete", testDelete},
		{"Transfer", testTransfer},
		{"Headers", testHeaders},
		{"Checksum", testChecksum},
		{"Cancel", testCancel},
		{"AwkwardKeys", testAwkwardKeys},
		{"DangerousKeys", testDangerousKeys},
		{"FileBesideFolder", testFileBesideFolder},
		{"Listing", testListing},
	} {
		t.Run(test.name, func(t *testing.T) {
			policy := store.DefaultRetryPolicy()
			policy.Patience /= 10 // a server that keeps failing need not hold up the report
			s := policy.Wrap(open(t))
			defer s.Close()
			test.run(fixture{t, s, quirks})
		})
	}
}

// A fixture is one test and its store.
type fixture struct {
	*testing.T
	store  store.Store
	quirks Quirks
}

func (f fixture) tryPut(key, body string, opts store.PutOptions) error {
	opts.Size = int64(len(body))
	return f.store.Put(f.Context(), key, strings.NewReader(body), opts)
}

func (f fixture) put(key, body string) store.Object {
	f.Helper()
	f.must(f.tryPut(key, body, store.PutOptions{}))
	return f.stat(key)
}

func (f fixture) stat(key string) store.Object {
	f.Helper()
	object, err := f.store.Stat(f.Context(), key)
	f.must(err)
	return object
}

func (f fixture) tryRead(version store.Object, offset, length int64) (string, error) {
	body, err := f.store.Open(f.Context(), version, offset, length)
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return string(data), err
}

func (f fixture) wantBody(key, want string) {
	f.Helper()
	object := f.stat(key)
	got, err := f.tryRead(object, 0, object.Size)
	if f.must(err); got != want {
		f.Errorf("%q holds %d bytes, %.40q; want %d, %.40q", key, len(got), got, len(want), want)
	}
}

func (f fixture) wantMissing(key string) {
	f.Helper()
	_, err := f.store.Stat(f.Context(), key)
	f.wantError("Stat of "+key, err, store.ErrNotFound)
}

func (f fixture) wantError(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Errorf("%s: error is %v, want %v", what, got, want)
	}
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Noise returns bytes that are the same each time and do not repeat, so that
// parts in the wrong order show.
func Noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return data
}
