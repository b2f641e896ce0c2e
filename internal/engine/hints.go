package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/discover"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// hintsMaxAge is how long the hints of a selection are kept after they last changed.
const hintsMaxAge = 45 * 24 * time.Hour

// A hintCache keeps the page boundaries of listings, by name. No hints can change which
// files are found, so it needs no lock or flush, and a failure to read or write is no error.
type hintCache interface {
	load(ctx context.Context, name string) []byte
	// save removes the hints if they are nil.
	save(ctx context.Context, name string, hints []byte)
}

// withHints lets a part's listing start from the page boundaries of its last one,
// which are kept where the ledgers of folders are.
func (r *Run) withHints(ctx context.Context, p *part, opts discover.Options) discover.Options {
	folder, database := r.opts.ledgers()
	_, isBucket := r.source.Store.(store.Bucket)
	if !isBucket || folder == "" && database == "" || p.Latest { // that lists another part of the source each time
		return opts
	}
	var cache hintCache = hintFolder(filepath.Join(folder, "listings"))
	if database != "" {
		cache = hintDatabase(database)
	}
	selection, _ := json.Marshal([]any{r.source.Store.ID(""), p.options.Paths, p.options.Globs, p.Selection, p.polled == p.whole}) // it holds nothing that could fail
	name := fmt.Sprintf("%016x", xxh3.Hash(selection))
	cached := cache.load(ctx, name)
	if opts.Hints = cached; cached == nil && p.hintKeeper() != nil {
		opts.Hints, _ = p.hintKeeper().Hints(ctx, name)
	}
	if !r.opts.DryRun {
		opts.Remember = func(hints []byte) {
			r.mu.Lock()
			r.hints = append(r.hints, partHints{p, name, hints})
			r.mu.Unlock()
			if !bytes.Equal(hints, cached) {
				cache.save(ctx, name, hints)
			}
		}
	}
	return opts
}

// partHints are those that a listing has left.
type partHints struct {
	of   *part
	name string
	data []byte
}

// A hintKeeper is a table whose own ledger keeps hints, for runs that begin with an empty state folder.
type hintKeeper interface {
	Hints(ctx context.Context, name string) ([]byte, error)
	KeepHints(ctx context.Context, name string, hints []byte) error
}

// hintKeeper returns nil unless the part has one such table. A folder's ledger is in the state folder too.
func (p *part) hintKeeper() hintKeeper {
	if p.target == nil || p.target.place != nil {
		return nil
	}
	keeper, _ := p.target.Sink.(hintKeeper)
	return keeper
}

// minKeptHints is the size of the hints for five to twenty pages. Fewer are not worth a commit.
const minKeptHints = 256

// keepHints writes only to tables that the run has written to anyway.
func (r *Run) keepHints(ctx context.Context, total Summary) {
	r.mu.Lock()
	left := r.hints
	r.hints = nil
	r.mu.Unlock()
	for _, hints := range left {
		if keeper := hints.of.hintKeeper(); keeper != nil && len(hints.data) >= minKeptHints {
			if tally := total.Of(hints.of.target.table); tally.Delivered+tally.Marked > 0 {
				_ = keeper.KeepHints(ctx, hints.name, hints.data)
			}
		}
	}
}

// A hintFolder has a file for each selection.
type hintFolder string

func (f hintFolder) file(name string) string { return filepath.Join(string(f), name+".json") }

func (f hintFolder) load(_ context.Context, name string) []byte {
	hints, _ := os.ReadFile(f.file(name))
	return hints
}

func (f hintFolder) save(_ context.Context, name string, hints []byte) {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > hintsMaxAge {
			_ = os.Remove(filepath.Join(string(f), entry.Name()))
		}
	}
	if hints == nil {
		_ = os.Remove(f.file(name))
	} else if os.MkdirAll(string(f), 0o700) == nil {
		_ = os.WriteFile(f.file(name), hints, 0o600)
	}
}

// A hintDatabase is the URL of the PostgreSQL database that holds the ledgers.
type hintDatabase string

func (d hintDatabase) open(ctx context.Context, readOnly bool) (*ledger.DB, error) {
	return ledger.Open(ctx, ledger.Config{Destination: "listings:", Database: string(d), ReadOnly: readOnly})
}

func (d hintDatabase) load(ctx context.Context, name string) (hints []byte) {
	if db, err := d.open(ctx, true); err == nil {
		defer db.Close()
		hints, _ = db.Cached(ctx, name)
	}
	return hints
}

func (d hintDatabase) save(ctx context.Context, name string, hints []byte) {
	if db, err := d.open(ctx, false); err == nil {
		defer db.Close()
		_ = db.Cache(ctx, name, hints, hintsMaxAge)
	}
}
