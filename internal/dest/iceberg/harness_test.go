package iceberg_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/transfer"
	_ "example.com/sluice/transfer/driver/azure"
	_ "example.com/sluice/transfer/driver/gcs"
	_ "example.com/sluice/transfer/driver/iceberg"
	_ "example.com/sluice/transfer/driver/s3"
)

func TestMain(m *testing.M) { servers.Main(m) }

// A lake is a folder of source files, and the table that they are loaded into.
type lake struct {
	*testing.T
	inbox, url, table string
	options           transfer.Loading
	globs             []string
	latest            bool
}

func newLake(t *testing.T) *lake {
	return &lake{T: t, inbox: t.TempDir(), url: "iceberg:" + t.TempDir(), table: "main.t"}
}

// onEachCatalog runs a test on the SQL catalog, and on a REST one.
func onEachCatalog(t *testing.T, test func(*lake)) {
	t.Run("sql", func(t *testing.T) { test(newLake(t)) })
	t.Run("rest", func(t *testing.T) {
		l, c := newLake(t), servers.Iceberg(t)
		l.url, l.table = c.URL(), c.Namespace+".t"
		test(l)
	})
}

func (l *lake) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// put writes a source file, with a space for each line break.
func (l *lake) put(name, lines string) {
	l.must(os.WriteFile(filepath.Join(l.inbox, name), []byte(strings.ReplaceAll(lines, " ", "\n")+"\n"), 0o666))
}

// elsewhere returns the same lake by another URL, so that its loads wait for no others in this process.
func (l *lake) elsewhere(n int) *lake {
	other := *l
	if !strings.Contains(other.url, "?") {
		other.url += "?"
	}
	other.url += strings.Repeat("&", n)
	return &other
}

// try loads with a new state folder each time, since nothing may depend on one.
func (l *lake) try() (transfer.Summary, error) {
	entity := transfer.Entity{Table: l.table, Loading: l.options}
	entity.Settle, entity.Globs, entity.Latest = "0s", l.globs, l.latest
	return transfer.Run(l.Context(), transfer.Spec{
		Datastore: transfer.Datastore{URL: l.inbox}, Destination: transfer.Destination{URL: l.url}, TransferEntity: []transfer.Entity{entity},
	}, transfer.Options{State: l.TempDir()})
}

func (l *lake) load(files int) {
	l.Helper()
	if summary, err := l.try(); err != nil || int(summary.Delivered) != files {
		l.Fatalf("want %d files loaded: %s: %v %v", files, summary.Line(true), err, summary.Failures)
	}
}

// refused expects a run or one of its files to fail in these words.
func (l *lake) refused(words string) {
	l.Helper()
	if summary, err := l.try(); err == nil || !strings.Contains(fmt.Sprint(err, summary.Failures), words) {
		l.Fatalf("want a failure with %q: %v %v", words, err, summary.Failures)
	}
}

// python runs code in which `table` is the lake's, if that exists.
func (l *lake) python(code string) string {
	l.Helper()
	return icebergtest.PyIceberg(l, l.url, l.table, "table = catalog.load_table(name) if catalog.table_exists(name) else None\n"+code)
}

// expect has pyiceberg read a table. Each row is its values with commas between
// them, but for the columns that begin with an underscore.
func (l *lake) expect(suffix, rows string) {
	l.Helper()
	got := strings.Fields(l.python(fmt.Sprintf(`
for row in catalog.load_table(name + %q).scan().to_arrow().to_pylist():
    print(",".join("" if value is None else str(value).replace(" ", "_") for column, value in row.items() if column[0] != "_"))`, suffix)))
	if slices.Sort(got); strings.Join(got, " ") != rows {
		l.Fatalf("pyiceberg reads %q, want %q", got, rows)
	}
}

// inspect calls look with the table's current version and its data files.
func (l *lake) inspect(table string, look func(*snapshot.Table, []iceberg.DataFile)) {
	l.Helper()
	l.must(icebergtest.With(l.Context(), l.url, table, func(t *snapshot.Table) error {
		var files []iceberg.DataFile
		err := t.Files(l.Context(), iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
			files = append(files, e.DataFile())
			return nil
		})
		look(t, files)
		return err
	}))
}

func (l *lake) sequence() (n int64) {
	l.inspect(l.table, func(t *snapshot.Table, _ []iceberg.DataFile) { n = t.LastSequenceNumber })
	return n
}
