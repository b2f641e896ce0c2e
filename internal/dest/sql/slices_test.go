package sql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

func TestSlicesNarrowALookupAndHideNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineDuckDB)
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	id := func(n int) string { // of many lengths, and with bytes that make a number negative
		return fmt.Sprintf("s3://bucket/%s/%04d.csv", strings.Repeat("é\xff/", n/100), n)
	}
	recordAndLookUp := func(l *load.Loader) {
		for range 10 {
			var entries []ledger.Entry
			for n, end := random.IntN(3000), random.IntN(60); len(entries) <= end; n++ {
				e := ledger.Entry{ID: id(n), Status: ledger.Status{State: ledger.Marked, Version: fmt.Sprint(random.Int())}}
				entries, want[e.ID] = append(entries, e), e.Version
			}
			r.Must(l.Record(r.Context(), entries))
			ids := []string{id(random.IntN(3000))}
			for known := range want {
				if ids = append(ids, known); len(ids) > len(entries)%4+1 {
					break
				}
			}
			statuses, err := l.Lookup(r.Context(), ids)
			r.Must(err)
			for i, status := range statuses {
				if status.Version != want[ids[i]] {
					t.Fatalf("%q has the version %q, want %q", ids[i], status.Version, want[ids[i]])
				}
			}
		}
	}
	r.WithLoader(recordAndLookUp)
	r.exec("UPDATE " + ledgerTable + " SET file_slice_1 = NULL WHERE rowid % 2 = 0")
	r.WithLoader(recordAndLookUp)

	for _, c := range r.held.sliceColumns() { // as in a ledger that is yet to be upgraded
		r.exec("ALTER TABLE " + ledgerTable + " DROP " + c.Name)
	}
	r.WithLoader(recordAndLookUp)
	r.WantIn(ledgerTable+" WHERE file_slice_1 IS NOT NULL", "count(*)", fmt.Sprint(len(want)))
	r.WantIn(ledgerTable, "count(*)", fmt.Sprint(len(want)))

	use(t, r.URL, func(c *session, _ func(string) string) error {
		name, err := c.resolve("t")
		r.Must(err)
		for known := range want {
			within, err := (&part{session: c, name: name}).withinSlices([]string{ledger.Escape(known)})
			r.WantIn(ledgerTable+" WHERE true"+within, "file", ledger.Escape(known))
			return err
		}
		return nil
	})
}
