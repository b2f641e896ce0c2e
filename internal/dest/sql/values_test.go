package sql

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// Each dialect writes values in its database's own layout. The database's own
// spelling of them must be the file's.
func TestBulkWritersKeepEveryValue(t *testing.T) {
	onEach(t, func(r *rig) {
		random := rand.New(rand.NewPCG(3, 4))
		digits := func(n int) string {
			text := make([]byte, n)
			for i := range text {
				text[i] = "0001239"[random.IntN(7)]
			}
			return string(text)
		}
		number := func(whole, scale int) string {
			text := []string{"0", "1" + digits(random.IntN(whole)), "-9" + digits(random.IntN(whole))}[random.IntN(3)]
			if scale > 0 {
				text += "." + digits(scale)
			}
			return text
		}
		var want, keys []string
		// Their sizes make files share chunks, and straddle them.
		for f, size := range []int{1, 3, 1500, 1, 700, 2049} {
			body := "id|a|b|c|d|e|day|s\n"
			for range size {
				row := []string{
					number(18, 0), number(15, 1), number(10, 4), number(30, 7), number(3, 30),
					fmt.Sprintf("%d-0%d-1%d", 1000+random.IntN(8000), 1+random.IntN(9), random.IntN(10)), "é" + digits(random.IntN(24)),
				}
				if random.IntN(3) == 0 {
					row[random.IntN(len(row))] = "NULL"
				}
				line := fmt.Sprint(len(want), "|", strings.Join(row, "|"))
				want, body = append(want, line), body+strings.ReplaceAll(line, "NULL", "")+"\n"
			}
			keys = append(keys, fmt.Sprint(f, ".csv"))
			r.Put(keys[f], body)
		}
		r.Load(keys...)
		r.WantTypes("id integer, a integer, b decimal(18,1), c decimal(18,4), d decimal(38,7), e decimal(38,30), day date, s text")
		r.Want("id,a,b,c,d,e,day,s", want...)
	})
}

func TestAFileThatExpandsPastAGroupIsStreamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineDuckDB)
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte("id,note\n" + desttest.Lines((24<<20)/1000, "#,"+strings.Repeat("long text.", 110))))
	r.Must(zipper.Close())
	r.Put("a.csv", "id\n-1\n")
	r.Put("b.csv.gz", packed.String())
	r.Load("a.csv", "b.csv.gz")
	r.WantIn("t", "count(DISTINCT id),count(*),min(length(note))", fmt.Sprintf("%d|%[1]d|1100", (24<<20)/1000+1))
	// So much text goes straight to a checkpoint, which later commits must not.
	r.WantIn("duckdb_settings() WHERE name = 'checkpoint_threshold'", "value", "16.0 MiB")
}

func TestLongTextDoesNotRunDuckDBOutOfMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineDuckDB)
	r.OneByOne = true
	random := rand.New(rand.NewPCG(7, 8))
	var keys []string
	for f := range 16 {
		body := []byte("note\n")
		for range 7000 {
			body = fmt.Appendf(body, "x%x%s\n", random.Uint64(), strings.Repeat(" long text", 100))
		}
		keys = append(keys, fmt.Sprintf("%02d.csv", f))
		r.Put(keys[f], string(body))
	}
	r.Load(keys...)
	r.Want("count(*)", "112000")
}

// MySQL is told the _file and _loaded_at of a file with many rows only once.
func TestEachRowNamesItsFile(t *testing.T) {
	onEach(t, func(r *rig) {
		sizes := map[string]int{"a.csv": 3, "b 'é.csv": 5*column.MaxRows + 1, "c.csv": 5 * column.MaxRows, "d.csv": 1}
		keys := slices.Sorted(maps.Keys(sizes))
		for i, key := range keys {
			r.Put(key, "f,id\n"+desttest.Lines(sizes[key], fmt.Sprint(i, ",#")))
		}
		r.Load(keys...)
		var want []load.Count
		for _, e := range r.Entries(ledger.Query{}) {
			want = append(want, load.Count{ID: e.ID, LoadedAt: e.LoadedAt, Rows: int64(sizes[e.Path])})
		}
		use(r, r.URL, func(c *session, _ func(string) string) (err error) {
			p := &part{session: c}
			if p.name, err = c.resolve("t"); err != nil {
				return err
			}
			if p.table, err = c.describe(p.name); err != nil {
				return err
			}
			got, err := p.Census(nil)
			if slices.SortFunc(got, func(a, b load.Count) int { return strings.Compare(a.ID, b.ID) }); !slices.Equal(got, want) {
				r.Errorf("the table has %v, want %v", got, want)
			}
			return err
		})
	})
}

// Text that seldom repeats is compressed in a way that only older storage versions have.
func TestLoadsIntoEachStorageVersionOfDuckDB(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineDuckDB)
	r.Put("a.csv", "id\n"+desttest.Lines(2*column.MaxRows, "id-#"))
	first := r.URL
	for version, hinted := range map[string]string{"v1.0.0": "true", "v1.2.0": "true", "v1.3.0": "false", "latest": "false"} {
		path := filepath.Join(t.TempDir(), "made.duckdb")
		r.URL = first
		r.exec(fmt.Sprintf("ATTACH '%s' AS made (STORAGE_VERSION '%s'); DETACH made", path, version))
		r.URL = path
		r.Load("a.csv")
		r.Want("count(DISTINCT id)", fmt.Sprint(2*column.MaxRows))
		r.WantIn("duckdb_tables() WHERE table_name = 't'", "sql LIKE '%FSST%'", hinted)
	}
}
