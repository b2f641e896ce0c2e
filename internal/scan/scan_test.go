package scan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"example.com/sluice/internal/engine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// scanOf scans a folder of these files, and returns the result as it is stored.
func scanOf(t *testing.T, files, wildcards map[string]string) *Result {
	t.Helper()
	d := engine.Datastore{URL: t.TempDir(), Wildcards: wildcards}
	for name, body := range files {
		path := filepath.Join(d.URL, name)
		if err := os.WriteFile(path, []byte(body), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
	}
	source, err := engine.OpenSource(t.Context(), d)
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	result, err := Run(t.Context(), source, Options{Datastore: d, Rows: 1})
	if err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(result)
	var stored Result
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	return &stored
}

func TestFilesFoldIntoAliases(t *testing.T) {
	r := scanOf(t, map[string]string{
		"List_20200301_A.csv": "a\n1\n", "List_20200302_B.csv": "a;due\n;04/09/2025\n1,5;\n",
		"Orders_20260101.csv": "", "Orders_20260102.csv": "a,b\n1\n", "readme.md": "hello",
	}, map[string]string{"List": "^List_[0-9]{8}_[A-Z]{1}.csv", "B": "^List_[0-9]{8}_B.csv", "None": "^x.csv"})
	var got []string
	for _, g := range r.groups() {
		got = append(got, fmt.Sprint(g.Name, " ", g.Wildcard, " ", g.Files, " ", g.Sample.Columns, " ", g.Sample.Problem != ""))
	}
	want := []string{
		"B ^List_[0-9]{8}_B.csv 1 [{a decimal(18,1)} {due date}] false",
		"List ^List_[0-9]{8}_[A-Z]{1}.csv 2 [{a decimal(18,1)} {due date}] false",
		"None ^x.csv 0 [] false",
		"Orders.csv ^Orders_[0-9]{8}.csv 2 [{a unknown} {b unknown}] true",
		"readme.md  1 [] true",
	}
	if !slices.Equal(got, want) || r.Files != 5 || fmt.Sprint(r.Conflicts) != "[{List_20200302_B.csv [B List]}]" {
		t.Errorf("got %d files, the conflicts %v and\n%q", r.Files, r.Conflicts, got)
	}
	if s := r.Aliases[1].Sample; len(s.Rows) != 1 || s.Rows[0][0] != nil || *s.Rows[0][1] != "04/09/2025" || len(s.Notes) != 1 {
		t.Errorf("got the sample %+v", s)
	}
}

func TestDiff(t *testing.T) {
	saved := scanOf(t, map[string]string{"Orders_20260101.csv": "id,old,n\n1,x,1\n", "same.csv": "a\n1\n", "gone.csv": "a\n", "rates.csv": "a\n"}, nil)
	latest := scanOf(t, map[string]string{
		"Orders_20260101.csv": "id,old,n\n1,x,1\n", "Orders_20260102.csv": "ID,new,n\n1,x,y\n", "same.csv": "a\n1\n", "new.csv": "a\n", "rates.csv": "a\n",
	}, map[string]string{"Rates": "^rates.csv"})
	got, err := Diff(saved, latest)
	want := []Change{
		{Appeared, "Rates", "1 file"},
		{FilesChanged, "Orders.csv", "2 files, was 1; the newest is Orders_20260102.csv"},
		{ColumnsChanged, "Orders.csv", `added "new"; "n" was integer and is text; removed "old"`},
		{Appeared, "new.csv", "1 file"},
		{Gone, "gone.csv", "it had 1 file"},
		{Folded, "rates.csv", "now part of Rates"},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
	if got, err := Diff(latest, latest); len(got) > 0 || err != nil {
		t.Errorf("a scan differs from itself: %v, %v", got, err)
	}
	if _, err := Diff(&Result{Version: version + 1}, latest); err == nil {
		t.Error("a newer format was accepted")
	}
}

func TestManyFilesAreCountedButNotKept(t *testing.T) {
	const each = 30_000
	f := newFamilies()
	for i := range each {
		f.add(File{Path: fmt.Sprintf("part-%d.csv", i)})
		f.add(File{Path: fmt.Sprintf("%08x-0000-4000-8000-%012x.json", i*7919, i)})
	}
	for i := range each {
		f.add(File{Path: "no pattern " + string(rune(0x4e00+i))})
	}
	var r Result
	f.report(&r)
	if len(r.Proposals) != 2 || len(r.Loose) != maxGroups || r.MoreLoose != each-maxGroups || len(f.shapes) > maxShapes {
		t.Fatalf("got %d proposals, %d+%d loose files and %d shapes", len(r.Proposals), len(r.Loose), r.MoreLoose, len(f.shapes))
	}
	for _, g := range r.Proposals {
		aliases, err := NewAliases(map[string]string{g.Name: g.Wildcard})
		if err != nil || g.Files != each || len(g.Names) != maxNames || len(aliases.Claim(g.Newest.Path)) != 1 {
			t.Errorf("%s: got %d files, %d names and %v", g.Wildcard, g.Files, len(g.Names), err)
		}
	}
}
