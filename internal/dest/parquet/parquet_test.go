package parquet_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/parquet"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestMain(m *testing.M) { servers.MainWithoutLeaks(m) }

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A lake is a source bucket and a table of Parquet files, which DuckDB reads back.
type lake struct {
	*testing.T
	source     *storetest.Memory
	dir, state string
	options    load.Options
	runs       int
	labels     map[string][]dest.Label // by key
	glob       string
	// notes has those of the table itself.
	notes report

	// server, if set, makes the folder a [server] with this function.
	server             func(op, key string) error
	database           string
	archives, readOnly bool
}

func newLake(t *testing.T) *lake {
	return &lake{T: t, source: storetest.NewMemory(storetest.MemoryOptions{}), dir: t.TempDir(), state: t.TempDir(), glob: "t/*.parquet"}
}

func (l *lake) put(key, body string) {
	if err := l.source.Put(l.Context(), key, strings.NewReader(body), store.PutOptions{Size: int64(len(body))}); err != nil {
		l.Fatal(err)
	}
}

func (l *lake) open() *load.Loader {
	l.runs++
	disk := must(local.Open(l.dir))
	place := &connect.Place{Store: disk}
	if l.server != nil {
		place.Store = store.Retrying(server{disk, l.server})
	}
	s := must(parquet.Open(l.Context(), parquet.Config{
		Place: place, Table: "t", State: l.state, LedgerDB: l.database, Archives: l.archives,
		Note:   func(text string) { l.notes.Note(remedy.Message{Text: text}) },
		Config: load.Config{Options: l.options, RunID: fmt.Sprint(l.runs), ReadOnly: l.readOnly},
	}))
	l.Cleanup(func() { s.Close() })
	return s
}

// A report is what one run said.
type report struct {
	mu        sync.Mutex
	delivered []string
	failed    map[string]error
	notes     string
}

func (r *report) Moved(int64) {}

func (r *report) Note(note remedy.Message) {
	text := note.Text
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes += text + "\n"
}

func (r *report) Done(result dest.Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch result.Outcome {
	case dest.Delivered:
		r.delivered = append(r.delivered, result.File.Key)
		slices.Sort(r.delivered)
	case dest.Failed:
		r.failed[result.File.Key] = result.Err
	}
}

// try offers each file in a call of its own, as the service's jobs may.
func (l *lake) try(s dest.Sink) (*report, error) {
	r := &report{failed: map[string]error{}}
	for pass, again := 1, true; again; pass++ {
		if pass > 4 {
			return r, errors.New("the run keeps asking for another pass")
		}
		for _, o := range must(l.source.List(l.Context(), store.ListRequest{})).Objects {
			file := dest.File{Object: o, Source: l.source, Path: o.Key, Format: &format.Options{}, Labels: l.labels[o.Key]}
			if err := s.Deliver(l.Context(), slices.Values([]dest.File{file}), r); err != nil {
				return r, err
			}
		}
		var err error
		if again, err = s.Finish(l.Context(), dest.Run{}, r); err != nil {
			return r, err
		}
	}
	return r, nil
}

// load runs, and checks which files were delivered, each once.
func (l *lake) load(want ...string) *report {
	l.Helper()
	r, err := l.try(l.open())
	if err != nil || !slices.Equal(r.delivered, want) {
		l.Fatalf("delivered %q, want %q; error %v, failures %v", r.delivered, want, err, r.failed)
	}
	return r
}

// expect checks a query, in which t is a plain glob over the table's folder.
func (l *lake) expect(query string, want ...string) {
	l.Helper()
	duckdb := exec.Command(servers.Program(l, "duckdb"), "-list", "-noheader", "-nullvalue", "NULL", "-c",
		"set autoinstall_known_extensions = false; create view t as from '"+l.glob+"'; "+query)
	duckdb.Dir = l.dir
	out, err := duckdb.CombinedOutput()
	if got := strings.TrimSpace(string(out)); err != nil || got != strings.Join(want, "\n") {
		l.Errorf("%s gave (%v)\n%s\nwant\n%s", query, err, got, strings.Join(want, "\n"))
	}
}

const (
	types = "select string_agg(column_type, ' ') from (describe t)"
	rows  = "select * exclude (_file, _loaded_at) from t order by all"
)

func TestEveryTypeSurvivesWritingAndRewriting(t *testing.T) {
	l := newLake(t)
	l.options.Type = map[string]string{"f": "float", "r": "real", "small": "int16", "u": "uint32", "j": "json"}
	l.put("a.csv", "n,price,big,ok,day,at,utc,zip,f,r,small,u,j\n"+
		"-1,-2.50,-12345678901234567890.5,true,2026-01-31,2026-01-31 10:00:00.5,2026-01-31T10:00:00+01:00,00501,0.1,0.5,-7,4000000000,[1]\n"+
		"2,,,,,,,,,,,,\n")
	verify := func(more string) {
		l.expect(types, "BIGINT DECIMAL(18,2) DECIMAL(38,1) BOOLEAN DATE TIMESTAMP TIMESTAMP WITH TIME ZONE VARCHAR DOUBLE FLOAT SMALLINT UINTEGER JSON "+
			more+"VARCHAR TIMESTAMP WITH TIME ZONE")
		l.expect(`select n, price, big, ok, day, "at", epoch(utc), zip, f, r, small, u, j, _file, _loaded_at is not null from t where n < 3 order by n`,
			"-1|-2.50|-12345678901234567890.5|true|2026-01-31|2026-01-31 10:00:00.5|1769850000.0|00501|0.1|0.5|-7|4000000000|[1]|mem://bucket/a.csv|true",
			"2"+strings.Repeat("|NULL", 12)+"|mem://bucket/a.csv|true")
	}
	l.load("a.csv")
	verify("")
	l.expect("select distinct compression from parquet_metadata('t/*.parquet')", "ZSTD")
	l.put("b.csv", "n,extra\n3,x\n")
	l.load("b.csv")
	verify("VARCHAR ")
}

func TestFirstRunSettlesTypesFromAllItsFiles(t *testing.T) {
	l := newLake(t)
	l.put("0.csv", "code,due\n")
	l.put("a.csv", "code,due\n0071,04/09/2025\n")
	l.put("b.csv", "Due,CODE\n25/09/2025,5\n")
	r := l.load("0.csv", "a.csv", "b.csv")
	l.expect("select code, due from t order by all", "0071|2025-09-04", "5|2025-09-25")
	if !strings.Contains(r.notes, `"0071"`) || strings.Contains(l.notes.notes, "rewrote") {
		t.Errorf("notes: %s", r.notes)
	}
	l.load()
}

func TestLateValueInALargeFile(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "code\n"+strings.Repeat("5\n", 30000)+"0071\n2.6\n")
	l.load("a.csv")
	l.expect("select code, count(*) from t group by all order by all", "0071|1", "2.6|1", "5|30000")
}

func TestLaterFilesAddAndWidenColumns(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "n,name\n1,x\n")
	l.put("empty.csv", "n,name\n")
	l.load("a.csv", "empty.csv")
	l.put("b.csv", "n,tag\n2.5,y\n")
	l.put("bad.csv", "n\n0071\n")
	r := l.load("b.csv")
	l.expect(rows, "1.0|x|NULL", "2.5|NULL|y")
	l.expect("select count(distinct file_name) from parquet_schema('t/*.parquet') where name = 'tag'", "3")
	if !strings.Contains(fmt.Sprint(r.failed["bad.csv"]), "line 2") || !strings.Contains(l.notes.notes, "rewrote 2") {
		t.Errorf("failures: %v; notes: %s", r.failed, r.notes)
	}

	l.options.Schema = load.Strict
	l.put("bad.csv", "n,name,tag,more\n1,a,b,c\n")
	if err := l.load().failed["bad.csv"]; !strings.Contains(fmt.Sprint(err), "strict") {
		t.Errorf("got %v", err)
	}
	l.options = load.Options{Type: map[string]string{"n": "text"}}
	l.put("bad.csv", "n\n0071\n")
	l.load("bad.csv")
	l.expect("select n from t order by all", "0071", "1.0", "2.5")
}

func TestAmbiguousFileFailsWithItsRemedy(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "due\n04/09/2025\n")
	if err := l.load().failed["a.csv"]; !strings.Contains(fmt.Sprint(err), "--date-format") {
		t.Errorf("got %v", err)
	}
}

func TestChangedFileReplacesItsOutputUnlessArchived(t *testing.T) {
	l := newLake(t)
	l.put("_d/daily.csv", "n\n1\n")
	l.load("_d/daily.csv")
	l.put("_d/daily.csv", "n\n2\n")
	l.load("_d/daily.csv")
	l.expect(rows, "2")

	record := func(state ledger.State) {
		entry := ledger.Entry{ID: l.source.ID("_d/daily.csv"), Status: ledger.Status{State: state}}
		if err := l.open().Record(t.Context(), []ledger.Entry{entry}); err != nil {
			t.Fatal(err)
		}
	}
	record(ledger.Archived)
	record(ledger.Delivered) // the source could not be deleted after all
	l.load("_d/daily.csv")
	l.expect(rows, "2")

	record(ledger.Archived)
	l.put("_d/daily.csv", "n,m\n3,4\n")
	l.load("_d/daily.csv")
	l.expect(rows, "2|NULL", "3|4")
}

func TestInterruptedRewriteIsCompleted(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")
	l.put("b.csv", "n\n2.5\n")
	undo := fault.Inject(func(point string) error {
		if point == "parquet.rewrite" {
			return fs.ErrClosed
		}
		return nil
	})
	_, err := l.try(l.open())
	if undo(); !errors.Is(err, fs.ErrClosed) {
		t.Fatalf("got %v", err)
	}
	l.load("b.csv")
	l.expect(rows, "1.0", "2.5")
}

// The service may deliver a run's batches in one process, and finish it in another.
func TestFilesThatWerePutOffAreRememberedAtOnce(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "n\n1\n")
	file := dest.File{Object: must(l.source.Stat(t.Context(), "a.csv")), Source: l.source, Path: "a.csv", Format: &format.Options{}}
	check(l.open().Deliver(t.Context(), slices.Values([]dest.File{file}), new(report)))
	l.runs--
	if again := must(l.open().Finish(t.Context(), dest.Run{}, new(report))); !again {
		t.Error("the run was not asked for another pass")
	}
}

func TestTwoLoadsAtOnce(t *testing.T) {
	l := newLake(t)
	for i := range 6 {
		l.put(fmt.Sprintf("%d.csv", i), fmt.Sprintf("n\n%d%s\n", i, strings.Repeat(".5", i/5)))
	}
	var both sync.WaitGroup
	var reports [2]*report
	for i, s := range []dest.Sink{l.open(), l.open()} {
		both.Go(func() { reports[i] = must(l.try(s)) })
	}
	both.Wait()
	if n := len(reports[0].delivered) + len(reports[1].delivered); n != 6 || len(l.outputs()) != 6 {
		t.Errorf("%d deliveries of 6 files", n)
	}
	l.expect("select count(*), sum(n) from t", "6|15.5")
}

func TestPartitionsAreHiveFolders(t *testing.T) {
	l := newLake(t)
	l.options.PartitionBy = []string{"Region", "day"}
	l.put("eu.csv", "n\n1\n2\n")
	l.put("odd.csv", "n\n3\n")
	l.put("none.csv", "n,region\n4,\n")
	l.put("empty.csv", "n\n")
	l.put("mixed.csv", "n,region\n5,eu\n6,us\n")
	if err := l.load("empty.csv").failed["eu.csv"]; !strings.Contains(fmt.Sprint(err), "--path-columns") {
		t.Errorf("without its path's columns: %v", err)
	}
	l.labels = map[string][]dest.Label{}
	for key, region := range map[string]string{"eu.csv": "eu", "odd.csv": "../a=b 50%", "none.csv": "x", "empty.csv": "eu", "mixed.csv": "eu"} {
		l.labels[key] = []dest.Label{{Column: "region", Value: region}, {Column: "day", Value: "2026-03-01"}}
	}
	r := l.load("eu.csv", "none.csv", "odd.csv")
	if !strings.Contains(fmt.Sprint(r.failed["mixed.csv"]), "more than one value") {
		t.Errorf("failures: %v", r.failed)
	}
	const read = "select n, region, day from read_parquet('t/*/*/*.parquet', hive_partitioning = true) order by n"
	l.glob = "t/*/*/*.parquet"
	l.expect(read, "1|eu|2026-03-01", "2|eu|2026-03-01", "3|../a=b 50%|2026-03-01", "4|NULL|2026-03-01")
	l.expect("select count(*) from parquet_schema('t/*/*/*.parquet') where name in ('region', 'day')", "0")

	// A later run follows the table, moves a file whose value has changed, and rewrites the rest.
	l.options, l.state = load.Options{}, t.TempDir()
	l.put("none.csv", "n,region\n4.5,us\n")
	l.load("none.csv")
	want := []string{"1.0|eu|2026-03-01", "2.0|eu|2026-03-01", "3.0|../a=b 50%|2026-03-01", "4.5|us|2026-03-01"}
	l.expect(read, want...)
	l.loseAllButOutputs()
	l.load("empty.csv", "eu.csv", "none.csv", "odd.csv")
	l.expect(read, want...)

	place := &connect.Place{Store: must(local.Open(l.dir))}
	for _, by := range []string{"day", "day(at)"} {
		config := parquet.Config{Place: place, Table: "t", State: l.state, Config: load.Config{Options: load.Options{PartitionBy: []string{by}}}}
		_, err := parquet.Open(t.Context(), config)
		if field, ok := errors.AsType[*invalid.Field](err); !ok || field.Path != "partitionBy" {
			t.Errorf("%s: got %v", by, err)
		}
	}
}

func TestOptionsThatDoNotApplyAreRefusedByName(t *testing.T) {
	for field, options := range map[string]load.Options{
		"mode": {Mode: ledger.Replace}, "onChange": {OnChange: ledger.Keep}, "key": {Key: []string{"id"}},
		"maxBadRows": {MaxBadRows: 1}, "skipDuplicates": {SkipDuplicates: true}, "table": {},
	} {
		name := "t"
		if field == "table" {
			name = "../t"
		}
		if got, ok := errors.AsType[*invalid.Field](parquet.Validate(name, options)); !ok || got.Path != field {
			t.Errorf("%s: got %v", field, got)
		}
	}
}
