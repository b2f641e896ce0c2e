// Package discover lists the files that a pattern selects, and little else.
//
// A bucket that can start a listing at any key is covered by key ranges, which
// jump over what the pattern rules out and split while workers are idle. Other
// buckets are listed by whole prefixes, and trees by a pruned parallel walk.
// Each gives exactly the answer of listing everything and filtering it.
package discover

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// ErrBudget ends a listing that needs more than [Options.MaxRequests].
var ErrBudget = errors.New("the listing needs more requests than it is allowed")

// Options adjust a listing. The zero value gives every file, in key order.
type Options struct {
	// Unsorted yields files as they are found.
	Unsorted bool
	// KeysOnly lets all but the keys be left out of the files.
	KeysOnly bool
	// StartAfter leaves out this key and those before it, to resume a listing.
	StartAfter string
	// MaxRequests, if set, is the most pages or folders to read.
	MaxRequests int
	// MaxFiles, if set, ends the listing after so many files, without an error.
	MaxFiles int
	// ConnectAhead opens connections while the first page is on its way, if the listing looks
	// large. That saves a round trip, and is wasteful in a small listing that is often repeated.
	ConnectAhead bool
	// Stats, if set, is added to as the listing goes on.
	Stats *Stats
	// Passed, if set, is shown files that were scanned but not selected, perhaps
	// with only their keys. It is called from many goroutines at once.
	Passed func(store.Object)
	// Hints, if set, are what Remember was given by an earlier listing of the same
	// selection. They let all of its pages be asked for at once. Hints that are stale,
	// another listing's or damaged cost requests, and never change the answer.
	Hints []byte
	// Remember, if set, is called when a listing has ended without an error, unless it
	// had StartAfter. It is given the next listing's Hints, which are JSON of about 50
	// bytes for each page, or nil if there is nothing worth keeping.
	Remember func(hints []byte)
}

// Stats count the work of listings.
type Stats struct {
	// Requests counts the pages or folders that were asked for.
	Requests atomic.Int64
	// Scanned counts the files and folders in the replies.
	Scanned atomic.Int64
}

// Files yields each file of s that p selects, once, in bounded memory.
//
// Any error means that the listing is incomplete. An error about one folder or
// link comes with that entry's key, and the listing goes on. Any other is the
// last thing yielded; in key order, all that sorts before the last file has
// then been listed.
//
// A file's strings may share memory with the rest of its page, so clone those
// that are kept for long.
func Files(ctx context.Context, s store.Store, p *pattern.Pattern, opts Options) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		inner, cancel := context.WithCancel(ctx)
		l := newListing(s, p, opts)
		finished := false
		go func() {
			defer close(l.out)
			finished = l.run(inner)
		}()
		defer func() {
			cancel()
			for range l.out { // wait for the workers
			}
		}()

		previous, yielded, complete := "", 0, opts.StartAfter == ""
		for found := range l.out {
			if ctx.Err() != nil {
				yield(store.Object{}, ctx.Err())
				return
			}
			if found.pack != nil {
				found.files = found.pack.files()
			}
			for _, file := range found.files {
				if file.Key == previous {
					continue // a folder can show a file twice if it is replaced meanwhile
				}
				if !opts.Unsorted && file.Key < previous {
					yield(store.Object{}, l.errOutOfOrder(file.Key))
					return
				}
				if previous, yielded = file.Key, yielded+1; !yield(file, nil) || yielded == opts.MaxFiles {
					return
				}
			}
			complete = complete && found.err == nil
			if found.err != nil && (!yield(store.Object{Key: found.key}, found.err) || found.fatal()) {
				return
			}
		}
		if !finished {
			yield(store.Object{}, ctx.Err())
		} else if complete && opts.Remember != nil {
			opts.Remember(l.survey.hints())
		}
	}
}
