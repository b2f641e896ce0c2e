package iceberg_test

import (
	"context"
	dbsql "database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/sql"
	"example.com/sluice/internal/load"
	_ "example.com/sluice/transfer/driver/sqlite"
)

var histories = flag.Uint64("histories", 24, "how many random histories are compared with SQLite")

// A table here gathers many updates into one commit, and must undo any of them.
// SQLite commits each. With every file streamed, and so an update of its own, the
// two must come to the same rows whatever the files do to each other's.
func TestABatchEndsAsItsUpdatesWould(t *testing.T) {
	plain := &desttest.Destination{
		New: func(t testing.TB) string { return filepath.Join(t.TempDir(), "db.sqlite") },
		Open: func(ctx context.Context, url, table string, config load.Config) (*load.Loader, error) {
			return sql.Open(ctx, sql.Config{URL: url, Table: table, Config: config})
		},
	}
	for seed := range *histories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r, ours, theirs := rand.New(rand.NewPCG(seed, 0)), desttest.NewRig(t, destination(inFolder)), desttest.NewRig(t, plain)
			ours.Options = []load.Options{
				{}, {OnChange: "keep"}, {Mode: "replace"}, {Mode: "upsert", Key: []string{"id"}},
				{Mode: "upsert", Key: []string{"id", "part"}, OnChange: "replace"}, {Mode: "upsert", Key: []string{"id"}, Sequence: "seq", DeleteWhen: "op=D"},
			}[seed%6]
			ours.Options.MaxBadRows = r.IntN(2)
			theirs.Options, theirs.Folder, ours.Streamed, theirs.Streamed = ours.Options, ours.Folder, true, true
			if r.IntN(2) == 0 {
				ours.Options.PartitionBy = []string{"part"}
			}
			for run := range 4 {
				if upserts := ours.Options; run == 0 && upserts.Mode == "upsert" && seed%4 < 2 { // some rows that no merge wrote
					ours.Options, theirs.Options = load.Options{PartitionBy: upserts.PartitionBy}, load.Options{}
					ours.Put("first.csv", "id,part,seq,op,v\n1,p0,1,U,1\n2,p1,1,U,1\n")
					ours.Load("first.csv")
					theirs.Load("first.csv")
					ours.Options, theirs.Options = upserts, upserts
					theirs.Options.PartitionBy = nil
				}
				for range 1 + r.IntN(4) {
					ours.Put(fmt.Sprint(r.IntN(6), ".csv"), randomFile(r))
				}
				got, want := ours.Try(), theirs.Try()
				if gone := fmt.Sprint(r.IntN(6), ".csv"); r.IntN(4) == 0 {
					_, ourErr := ours.Unload(gone)
					if _, theirErr := theirs.Unload(gone); (ourErr == nil) != (theirErr == nil) {
						t.Fatalf("run %d: unloading gave %v, and in SQLite %v", run, ourErr, theirErr)
					}
				}
				if !slices.Equal(got.Keys(dest.Failed), want.Keys(dest.Failed)) {
					t.Fatalf("run %d gave %v, and in SQLite %v", run, got.Results, want.Results)
				}
				for _, table := range []string{"t", "t_superseded", "t_rejects"} {
					if got, want := icebergRows(t, ours.URL, table), sqliteRows(t, theirs.URL, table); !slices.Equal(got, want) {
						t.Fatalf("run %d: %s has\n%.2000s\nand in SQLite\n%.2000s", run, table, strings.Join(got, "\n"), strings.Join(want, "\n"))
					}
				}
			}
		})
	}
}

// randomFile may add a column, widen one or make it text, or go wrong after its first batch.
func randomFile(r *rand.Rand) string {
	extra, rows := []string{"", "", ",x", ",y"}[r.IntN(4)], r.IntN(6)
	if r.IntN(6) == 0 {
		rows += desttest.ManyRows
	}
	text := []byte("id,part,seq,op,v" + extra + "\n")
	for row := range rows {
		values := []string{"", "1", "22", "3.5", "4.25", "five"}
		if row < rows-2 {
			values = values[:3]
		}
		text = fmt.Appendf(text, "%d,p%d,%d,%s,%s", r.IntN(8+row/4), r.IntN(3), r.IntN(4), "UUUD"[row%4:][:1], values[r.IntN(len(values))])
		if extra != "" {
			text = append(append(text, ','), values[r.IntN(3)]...)
		}
		if row >= rows-2 && r.IntN(8) == 0 {
			text = append(text, ",one,too,many"...)
		}
		text = append(text, '\n')
	}
	return string(text)
}

// spellRow leaves out nulls, times, and the zeros that pad a decimal.
func spellRow(names []string, values []*string) string {
	var fields []string
	for i, name := range names {
		if values[i] == nil || strings.HasSuffix(name, "_at") {
			continue
		}
		value := path.Base(*values[i])
		if strings.Contains(value, ".") {
			value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
		fields = append(fields, name+"="+value)
	}
	slices.Sort(fields)
	return strings.Join(fields, " ")
}

func icebergRows(t *testing.T, url, table string) (rows []string) {
	content := read(t, url, table)
	var names []string
	for _, c := range content.Columns {
		names = append(names, c.Name)
	}
	for _, values := range content.Rows {
		rows = append(rows, spellRow(names, values))
	}
	slices.Sort(rows)
	return rows
}

func sqliteRows(t *testing.T, file, table string) (rows []string) {
	db, err := dbsql.Open("sqlite", file)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	result, err := db.Query("SELECT * FROM " + table)
	if err != nil {
		return nil // there is no such table, or the comparison will fail
	}
	defer result.Close()
	names, _ := result.Columns()
	for result.Next() {
		values, targets := make([]*string, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := result.Scan(targets...); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, spellRow(names, values))
	}
	if err := result.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(rows)
	return rows
}
