package iceberg_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/transfer"
)

// bytesRead returns how many bytes this process has read so far.
func bytesRead(t *testing.T) int {
	counts, err := os.ReadFile("/proc/self/io")
	if err != nil {
		t.Skip("this system does not count what a process reads")
	}
	n, _ := strconv.Atoi(string(regexp.MustCompile(`rchar: (\d+)`).FindSubmatch(counts)[1]))
	return n
}

func TestASmallUpsertReadsLittleOfTheTable(t *testing.T) {
	const rows = 120_000
	l := newLake(t)
	l.options = transfer.Loading{Mode: ledger.Upsert, Key: []string{"id"}, OnChange: ledger.Replace, PartitionBy: []string{"part"}}
	put := func(name string, from, to int, more ...int) {
		var lines strings.Builder
		for id := from; id < to; id++ {
			more = append(more, id)
		}
		for _, id := range more {
			fmt.Fprintf(&lines, " %d,%d,%x", id, id/4000, uint64(id+to)*0x9e3779b97f4a7c15)
		}
		l.put(name, "id,part,noise"+lines.String())
	}
	put("base.csv", 0, rows)
	l.load(1)
	var size int
	l.must(filepath.Walk(strings.TrimPrefix(l.url, "iceberg:"), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += int(info.Size())
		}
		return err
	}))
	for _, change := range []func(){
		func() { put("recent.csv", rows-500, rows+500) },
		func() { put("new.csv", rows+1000, rows+2000) },
		func() { put("new.csv", rows+1500, rows+2500) }, // which undoes the first version
		func() { put("far apart.csv", 5, 6, rows+9000) },
	} {
		change()
		before := bytesRead(t)
		l.load(1)
		if read := bytesRead(t) - before; read > size/2 {
			t.Errorf("a small file had %d bytes read, and the lake has %d", read, size)
		} else {
			t.Logf("read %d of %d bytes", read, size)
		}
	}
}

// Each partition's file has several row groups, of which a change touches one.
func TestARewriteCopiesTheRowGroupsThatItDoesNotTouch(t *testing.T) {
	const rows = 60_000
	l := newLake(t)
	l.options = transfer.Loading{Mode: ledger.Upsert, Key: []string{"id"}, FileSize: "1MB", PartitionBy: []string{"day(at)", "on", "kind", "open"}}
	put := func(name string, from, to, v int) {
		lines := []string{"id,at,on,price,kind,open,v"}
		for id := from; id < to; id++ {
			lines = append(lines, fmt.Sprintf("%d,2026-03-04T05:06:%02d,2026-01-02,1.50,%s,true,%d", id, id%60, strings.Repeat("k", 40), v))
		}
		l.put(name, strings.Join(lines, " "))
		l.load(1)
	}
	largest := func() (rows int64, groups int) {
		l.inspect(l.table, func(_ *snapshot.Table, files []iceberg.DataFile) {
			f := slices.MaxFunc(files, func(a, b iceberg.DataFile) int { return cmp.Compare(a.Count(), b.Count()) })
			rows, groups = f.Count(), len(f.SplitOffsets())
		})
		return rows, groups
	}
	put("a.csv", 0, rows, 0)
	for i, first := range []int{rows / 2, 0, rows - 10} {
		before, groups := largest()
		put(fmt.Sprint("b", i, ".csv"), first, first+10, 1)
		if after, left := largest(); left != groups-1 || after >= before || after < before/2 {
			t.Fatalf("a file of %d rows in %d groups became one of %d in %d", before, groups, after, left)
		}
	}
	got := l.python(`
import pyarrow.compute as c
read = table.scan(row_filter="at >= '2026-03-04T00:00:00' and \"on\" = '2026-01-02' and price = 1.50 and kind like 'k%' and open = true").to_arrow()
print(len(read), c.sum(read["id"]), c.sum(read["v"]), len(table.inspect.partitions()), len(table.scan(row_filter="id = 20").to_arrow()))`)
	if want := fmt.Sprint(rows, rows*(rows-1)/2, 30, 1, 1); strings.TrimSpace(got) != want {
		t.Errorf("pyiceberg reads %q, want %q", got, want)
	}
}
