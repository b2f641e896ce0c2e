package format

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func gzipOf(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func zstdOf(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

// zipOf takes each member's name and then its content.
func zipOf(members ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		member, _ := w.Create(members[i])
		_, _ = io.WriteString(member, members[i+1])
	}
	w.Close()
	return out.String()
}

// These are "k\n7\n" and "8\n". Go has no bzip2 writer.
const (
	bzip2First  = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xbf\x5f\xe6\xeb\x00\x00\x01\xc9\x00\x00\x10\x00\x80\x00\x08\x20\x00\x30\xcc\x0c\x7a\x82\x71\x77\x24\x53\x85\x09\x0b\xf5\xfe\x6e\xb0"
	bzip2Second = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x6a\x78\xa3\x33\x00\x00\x00\xc8\x00\x00\x10\x00\x40\x20\x00\x21\x00\x82\xb1\x77\x24\x53\x85\x09\x06\xa7\x8a\x33\x30"
)

func TestEveryMemberIsRead(t *testing.T) {
	examples := []example{
		{name: "gzip", file: "t.CSV.GZ", body: gzipOf("k\n7\n") + gzipOf("8\n")},
		{name: "gzip of whole files", file: "t.csv.gz", body: gzipOf("k\n7\n") + gzipOf("k\n8\n")},
		{name: "gzip twice", file: "t.csv.gz", body: gzipOf(gzipOf("k\n7\n8\n"))},
		{name: "gzip unnamed", file: "t.csv", body: gzipOf("k\n7\n8\n")},
		{name: "bzip2", file: "t.csv.bz2", body: bzip2First + bzip2Second},
		{name: "zstd", file: "t.jsonl.zst", body: zstdOf(`{"k":7}`) + zstdOf(`{"k":8}`)},
		{name: "zip", file: "t.Zip", body: zipOf("in/", "", "in/a.csv", "k\n7\n", "__MACOSX/in/._a.csv", "\x00\x05", "b.json.gz", gzipOf(`[{"K":8}]`))},
		{name: "zip from a pipe", file: "t.csv.zip", body: zipOf("-", "k\n7\n8\n")},
	}
	for i := range examples {
		examples[i].want = "k integer\n7\n8"
	}
	check(t, "", append(examples,
		example{name: "bad member", file: "t.zip", body: zipOf("a.csv", "k\n7\n", "b.csv", "k,l\n1,2\n3\n"), fails: `member "b.csv": line 3`},
		example{name: "unknown member", file: "t.zip", body: zipOf("a.csv", "k\n7\n", "more.dat", "hello"), fails: `member "more.dat"`},
		example{name: "only papers", file: "t.zip", body: zipOf("report.pdf", "%PDF", "LICENSE", "Use it well."), fails: "no table"},
		example{name: "a table of licences", file: "t.zip", body: zipOf("LICENSE.txt", "k,l\n1,2\n"), want: "k integer|l integer\n1|2"},
		example{name: "zip in a zip", file: "t.zip", body: zipOf("a.zip", zipOf("a.csv", "k\n7\n")), fails: "inside an archive"},
		example{name: "misnamed", file: "t.csv.gz", body: "k\n7\n", fails: "its name says gzip"},
		example{name: "junk after gzip", file: "t.csv.gz", body: gzipOf("k\n7\n") + "junk that is not gzip", fails: "damaged"},
	))
}

func TestPapersInAnArchiveArePassedOverWithANote(t *testing.T) {
	body := zipOf("doc/ReadMe.txt", "Dear all, hello\nBye, then\n", "a.csv", "k\n7\n", "LICENSE", "Use it well.\n", "a.csv.md5", "0f  a.csv\n")
	batches, notes, err := readAll("t.zip", []byte(body), nil)
	if got := fmt.Sprint(cells(batches)); err != nil || got != "[[7]]" {
		t.Errorf("got %s and the error %v", got, err)
	}
	for _, name := range []string{"ReadMe.txt", "LICENSE", "a.csv.md5"} {
		if !strings.Contains(fmt.Sprint(notes), name) {
			t.Errorf("the notes %q do not name %s", notes, name)
		}
	}
}

func TestATruncatedFileFailsWhole(t *testing.T) {
	for name, body := range map[string]string{
		"t.csv.gz": gzipOf(cleanCSV), "t.csv.zst": zstdOf(cleanCSV), "t.csv.bz2": bzip2First, "t.zip": zipOf("a.csv", cleanCSV),
		"t.tar": tarOf("a.csv", cleanCSV)[:2*tarBlock+tarBlock-1], "t.tgz": gzipOf(tarOf("a.csv", cleanCSV)),
		"t.parquet": parquetOf(t, simpleSchema, `[{"k":7}]`), "t.xlsx": workbookOf(t, nil),
	} {
		for size := 0; size < len(body); size += 1 + len(body)/200 {
			if _, _, err := readAll(name, []byte(body[:size]), nil); err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%s cut to %d of %d bytes: got the error %v", name, size, len(body), err)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	var keys strings.Builder
	for i := range maxColumns + 1 {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	blank := zstdOf(strings.Repeat("a"+strings.Repeat(" ", 1<<10)+"\n", 1<<10))
	for _, e := range []struct {
		name, body string
		want       error
	}{
		{"line.csv", "a\n" + strings.Repeat("x", maxRecord+window), errTooLong},
		{"quote.csv", "a\n\"" + strings.Repeat(strings.Repeat("x", 99)+"\n", maxRecord/90), errTooLong},
		{"wide.csv", strings.Repeat("a,", maxColumns+1), errTooManyColumns},
		{"wide.json", keys.String(), errTooManyColumns},
		{"deep.json", `{"a":` + strings.Repeat("[", 1<<20), errTooDeep},
		{"bomb.csv.zst", strings.Repeat(blank, 1000), errExpands},
	} {
		r, _ := NewReader(strings.NewReader(e.body), e.name, nil)
		b, err := r.Next()
		for ; err == nil; b, err = r.Next() {
			b.Release()
		}
		if r.Close(); !errors.Is(err, e.want) {
			t.Errorf("%s: got %v, want %v", e.name, err, e.want)
		}
	}
}

func TestOpenHashesTheStoredBytes(t *testing.T) {
	body := gzipOf(cleanCSV)
	s := storetest.NewMemory(storetest.MemoryOptions{})
	if err := s.Put(t.Context(), "t.csv.gz", strings.NewReader(body), store.PutOptions{Size: int64(len(body))}); err != nil {
		t.Fatal(err)
	}
	object, _ := s.Stat(t.Context(), "t.csv.gz")
	moved := 0
	r, err := Open(t.Context(), File{Store: s, Object: object, Moved: func(n int64) { moved += int(n) }})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for err == nil {
		_, err = r.Next()
	}
	sum := func(text string) string { return fmt.Sprintf("xxh128:%x", xxh3.HashString128(text).Bytes()) }
	if !errors.Is(err, io.EOF) || r.Hash() != sum(body) || moved != len(body) {
		t.Errorf("got %v, %s and %d bytes", err, r.Hash(), moved)
	}
}

// metered counts the bytes that are asked of a store.
type metered struct {
	store.Store
	asked int64
}

func (m *metered) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	m.asked += length
	return m.Store.Open(ctx, version, offset, length)
}

func TestAGlanceFetchesLittle(t *testing.T) {
	noise := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for name, body := range map[string]string{"a.zip": zipOf("a.csv", "k\n7\n", "b.bin", string(noise)), "a.parquet": parquetOf(t, simpleSchema, `[{"k":7}]`)} {
		s := &metered{Store: storetest.NewMemory(storetest.MemoryOptions{})}
		if err := s.Put(t.Context(), name, strings.NewReader(body), store.PutOptions{Size: int64(len(body))}); err != nil {
			t.Fatal(err)
		}
		object, _ := s.Stat(t.Context(), name)
		r, err := Open(t.Context(), File{Store: s, Object: object, Peek: true})
		if err != nil {
			t.Fatal(err)
		}
		b, err := r.Next()
		if r.Close(); err != nil || b.Rows() != 1 || s.asked > 3<<20 {
			t.Errorf("%s: got %v after %d bytes", name, err, s.asked)
		}
	}
}

func TestTheStoresErrorIsTheCause(t *testing.T) {
	for name, body := range map[string]string{"a.csv": cleanCSV, "a.csv.gz": gzipOf(cleanCSV), "a.csv.bz2": bzip2First, "a.zip": zipOf("a.csv", cleanCSV)} {
		for _, size := range []int{3, len(body)} {
			r, _ := NewReader(io.MultiReader(strings.NewReader(body[:size]), iotest.ErrReader(store.ErrChanged)), name, nil)
			if _, err := r.Next(); !errors.Is(err, store.ErrChanged) {
				t.Errorf("%s after %d bytes: got %v", name, size, err)
			}
			r.Close()
		}
	}
}
