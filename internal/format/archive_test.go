package format

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"example.com/sluice/internal/eof"
	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

// tarOf takes each member's name and then its content. A name that ends in / is a
// folder, and content that starts with -> or => is a symbolic or a hard link.
func tarOf(members ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(members); i += 2 {
		header, content := &tar.Header{Name: members[i], Size: int64(len(members[i+1]))}, members[i+1]
		for prefix, flag := range map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink} {
			if target, ok := strings.CutPrefix(content, prefix); ok {
				header.Typeflag, header.Linkname, header.Size, content = flag, target, 0, ""
			}
		}
		_ = w.WriteHeader(header)
		_, _ = io.WriteString(w, content)
	}
	w.Close()
	return out.String()
}

func TestTar(t *testing.T) {
	long := strings.Repeat("folder/", 50) + "b.json.gz"
	two := tarOf("./", "", "./a.csv", "k\n7\n", "./._a.csv", "\x00\x05", "latest.csv", "->a.csv", "README", "Hello", long, gzipOf(`{"k":8}`))
	const both = "k integer\n7\n8"
	check(t, "t.tar", []example{
		{name: "plain", body: two, want: both},
		{name: "gzip", file: "t.TGZ", body: gzipOf(two), want: both},
		{name: "by its bytes", file: "t.log.zst", body: zstdOf(two), want: both},
		{name: "one after another", body: tarOf("a.csv", "k\n7\n") + strings.Repeat("\x00", 8192) + tarOf("b.csv", "k\n8\n"), want: both},
		{name: "empty", body: tarOf(), want: ""},
		{name: "with Parquet", body: tarOf("a.parquet", parquetOf(t, simpleSchema, `[{"k":7}]`), "b.csv", "k\n8\n"), want: both},
		{name: "cut between members", body: tarOf("a.csv", "k\n7\n", "b.csv", "k\n8\n")[:2*tarBlock], fails: "end mark is missing"},
		{name: "junk after the end", body: two + "junk", fails: "damaged"},
		{name: "a bad checksum after the end", file: "t.tgz", body: gzipOf(two)[:len(gzipOf(two))-8] + "12345678", fails: "gzip data"},
		{name: "a member twice", body: tarOf("a.csv", "k\n7\n", "./a.csv", "k\n7\n8\n"), fails: "two versions"},
		{name: "a hard link", body: tarOf("a.csv", "k\n7\n", "b.csv", "=>a.csv"), fails: `member "b.csv": it is a hard link`},
		{name: "in a zip", file: "t.zip", body: zipOf("a.tar", two), fails: "inside an archive"},
		{name: "with a zip", body: tarOf("a.zip", zipOf("a.csv", "k\n7\n")), fails: "inside an archive"},
	})
}

func TestMembersArePicked(t *testing.T) {
	members := []string{"out/customers.csv", "name\nann\n", "out/invoices.csv", "total\n5\n", "notes.md", "k,l\n1,2\n"}
	member := func(glob string) Options { return Options{Contents: Contents{Member: glob}} }
	for name, body := range map[string]string{"t.zip": zipOf(members...), "t.tar": tarOf(members...)} {
		check(t, name, []example{
			{name: "two tables", body: body, fails: `no column in common with "out/customers.csv", so they are two tables; pick one, as with --member out/customers.csv`},
			{name: "the remedy", body: body, opts: member("out/customers.csv"), want: "name text\nann"},
			{name: "by its last name", body: body, opts: member("inv*"), want: "total integer\n5"},
			{name: "all but", body: body, opts: member("!inv*"), want: "name text\nann"},
			{name: "two tables still", body: body, opts: member("*.csv"), fails: "no column in common"},
			{name: "everything", body: body, opts: member("**"), want: "name text|total integer\nann|∅\n∅|5"},
			{name: "a paper by name", body: body, opts: member("notes.md"), want: "k integer|l integer\n1|2"},
			{name: "none", body: body, opts: member("orders.csv"), fails: `its members include ["out/customers.csv"`},
			{name: "not a glob", body: body, opts: member("{a"), fails: "member: "},
		})
	}
}

// stow stores a file, and returns it for [Open].
func stow(t *testing.T, name, body string) File {
	t.Helper()
	s := storetest.NewMemory(storetest.MemoryOptions{})
	if err := s.Put(t.Context(), name, strings.NewReader(body), store.PutOptions{Size: int64(len(body))}); err != nil {
		t.Fatal(err)
	}
	object, _ := s.Stat(t.Context(), name)
	return File{Store: s, Object: object}
}

// rowsOf reads a stored file to its end, and returns its rows with their names, and its notes.
func rowsOf(t *testing.T, f File) (rows, notes string, err error) {
	t.Helper()
	r, err := Open(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for {
		b, err := r.Next()
		if eof.Reached(err) {
			if !f.Peek && r.stored.count != f.Object.Size {
				t.Errorf("only %d of %d bytes were hashed", r.stored.count, f.Object.Size)
			}
			return rows, fmt.Sprint(r.Notes()), nil
		} else if err != nil {
			return "", "", err
		}
		for row := range b.Rows() {
			for i := range b.Columns {
				value, _ := b.Columns[i].Value(row)
				rows += b.Columns[i].Name + "=" + value + " "
			}
		}
	}
}

func TestMemberColumn(t *testing.T) {
	for _, e := range []struct{ name, body, want string }{
		{"t.tar", tarOf("./a.csv", "k\n7\n", "2026/1.csv", "k\n8\n") + strings.Repeat("\x00", 1<<17), "k=7 _member=a.csv k=8 _member=2026/1.csv "},
		{"t.csv", "k\n7\n", "k=7 "},
		{"t.zip", zipOf("a.csv", "k,_Member\n7,x\n"), ""},
	} {
		f := stow(t, e.name, e.body)
		f.Options = &Options{Contents: Contents{MemberColumn: true}}
		if got, _, err := rowsOf(t, f); got != e.want || (err != nil) != (e.want == "") {
			t.Errorf("%s: got %q and %v", e.name, got, err)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add([]byte(tarOf("a.csv", "k\n7\n", "b.csv", "->a.csv")))
	f.Add([]byte(zipOf("a.csv", "k\n7\n")))
	f.Fuzz(func(t *testing.T, body []byte) { neverPanics(t, "a", body, nil) })
}

// neverPanics fails on a panic, which a reader turns into an error.
func neverPanics(t *testing.T, name string, body []byte, opts *Options) {
	t.Helper()
	if _, err := table(name, body, opts); err != nil && (strings.Contains(err.Error(), "a bug in sluice") || errors.Is(err, errRagged)) {
		t.Fatal(err)
	}
}
