package storetest

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing/iotest"

	"example.com/sluice/store"
)

// largeSize takes several parts to write and several ranges to read.
const largeSize = 17<<20 + 123

func testNames(f fixture) {
	root := f.store.ID("")
	if !strings.HasSuffix(root, "/") || f.store.ID("a b/c%.csv") != root+"a b/c%.csv" {
		f.Errorf("IDs are %q and %q; want a root that ends in a slash, and the key after it", root, f.store.ID("a b/c%.csv"))
	}
	if url := f.store.URL("c.csv"); !strings.HasSuffix(url, "c.csv") {
		f.Errorf("URL is %q", url)
	}
}

func testReadWhatWasPut(f fixture) {
	for key, body := range map[string]string{"empty": "", "one": "1", "deep/er/file.csv": "a,b\n1,2\n"} {
		object := f.put(key, body)
		if object.Key != key || object.Size != int64(len(body)) || object.ModTime.IsZero() || strings.Contains(object.ETag, `"`) {
			f.Errorf("Stat of %q gives %+v", key, object)
		}
		f.wantBody(key, body)
	}
	before := f.stat("one")
	if after := f.put("one", "two"); after.Version() == before.Version() {
		f.Errorf("the version is still %s after a rewrite", after.Version())
	}
	f.wantBody("one", "two")
}

func testRanges(f fixture) {
	const body = "0123456789"
	object := f.put("digits", body)
	for _, r := range [][2]int64{{0, 10}, {0, 1}, {3, 4}, {9, 1}, {1, 9}, {0, 0}, {4, 0}, {10, 0}} {
		got, err := f.tryRead(object, r[0], r[1])
		if want := body[r[0]:][:r[1]]; err != nil || got != want {
			f.Errorf("%d bytes from %d are %q, %v; want %q", r[1], r[0], got, err, want)
		}
	}
}

func testLargeFile(f fixture) {
	want := string(Noise(largeSize))
	body, err := store.OpenAhead(f.Context(), f.store, f.put("large", want))
	f.must(err)
	defer body.Close()
	got, err := io.ReadAll(body)
	if f.must(err); string(got) != want {
		f.Errorf("read %d bytes that differ from the %d written", len(got), len(want))
	}
}

func testMissing(f fixture) {
	object := f.put("folder/file", "x")
	for _, key := range []string{"absent", "absent/file", "folder", "fold", "folder/file/below"} {
		f.wantMissing(key)
	}
	f.must(f.store.Delete(f.Context(), store.Object{Key: object.Key}))
	if _, err := f.tryRead(object, 0, 1); !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrChanged) {
		f.Errorf("reading a deleted file: %v", err)
	}
}

func testReadIsPinned(f fixture) {
	rewrites := []string{"short", "a longer second version"}
	if f.put("file", "first version").ETag != "" { // without one, it would take the clock to tell
		rewrites = append(rewrites, "other version")
	}
	for _, rewrite := range rewrites {
		old := f.put("file", "first version")
		f.put("file", rewrite)
		for _, r := range [][2]int64{{0, old.Size}, {1, 3}, {8, 5}} {
			got, err := f.tryRead(old, r[0], r[1])
			// A service that keeps old versions may serve the one that is asked for.
			if err != nil || got != "first version"[r[0]:][:r[1]] {
				f.wantError("reading a version replaced by "+rewrite, err, store.ErrChanged)
			}
		}
	}
}

func testPutIsWholeOrNothing(f fixture) {
	broken := errors.New("the source broke")
	thenBreak := func(body string) io.Reader { return io.MultiReader(strings.NewReader(body), iotest.ErrReader(broken)) }
	f.put("old", "old body")
	for _, key := range []string{"old", "new"} {
		put := func(body io.Reader, size int64) error {
			return f.store.Put(f.Context(), key, body, store.PutOptions{Size: size})
		}
		f.wantError("a body that breaks midway", put(thenBreak("12"), 4), broken)
		f.wantError("a body that breaks in place of its end", put(thenBreak("1234"), 4), broken)
		f.wantError("an empty body that breaks", put(thenBreak(""), 0), broken)
		if put(strings.NewReader("12"), 4) == nil || put(strings.NewReader("12345"), 4) == nil {
			f.Error("a body of the wrong length was accepted")
		}
	}
	err := f.store.Put(f.Context(), "new", thenBreak(string(Noise(largeSize))), store.PutOptions{Size: largeSize})
	f.wantError("a large body that breaks in place of its end", err, broken)
	f.wantBody("old", "old body")
	f.wantFiles("old")
}

func testPutIfAbsent(f fixture) {
	ifAbsent := store.PutOptions{IfAbsent: true}
	f.must(f.tryPut("file", "first", ifAbsent))
	f.wantError("a second put", f.tryPut("file", "second", ifAbsent), store.ErrExists)
	f.wantError("a large second put", f.tryPut("file", string(Noise(largeSize)), ifAbsent), store.ErrExists)
	f.wantBody("file", "first")
}

func testDelete(f fixture) {
	old := f.put("file", "first")
	current := f.put("file", "the second")
	f.wantError("deleting a replaced version", f.store.Delete(f.Context(), old), store.ErrChanged)
	f.wantBody("file", "the second")
	for range 2 { // a file that is gone is no error
		f.must(f.store.Delete(f.Context(), current))
		f.wantMissing("file")
	}
	f.put("file", "third")
	for range 2 {
		f.must(f.store.Delete(f.Context(), store.Object{Key: "file"}))
		f.wantMissing("file")
	}
}

// testTransfer takes the server-side route in the stores that have one.
func testTransfer(f fixture) {
	transfer := func(version store.Object, key string, ifAbsent bool) error {
		_, err := store.Transfer(f.Context(), f.store, version, f.store, key, store.TransferOptions{IfAbsent: ifAbsent})
		return err
	}
	old := f.put("from/a b+c%20.csv", "first")
	f.must(transfer(old, "to/a b+c%20.csv", true))
	f.wantBody("to/a b+c%20.csv", "first")

	current := f.put(old.Key, "the second")
	f.wantError("copying over a file, if absent", transfer(current, "to/a b+c%20.csv", true), store.ErrExists)
	f.wantBody("to/a b+c%20.csv", "first")
	f.must(transfer(current, "to/a b+c%20.csv", false))
	f.wantBody("to/a b+c%20.csv", "the second")

	if err := transfer(old, "stale", false); err == nil {
		f.wantBody("stale", "first")
	} else {
		f.wantError("copying a replaced version", err, store.ErrChanged)
		f.wantMissing("stale")
	}
}

func testCancel(f fixture) {
	object := f.put("file", "body")
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	driver := store.Driver(f.store)
	f.wantError("Put", driver.Put(ctx, "new", strings.NewReader("x"), store.PutOptions{Size: 1}), context.Canceled)
	f.wantError("Delete", driver.Delete(ctx, object), context.Canceled)
	f.wantFiles("file")
}

// testChecksum holds a store that gives checksums to those of the bytes that were put.
func testChecksum(f fixture) {
	if _, ok := store.Driver(f.store).(store.Checksummer); !ok {
		return
	}
	for _, body := range []string{"small", string(Noise(largeSize))} {
		sum, err := store.ChecksumOf(f.Context(), f.store, f.put("file", body))
		if f.must(err); sum.Kind == "" {
			f.Logf("no checksum for %d bytes", len(body))
			continue
		}
		hash := sum.New()
		if hash.Write([]byte(body)); string(hash.Sum(nil)) != string(sum.Sum) {
			f.Errorf("%d bytes sum to %x, and the store says %s", len(body), hash.Sum(nil), sum)
		}
	}
}
