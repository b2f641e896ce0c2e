package load

import (
	"fmt"
	"slices"
	"testing"

	"example.com/sluice/internal/load/schema"
)

func TestTransactionsEndJustShortOfARowGroup(t *testing.T) {
	const rowGroup, files = 122_880, 600
	for _, c := range []struct {
		name              string
		rows, bytesPerRow int
		minRows           int
		want              []int // rows in each transaction
	}{
		{"narrow rows", 1000, 90, rowGroup, []int{245_000, 245_000, 110_000}},
		{"wide rows", 1000, 1000, rowGroup, []int{245_000, 245_000, 110_000}},
		{"one row group will do", 500, 180, 0, []int{122_500, 122_500, 55_000}},
		{"tiny files", 1, 10, rowGroup, []int{files}},
	} {
		ready := make(chan *job, files)
		for i := range files {
			j := &job{file: fmt.Sprint(i), reserved: int64(c.rows * c.bytesPerRow)}
			j.rows = []schema.Rows{{Len: c.rows}}
			ready <- j
		}
		close(ready)
		groups, ends := &gatherer{ready: ready}, beforeRowGroup(rowGroup, c.minRows)
		var got []int
		for groups.wait() {
			g := groups.next(group{}, nil, ends)
			for g.goesOn() {
				g = groups.next(g, nil, ends)
			}
			got = append(got, g.rows)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: transactions of %v rows, want %v", c.name, got, c.want)
		}
	}
}
