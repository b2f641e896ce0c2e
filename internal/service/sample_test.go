package service

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/service/catalog"
)

// A bench is a service with one share, from a folder to a SQLite file.
type bench struct {
	*testing.T
	*Service
	folder, share string
	db            *sql.DB
}

func newBench(t *testing.T) bench {
	b := bench{T: t, folder: t.TempDir()}
	var err error
	b.Service, err = Open(t.Context(), Config{State: t.TempDir(), AllowPaths: []string{b.folder}})
	b.check(err)
	t.Cleanup(func() { b.check(b.Close()) })
	b.check(os.Mkdir(b.folder+"/in", 0o755))
	d, err := b.CreateDatastore(t.Context(), catalog.Datastore{Name: "in", Datastore: engine.Datastore{URL: b.folder + "/in"}})
	b.check(err)
	share, err := b.CreateShare(t.Context(), catalog.Share{Name: "out", Datastore: d.ID, Destination: engine.Destination{URL: b.folder + "/w.sqlite"}})
	b.check(err)
	b.share = share.ID
	b.db, err = sql.Open("sqlite", b.folder+"/w.sqlite")
	b.check(err)
	t.Cleanup(func() { b.check(b.db.Close()) })
	return b
}

func (b bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// entry writes a file, and returns an entry that loads its top folder into the table of that name.
func (b bench) entry(name, content string) (e engine.Entity) {
	path := filepath.Join(b.folder, "in", name)
	b.check(os.MkdirAll(filepath.Dir(path), 0o755))
	b.check(os.WriteFile(path, []byte(content), 0o644))
	e.Table, _, _ = strings.Cut(name, "/")
	e.PathNames, e.Settle = []string{e.Table + "/"}, "0s"
	return e
}

func (b bench) run(e engine.Entity) engine.Summary {
	t, err := b.define(b.Context(), catalog.Transfer{Share: b.share, TransferEntity: []engine.Entity{e}})
	b.check(err)
	summary, err := engine.Execute(b.Context(), t, b.engineOptions(false))
	b.check(err)
	return summary
}

// column returns the values of one column, with "null" for none.
func (b bench) column(query string) (values []string) {
	rows, err := b.db.Query(query)
	b.check(err)
	defer rows.Close()
	for rows.Next() {
		var value sql.NullString
		b.check(rows.Scan(&value))
		if !value.Valid {
			value.String = "null"
		}
		values = append(values, value.String)
	}
	b.check(rows.Err())
	return values
}

func TestASampleEqualsItsTable(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 0))
		sometimes := func() bool { return random.IntN(2) == 0 }
		content := "Order ID,n,note\n"
		for row := range 4 {
			content += fmt.Sprintf("%d,%s,%s\n", row, []string{"1", "+2", "", "30", "x"}[random.IntN(5)], []string{"a", "b", ""}[random.IntN(3)])
		}
		e := b.entry(fmt.Sprintf("t%d/region=EU/a.csv", seed), content)
		e.PathColumns = sometimes()
		if sometimes() {
			e.Type = map[string]string{"n": []string{"text", "integer"}[random.IntN(2)]}
		}
		if sometimes() {
			e.Names, e.Rename = "snake", map[string]string{"note": "remark"}
		} else if sometimes() {
			e.Drop = []string{"note"}
		}
		if random.IntN(6) == 0 {
			e.Mode, e.Key = "upsert", []string{"absent"}
		}
		sample, err := b.Sample(t.Context(), b.share, e, "", 10)
		b.check(err)
		if failed := b.run(e).Failed > 0; failed != (sample.Problem != "") {
			t.Errorf("seed %d: the file failed: %v, and the sample's problem is %q", seed, failed, sample.Problem)
		}
		if sample.Problem != "" {
			continue
		}
		var names []string
		for i, c := range sample.Columns {
			names = append(names, c.Name)
			var shown []string
			for _, row := range sample.Rows {
				if shown = append(shown, "null"); row[i] != nil {
					shown[len(shown)-1] = *row[i]
				}
			}
			if held := b.column(fmt.Sprintf("SELECT %q FROM %s ORDER BY rowid", c.Name, e.Table)); !slices.Equal(shown, held) {
				t.Errorf("seed %d: the sample has %q in %s, and the table %q", seed, shown, c.Name, held)
			}
		}
		if held := b.column("SELECT name FROM pragma_table_info('" + e.Table + "') WHERE name NOT IN ('_file', '_loaded_at')"); !slices.Equal(names, held) {
			t.Errorf("seed %d: the sample has the columns %q, and the table %q", seed, names, held)
		}
	}
}

func TestTheRulerCutsWhereTheLoaderDoes(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		var reading engine.Reading
		accent, size := "é", 1
		switch seed % 3 {
		case 1:
			reading.LayoutUnit, size = "bytes", 2
		case 2:
			reading.LayoutUnit, reading.Encoding, accent = "bytes", "windows-1252", "\xe9"
		}
		lines := make([]string, 3)
		for i := range 3 {
			plain := []int{2, 7, 1200}[random.IntN(3)]
			reading.Layout = append(reading.Layout, format.Field{Name: fmt.Sprint("f", i), Width: plain + size, Type: "text"})
			for j := range lines {
				before := random.IntN(plain)
				lines[j] += strings.Repeat("a", before) + accent + strings.Repeat("b", plain-before)
			}
		}
		e := b.entry(fmt.Sprintf("t%d/a.txt", seed), strings.Join(lines, "\n")+"\n")
		e.Reading = reading
		sample, err := b.Sample(t.Context(), b.share, e, "", 10)
		b.check(err)
		if b.run(e); len(sample.Strips) != 3 {
			t.Fatalf("seed %d: %d strips, want 3; %s", seed, len(sample.Strips), sample.Problem)
		}
		for _, strip := range sample.Strips {
			if held := b.column("SELECT " + strip.Name + " FROM " + e.Table + " ORDER BY rowid"); !slices.Equal(strip.Texts, held) {
				t.Errorf("seed %d: the ruler has %.30q in %s, and the table %.30q", seed, strip.Texts, strip.Name, held)
			}
		}
	}
}

func TestATableThatTheDatabaseWouldRefuseIsNotSaved(t *testing.T) {
	b := newBench(t)
	route, err := catalog.RouteOf(t.Context(), b.catalog.Reader(), b.share)
	b.check(err)
	for url, want := range map[string]bool{"w.sqlite": false, "postgres://127.0.0.1:1/w": true} {
		route.Share.Destination.URL = url
		if err := validate(route, catalog.Transfer{TransferEntity: []engine.Entity{{Table: "a.b.c"}}}); (err != nil) != want {
			t.Errorf("a.b.c in %s: %v", url, err)
		}
	}
}

func TestADryRunCountsTheRowsThatAReplaceRemoves(t *testing.T) {
	b := newBench(t)
	_, err := b.db.Exec("CREATE TABLE stock (id INTEGER); INSERT INTO stock VALUES (7), (8), (9)")
	b.check(err)
	for _, c := range []struct {
		file    string
		removed int64
	}{{"stock/a.csv", 3}, {"stock/b.csv", 2}} {
		e := b.entry(c.file, "id\n1\n2\n")
		e.Mode = "replace"
		dry, err := b.TryTransfer(t.Context(), b.share, catalog.Transfer{TransferEntity: []engine.Entity{e}})
		b.check(err)
		if got := b.run(e).Removed; dry.Removed != got || got != c.removed {
			t.Errorf("with %s the dry run counts %d rows, and the run %d; want %d", c.file, dry.Removed, got, c.removed)
		}
	}
}
