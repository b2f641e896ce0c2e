package load

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/load/schema"
)

func TestTransactionsEndJustShortOfARowGroup(t *testing.T) {
	const rowGroup, files = 122_880, 600
	for _, c := range []struct {
		name              string
		rows, bytesPerRow int
		chains            bool
		want              []int // rows in each transaction
	}{
		{"narrow rows", 1000, 90, true, []int{245_000, 245_000, 110_000}},
		{"wide rows", 1000, 1000, true, []int{234_000, 234_000, 132_000}},
		{"a group ends far short", 1000, 500, true, []int{245_000, 245_000, 110_000}},
		{"without chains", 500, 180, false, []int{122_500, 122_500, 55_000}},
		{"tiny files", 1, 10, true, []int{files}},
	} {
		ready := make(chan *job, files)
		for i := range files {
			j := &job{file: fmt.Sprint(i), reserved: int64(c.rows * c.bytesPerRow)}
			j.rows = []schema.Rows{{Len: c.rows}}
			ready <- j
		}
		close(ready)
		groups := &gatherer{ready: ready, rowGroup: rowGroup, chains: c.chains}
		var got []int
		for groups.spare != nil || len(ready) > 0 {
			g := groups.next(group{}, time.Hour)
			for g.unfilled {
				g = groups.next(g, time.Hour)
			}
			got = append(got, g.rows)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: transactions of %v rows, want %v", c.name, got, c.want)
		}
	}
}
