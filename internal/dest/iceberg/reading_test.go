package iceberg_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/testkit/servers"
)

func TestPyIcebergReadsEveryType(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		l.options.Type = map[string]string{"small": "int32", "tiny": "decimal(5,1)", "huge": "decimal(30,2)", "r": "real"}
		l.put("a.jsonl", `{"i":-7,"small":3,"d":1.50,"tiny":-0.5,"huge":-12345678901234567890123.45,"f":1e300,"r":0.5,"b":true,"day":"1969-12-31",`+
			`"at":"2026-01-02T03:04:05.000006","zoned":"2026-01-02T03:04:05+01:00","Größe.x":"é","j":{"a":1}} {"i":9}`)
		l.load(1)
		l.expect("", `-7,3,1.50,-0.5,-12345678901234567890123.45,1e+300,0.5,True,1969-12-31,2026-01-02_03:04:05.000006,2026-01-02_02:04:05+00:00,é,{"a":1} 9,,,,,,,,,,,,`)
		const want = "long int decimal(18, 2) decimal(5, 1) decimal(30, 2) double float boolean date timestamp timestamptz string string string timestamptz"
		if got := l.python(`print(*(f.field_type for f in table.schema().fields))`); got != want {
			l.Errorf("the types are %s", got)
		}
		// Each filter must find the row through the file's bounds, and a miss must not even plan the file.
		l.put("b.jsonl", `{"i":100,"tiny":7.5,"huge":5.00,"day":"2030-01-01"}`)
		l.load(1)
		got := l.python(`
for test in ["i = -7", "tiny = -0.5", "huge < -1.00", "day = '1969-12-31'", "i > 100"]:
    scan = table.scan(row_filter=test)
    print(len(scan.plan_files()), scan.to_arrow().num_rows, end=";")`)
		if got != "1 1;1 1;1 1;1 1;0 0;" {
			l.Errorf("the filters planned and found %s", got)
		}
	})
}

func TestChangesReachEveryTable(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		l.options.MaxBadRows = 1
		l.put("a.csv", "id,n 1,5 2,6")
		l.put("b.csv", "id,n 3,7 4,8,9")
		l.load(2)
		l.put("a.csv", "id,n,more 1,5.25,x")
		l.load(1)
		l.expect("", "1,5.25,x 3,7.00,")
		l.expect("_superseded", "1,5.00, 2,6.00,")
		l.put("b.csv", "id,n 3,7 4,8,9 5,9")
		l.options.Type = map[string]string{"id": "text"}
		l.load(1)
		l.expect("", "1,5.25,x 3,7.00, 5,9.00,")
		if got := l.python(`print(catalog.load_table(name + "_rejects").scan().to_arrow()["raw"].to_pylist(), table.schema().find_type("id"))`); got != "['4,8,9'] string" {
			l.Error(got)
		}
		before := l.sequence()
		if l.load(0); l.sequence() != before {
			l.Error("a run with nothing new committed")
		}
	})
}

func TestABadFileIsNotCommittedAtEveryPoll(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,n 1,5")
	l.put("b.csv", "id,n 3,7 4,8,9")
	l.refused("b.csv")
	before := l.sequence()
	if l.refused("b.csv"); l.sequence() != before {
		t.Error("failing in the same way committed")
	}
}

func TestPartitions(t *testing.T) {
	onEachCatalog(t, func(l *lake) {
		l.options.PartitionBy = []string{"shop-id,day(at)"}
		l.put("a.csv", "Shop-ID,at,n 1,2026-01-01T23:59:59,1 1,2026-01-02T00:00:00,2 ,2026-01-02T01:00:00,3")
		l.put("b.csv", "Shop-ID,at,n 1,2026-01-02T05:00:00,4")
		l.load(2)
		const partitions = `
for task in sorted(table.scan(row_filter="at >= '2026-01-02T00:00:00'").plan_files(), key=lambda task: task.file.record_count):
    print(task.file.partition[0], task.file.partition[1], task.file.record_count, end=";")`
		if got := l.python(partitions); got != "None 20455 1;1 20455 2;" {
			l.Errorf("the files of 2 January are %s", got)
		}
		l.options.PartitionBy = nil // the table remembers
		l.put("b.csv", "Shop-ID,at,n 1,2026-01-03T05:00:00,4")
		l.load(1)
		l.expect("", ",2026-01-02_01:00:00,3 1,2026-01-01_23:59:59,1 1,2026-01-02_00:00:00,2 1,2026-01-03_05:00:00,4")

		l.put("c.csv", "Shop-ID,at,n 1.5,2026-01-03T05:00:00,5")
		l.refused("the table is partitioned by it")
		l.options.PartitionBy = []string{"month(at)"}
		l.refused("is partitioned by Shop-ID day(at)")
	})
}

func TestPartitioningNeedsItsColumns(t *testing.T) {
	for by, words := range map[string]string{"nope": `no column "nope"`, "hour(day)": "it has no hour", "amount": "too many values", "week(day)": "day(COLUMN)"} {
		l := newLake(t)
		l.put("a.csv", "day,amount 2026-01-01,1.50")
		l.options.PartitionBy = []string{by}
		l.refused(words)
	}
}

func TestFilesHaveTheSizeAskedFor(t *testing.T) {
	l, r := newLake(t), rand.New(rand.NewPCG(1, 1))
	const files, rows, size = 40, 4000, 1_000_000
	for i := range files {
		var text strings.Builder
		for range rows {
			fmt.Fprintf(&text, " x%x%x", r.Uint64(), r.Uint64())
		}
		l.put(fmt.Sprint(i, ".csv"), "noise"+text.String())
	}
	l.options.FileSize = "1MB"
	l.load(files)
	l.inspect(l.table, func(_ *snapshot.Table, stored []iceberg.DataFile) {
		var count, small int64
		for _, f := range stored {
			if count += f.Count(); f.FileSizeBytes() < size/2 {
				small++
			}
			if f.FileSizeBytes() > size*5/4 {
				t.Errorf("a file has %d bytes", f.FileSizeBytes())
			}
		}
		if count != files*rows || small > 1 {
			t.Errorf("%d rows are in %d files, %d of them small", count, len(stored), small)
		}
	})
}

func TestManyPollsLeaveFewFiles(t *testing.T) { onEachCatalog(t, manyPolls) }

func manyPolls(l *lake) {
	polls, isLocal := 70, !strings.Contains(l.url, "://")
	if !isLocal {
		polls = 26 // enough for both tables to expire snapshots
	}
	var want []string
	for i := range polls {
		l.put(fmt.Sprint(i, ".csv"), fmt.Sprint("n ", 100+i))
		if l.load(1); i == 0 {
			l.python(`table.transaction().set_properties({"sluice.max-snapshots": "4", "write.metadata.previous-versions-max": "3"}).commit_transaction()`)
		}
		want = append(want, fmt.Sprint(100+i))
	}
	l.expect("", strings.Join(want, " "))
	var files, manifests, snapshots int
	_, err := fmt.Sscan(l.python(`print(len(table.scan().plan_files()), len(table.current_snapshot().manifests(table.io)), len(table.snapshots()))
for snapshot in table.snapshots():
    table.scan(snapshot_id=snapshot.snapshot_id).to_arrow()`), &files, &manifests, &snapshots)
	if err != nil || files > 8 || manifests > 16 || snapshots > 12 {
		l.Errorf("%d files, %d manifests and %d snapshots: %v", files, manifests, snapshots, err)
	}
	// The ledger of every snapshot that is left must be left too.
	l.rollBack(l.python(`print(table.snapshots()[0].snapshot_id)`))
	l.load(polls - len(strings.Fields(l.python(`print(*table.scan().to_arrow()["n"])`))))
	if l.expect("", strings.Join(want, " ")); !isLocal {
		return
	}
	stored := 0
	l.must(filepath.WalkDir(strings.TrimPrefix(l.url, "iceberg:"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			stored++
		}
		return err
	}))
	if stored > 3*polls { // each poll wrote nine
		l.Errorf("%d files are stored", stored)
	}
}

func TestMetadataDoesNotGrowWithTheSourceFiles(t *testing.T) {
	size := func(files int) (bytes int64) {
		l := newLake(t)
		for i := range files {
			l.put(fmt.Sprint(i, ".csv"), fmt.Sprint("n ", i))
		}
		l.load(files)
		paths, _ := filepath.Glob(strings.TrimPrefix(l.url, "iceberg:") + "/main/t/metadata/*")
		for _, path := range paths {
			info, err := os.Stat(path)
			l.must(err)
			bytes += info.Size()
		}
		return bytes
	}
	if few, many := size(2), size(500); few == 0 || many > few+200 {
		t.Errorf("the metadata has %d bytes for 2 files, and %d for 500", few, many)
	}
}

func TestWarehousesInEachStore(t *testing.T) {
	for name, warehouse := range map[string]func(*testing.T) string{
		"s3": func(t *testing.T) string {
			b := servers.VersityGW(t)
			servers.SetAWSEnvironment(t, b.Endpoint)
			return "s3://" + b.Name + "/lake&endpoint=" + b.Endpoint
		},
		"gcs": func(t *testing.T) string { return servers.GCS(t).URL("lake") },
		"azure": func(t *testing.T) string {
			c := servers.Azure(t)
			t.Setenv("AZURE_STORAGE_CONNECTION_STRING", fmt.Sprintf("AccountName=%s;AccountKey=%s;BlobEndpoint=%s", servers.AzureAccount, servers.AzureKey, c.Endpoint))
			return fmt.Sprintf("az://%s/lake&account=%s&endpoint=%s", c.Name, servers.AzureAccount, c.Endpoint)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.url += "?warehouse=" + warehouse(t)
			l.put("a.csv", "n 1")
			l.put("b.csv", "n 2")
			l.load(2)
			l.put("a.csv", "n 30")
			l.load(1)
			l.load(0)
			if content, err := icebergtest.Read(t.Context(), l.url, l.table); err != nil || len(content.Rows) != 2 {
				t.Fatal(content, err)
			}
			if name == "s3" {
				l.expect("", "2 30")
			}
		})
	}
}
