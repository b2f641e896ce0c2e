// Package desttest is the suite that every destination of rows must pass.
package desttest

import (
	"context"
	"slices"
	"testing"

	"example.com/sluice/internal/load"
)

// A Destination is a kind of destination under test.
type Destination struct {
	// New returns the URL of one that is empty.
	New  func(testing.TB) (url string)
	Open func(ctx context.Context, url, table string, config load.Config) (*load.Loader, error)
	// Rows reads some columns of a table without the loader. It spells each value as
	// SQL would, or as NULL, with | between them.
	Rows func(t testing.TB, url, table string, columns []string) []string
	// Types returns a table's columns but for _file and _loaded_at, as "name type,
	// name type". A table that does not exist has none.
	Types func(t testing.TB, url, table string) string
	// Refuse, if set, is the driver's. A test ends when it comes to refused options.
	Refuse func(table string, options load.Options) error
	// Drops says that it keeps no superseded rows, and Surveys that it has [load.Traits.FinalTypesOnly].
	Drops, Surveys bool
}

type test struct {
	name string
	run  func(*Rig)
	// streamed has it run a second time, with every file treated as a large one.
	streamed bool
}

const (
	inMemory = false
	bothWays = true
)

// Run runs the suite.
func Run(t *testing.T, d *Destination) {
	for _, test := range slices.Concat(fileTests, duplicateTests, modeTests, upsertTests, undoTests, columnTests) {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			r := NewRig(t, d)
			if test.run(r); test.streamed {
				r.Log("now streamed")
				r.Reset()
				r.Streamed = true
				test.run(r)
			}
		})
	}
}
