package iceberg_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	iceberggo "github.com/apache/iceberg-go"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/iceberg"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/transfer"
)

// stored describes every file of a lake in a folder.
func (l *lake) stored() (all string) {
	l.must(filepath.Walk(strings.TrimPrefix(l.url, "iceberg:"), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			all += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	}))
	return all
}

func TestAnIdlePollCommitsNothing(t *testing.T) {
	for name, options := range map[string]transfer.Loading{
		"append": {}, "upsert": {Mode: ledger.Upsert, Key: []string{"id"}}, "replace": {Mode: ledger.Replace},
		"duplicates": {Mode: ledger.Replace, SkipDuplicates: true}, "latest": {Mode: ledger.Replace},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.options, l.latest = options, name == "latest"
			idle := func() {
				t.Helper()
				before := l.stored()
				if l.load(0); l.stored() != before {
					t.Fatal("a run that found nothing wrote to the lake")
				}
			}
			for i, lines := range []string{"id", "id 1", "id 2"} {
				l.put(fmt.Sprint(i, ".csv"), lines)
				l.load(1)
				idle()
			}
			l.must(os.RemoveAll(l.inbox))
			l.must(os.Mkdir(l.inbox, 0o777))
			idle()
		})
	}
}

// readOnlyTable fails the test at any update.
type readOnlyTable struct {
	load.Table
	testing.TB
}

func (t readOnlyTable) Update(context.Context, func(load.Tx) error) error {
	t.Fatal("the table was updated")
	return nil
}

// What holds for the loader holds in every destination.
func TestAnIdleReplaceBeginsNoTransaction(t *testing.T) {
	d := destination(inFolder)
	r := desttest.NewRig(t, d)
	r.Options.Mode = ledger.Replace
	r.Put("a.csv", "v\n1\n")
	r.Load("a.csv")
	d.Open = func(ctx context.Context, url, table string, config load.Config) (*load.Loader, error) {
		opened, err := iceberg.Open(ctx, iceberg.Config{URL: url, Table: table, Options: config.Options})
		r.Must(err)
		return load.New(ctx, readOnlyTable{opened, t}, config)
	}
	r.Load()
}

func TestAWarehouseInTheSourceIsLeftOut(t *testing.T) {
	l, c := newLake(t), servers.Iceberg(t)
	servers.SetAWSEnvironment(t, c.Endpoint)
	l.url, l.table, l.options.MaxBadRows = c.URL(), c.Namespace+".t", 1
	l.put("a.csv", "id,n 1,5 2,6,7")
	l.load(1)
	l.put("a.csv", "id,n 3,7")
	l.load(1)

	l.inbox, l.globs = c.Warehouse+"?endpoint="+c.Endpoint, []string{"**/" + c.Namespace + "/**"}
	if summary, err := l.try(); err != nil || summary.Selected != 0 {
		t.Fatalf("its own files were selected: %s: %v", summary.Line(true), err)
	}

	// A run that makes the table lists them all the same.
	place, err := connect.Parse(l.inbox)
	l.must(err)
	bucket, err := connect.Open(t.Context(), place, nil)
	l.must(err)
	defer bucket.Store.Close()
	var own []dest.File
	l.inspect(l.table, func(_ *snapshot.Table, files []iceberggo.DataFile) {
		key := strings.TrimPrefix(files[0].FilePath(), c.Warehouse+"/")
		object, err := bucket.Store.Stat(t.Context(), key)
		l.must(err)
		own = append(own, dest.File{Object: object, Source: bucket.Store, Path: key, Format: new(format.Options)})
	})
	loader, err := destination(nil).Open(t.Context(), l.url, l.table, load.Config{})
	l.must(err)
	defer loader.Close()
	o := desttest.NewOutcome()
	if l.must(loader.Deliver(t.Context(), slices.Values(own), o)); len(o.Keys(dest.Unchanged)) != 1 {
		t.Fatalf("its own file was loaded: %+v", o.Results)
	}
}

func TestAnUnloadedFileThatIsBeingSentAgainStaysOut(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "n 1 2")
	l.load(1)
	loader, err := destination(nil).Open(t.Context(), l.url, l.table, load.Config{})
	l.must(err)
	defer loader.Close()
	for e, err := range loader.Entries(t.Context(), ledger.Query{}) {
		l.must(err)
		_, err = loader.Unload(t.Context(), []string{e.ID})
		l.must(err)
	}
	l.put("a.csv", "n 1")
	defer fault.Inject(func(point string) error {
		if point == "transfer.listed" {
			l.put("a.csv", "n 1 2")
		}
		return nil
	})()
	l.load(0)
}
