// Package ledger records which version of which file a destination has received,
// and decides from that what a run does with a file.
package ledger

import (
	"context"
	"iter"
)

// A Query picks entries. Its zero value picks all. Ledgers find the [Failed] ones without a scan, since polls ask for them.
type Query struct {
	Prefix   string // the ID begins with this
	After    string // the ID sorts after this, for paging
	Contains string // the ID holds this text
	State    State
	// Unordered lets the entries come in any order. It is for a caller that stops at the first.
	Unordered bool
}

// A Ledger belongs to one destination. It is safe for concurrent use.
type Ledger interface {
	// Lookup returns the status of each ID, in the same order. It is fastest
	// for about a thousand IDs that are neighbours in byte order.
	Lookup(ctx context.Context, ids []string) ([]Status, error)

	// Entries yields entries in byte order of their IDs, in bounded memory. The
	// caller may write to the ledger while it iterates.
	Entries(ctx context.Context, q Query) iter.Seq2[Entry, error]

	// Record stores entries without delivering anything. An existing entry keeps
	// its record of what the destination holds.
	Record(ctx context.Context, entries []Entry) error
}
