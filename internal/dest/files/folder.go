package files

import (
	"context"
	"errors"
	"iter"
	"sync"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// A Folder is a destination folder and its ledger, whatever is written there.
type Folder struct {
	Ledger *ledger.DB
	Store  store.Store
	Prefix string       // of every key in the folder
	Disk   *local.Store // the same as Store, if that is on this machine
}

// OpenFolder opens the ledger of a folder, which need not exist. It fills in
// whose ledger that is. The caller closes it.
func OpenFolder(ctx context.Context, place *connect.Place, where ledger.Config) (_ *Folder, err error) {
	f := &Folder{Store: place.Store, Prefix: place.Path}
	if disk, ok := store.Driver(f.Store).(*local.Store); ok {
		if f.Disk, err = disk.Sub(f.Prefix); err != nil {
			return nil, err
		}
		f.Store, f.Prefix, where.Folder = store.Retrying(f.Disk), "", f.Disk
	}
	where.Destination = f.Store.ID(f.Prefix)
	f.Ledger, err = ledger.Open(ctx, where)
	return f, err
}

// Files yields all that the folder holds, in key order, as [discover.Files] does.
// A folder that does not exist is empty.
func (f *Folder) Files(ctx context.Context) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		var options pattern.Options
		if f.Prefix != "" {
			options.Paths = []string{f.Prefix}
		}
		all, err := pattern.Compile(options)
		if err != nil {
			yield(store.Object{}, err)
			return
		}
		_, isTree := f.Store.(store.Tree)
		for o, err := range discover.Files(ctx, f.Store, all, discover.Options{ConnectAhead: true}) {
			if gone := isTree && errors.Is(err, store.ErrNotFound); !gone && !yield(o, err) {
				return
			}
		}
	}
}

// URL returns a path in the folder as a user would type it.
func (f *Folder) URL(path string) string { return f.Store.URL(f.Prefix + path) }

// InParallel calls do for each index below n, as many at once as suits the destination.
func (f *Folder) InParallel(n int, do func(i int)) {
	var workers sync.WaitGroup
	width := min(n, f.Width())
	for first := range width {
		workers.Go(func() {
			for i := first; i < n; i += width {
				do(i)
			}
		})
	}
	workers.Wait()
}

// Width is how many requests the destination alone is worth having in flight.
func (f *Folder) Width() int {
	if f.Disk != nil {
		return diskTransfers
	}
	return remoteTransfers
}
