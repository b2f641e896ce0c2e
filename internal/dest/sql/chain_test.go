package sql

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/ledger"
)

// These files fill more than a group's memory and little of a row group, so DuckDB
// takes several groups in one transaction. The last file differs from case to case.
func TestWideRowsShareATransaction(t *testing.T) {
	t.Parallel()
	const files, rows = 32, 1000
	note := strings.Repeat("wide text ", 100)
	start := func(t *testing.T, last string) (r *rig, keys []string) {
		t.Parallel()
		r = newRig(t, engineDuckDB)
		for f := range files {
			keys = append(keys, fmt.Sprintf("%02d.csv", f))
			r.Put(keys[f], "f,id,note\n"+desttest.Lines(rows, fmt.Sprintf("%d,#,%s", f, note)))
		}
		r.Put("last.csv", last)
		return r, append(keys, "last.csv")
	}
	wantRows := func(r *rig, n int) {
		r.Helper()
		r.Want("count(*),count(DISTINCT 10000 * f + id)", fmt.Sprintf("%d|%[1]d", n))
		r.WantIn(ledgerTable, "sum(row_count)", fmt.Sprint(n))
	}
	t.Run("replace", func(t *testing.T) {
		r, keys := start(t, "f,id,note\n99,1,x\n")
		r.Options.Mode = ledger.Replace
		r.Load(keys...)
		wantRows(r, files*rows+1)
	})
	t.Run("a new column", func(t *testing.T) {
		r, keys := start(t, "f,id,note,extra\n99,1,x,7\n")
		r.Load(keys...)
		wantRows(r, files*rows+1)
		r.Want("sum(extra)", "7")
	})
	t.Run("a refused file", func(t *testing.T) {
		r, _ := start(t, "f,id,note\n99,1,x\n")
		r.exec("CREATE TABLE t (f BIGINT CHECK (f < 99), id BIGINT, note TEXT)")
		r.Fails("last.csv", "CHECK")
		wantRows(r, files*rows)
	})
}
