package sql

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

func TestZonesNarrowALookupAndHideNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, engineDuckDB)
	const files = 4 * zoneEntries
	id := func(n int) string { return fmt.Sprintf("s3://bucket/%06d.csv", n) }
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	within := func(n int) string {
		return (&part{session: &session{database: r.held}, name: dialect.Name{Schema: "main"}, key: "t"}).withinZones([]string{id(n)})
	}
	recorder := func(l *load.Loader) func(first, n int, second int64) {
		return func(first, n int, second int64) {
			entries := make([]ledger.Entry, n)
			for i := range entries {
				e := ledger.Entry{ID: id(first + i), At: time.Unix(second, 0), Status: ledger.Status{State: ledger.Marked, Version: fmt.Sprint(random.Int())}}
				entries[i], want[e.ID] = e, e.Version
			}
			r.Must(l.Record(r.Context(), entries))
		}
	}
	r.WithLoader(func(l *load.Loader) {
		for i := range 4 {
			recorder(l)(i*zoneEntries, zoneEntries, int64(100+i))
		}
	})
	r.held.Database.(dialect.Exclusive).Memory().Clear() // as in another process
	r.WithLoader(func(l *load.Loader) {
		for range zoningUse {
			_, err := l.Lookup(r.Context(), []string{id(0)})
			r.Must(err)
		}
		if old, next := within(5), within(files); old != " AND recorded_at BETWEEN 100000000 AND 100000000" || next != nowhere {
			t.Fatalf("an old file is looked for by %q, and a new one by %q", old, next)
		}
		for range 12 { // at times that go back as well
			first := random.IntN(files + 500)
			recorder(l)(first, 1+random.IntN(50), 1+random.Int64N(200))
			for _, n := range []int{first - 1, first, random.IntN(files + 500)} {
				statuses, err := l.Lookup(r.Context(), []string{id(n)})
				if r.Must(err); statuses[0].Version != want[id(n)] {
					t.Fatalf("%s has the version %q, want %q", id(n), statuses[0].Version, want[id(n)])
				}
			}
		}
	})
	r.WantIn(ledgerTable, "count(*)", fmt.Sprint(len(want)))
}
