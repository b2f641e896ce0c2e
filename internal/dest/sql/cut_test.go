package sql

import (
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/load"

	"example.com/sluice/internal/dest"
	"example.com/sluice/store/storetest"
)

func TestABrokenConnectionIsNotTheEndOfAFile(t *testing.T) {
	r := newRig(t, engineSQLite)
	r.Streamed = true
	r.Put("a.csv", "v\n"+strings.Repeat(strings.Repeat("x", 99)+"\n", 30_000))
	for _, after := range []int64{100, 2 << 20} { // within the first batch, and while streaming
		o := desttest.NewOutcome()
		files, err := r.List(&o.Opens)
		r.Must(err)
		files[0].Source = storetest.CutOff{Store: files[0].Source, After: after}
		r.WithLoader(func(s *load.Loader) { r.Must(s.Deliver(r.Context(), slices.Values(files), o)) })
		if got := o.Results["a.csv"]; got.Outcome != dest.Failed {
			t.Fatalf("cut off after %d bytes, it was %s with %d rows", after, got.Outcome, got.Rows)
		}
	}
	r.Load("a.csv")
	if rows := r.Rows("t", "v"); len(rows) != 30_000 {
		t.Errorf("the next run left %d rows", len(rows))
	}
}
