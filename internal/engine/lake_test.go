package engine

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/internal/testkit/s3sim"
)

func TestParquetTableInABucketNeedsNoStateFolder(t *testing.T) {
	f := newFixture(t)
	folder := f.source
	sim, _ := f.onS3()
	lake := sim.Bucket("lake")
	lake.Put("other/file.parquet", "not a table of ours")
	f.source, f.out = folder, "parquet:s3://lake/"
	e := Entity{Table: "t", Handling: Handling{ArchiveTo: t.TempDir()}}
	load := func(value string) {
		t.Helper()
		f.write("a.csv", "n\n"+value+"\n", longAgo)
		if s := f.run(e); s.Delivered != 1 || s.Archived != 1 {
			t.Fatalf("%+v", s.Tally)
		}
	}
	load("5")
	backup := map[string]s3sim.File{}
	for _, key := range lake.Keys() {
		backup[key] = s3sim.File{Body: lake.Get(key).Body}
	}
	f.opts.State = t.TempDir()
	load("6.5")

	for _, key := range lake.Keys() {
		lake.Delete(key)
	}
	for key, file := range backup {
		lake.PutFile(key, file)
	}
	load("7.25")

	history, err := OpenHistory(t.Context(), Destination{URL: f.out}, nil, Options{State: t.TempDir(), DryRun: true})
	f.check(err)
	defer history.Close()
	var got string
	for record, err := range history.Records(t.Context(), Filter{}) {
		got += fmt.Sprintln(record.Table, record.Path, record.State, record.Archivals, err)
	}
	if got != "t a.csv archived 2 <nil>\n" {
		t.Errorf("the history is %q", got)
	}

	f.source, f.out = "s3://lake/t/", "sqlite:"+t.TempDir()+"/rows"
	f.run(Entity{Table: "t", Loading: Loading{Type: map[string]string{"n": "text"}}})
	f.wantValues("5.00 7.25")
}

func TestParquetTableInABucketNeedsOnlyPutting(t *testing.T) {
	f := newFixture(t)
	folder := f.source
	sim, _ := f.onS3()
	sim.Bucket("lake")
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op != s3sim.Put {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	f.source, f.out = folder, "parquet:s3://lake/"
	e := Entity{Table: "t"}
	for _, name := range []string{"a.csv", "b.csv"} {
		f.write(name, "n\n1\n", longAgo)
		if s := f.run(e); s.Delivered != 1 {
			t.Fatalf("%+v", s.Tally)
		}
	}
	f.opts.State = t.TempDir()
	if _, err := Execute(t.Context(), f.transfer(e), f.opts); !strings.Contains(fmt.Sprint(err), "another state folder") {
		t.Errorf("a second state folder got %v", err)
	}
	sim.Script(nil)
	if s := f.run(e); s.Selected != 2 || s.Due != 0 {
		t.Errorf("once it may be read: %+v", s.Tally)
	}
}
