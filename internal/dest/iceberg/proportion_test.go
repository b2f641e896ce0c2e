package iceberg_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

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
