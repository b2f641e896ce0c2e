package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/discover"
)

// hintsKept is how long the hints of a selection outlast its last listing.
const hintsKept = 45 * 24 * time.Hour

// withHints lets a part's listing start from the page boundaries of its last one. They
// are a cache in the state folder. No content of that file can change which files are
// found, so it needs no lock or flush, and a failure to read or write it is no error.
func (r *Run) withHints(p *part, opts discover.Options) discover.Options {
	if r.opts.State == "" || p.Latest { // that lists another part of the source each time
		return opts
	}
	selection, _ := json.Marshal([]any{r.source.Store.ID(""), p.options.Paths, p.options.Globs, p.Selection, p.polled == p.whole}) // it holds nothing that could fail
	folder := filepath.Join(r.opts.State, "listings")
	file := filepath.Join(folder, fmt.Sprintf("%016x.json", xxh3.Hash(selection)))
	opts.Hints, _ = os.ReadFile(file)
	if r.opts.DryRun {
		return opts
	}
	opts.Remember = func(hints []byte) {
		switch now := time.Now(); {
		case hints == nil:
			_ = os.Remove(file)
		case bytes.Equal(hints, opts.Hints):
			_ = os.Chtimes(file, now, now)
		case os.MkdirAll(folder, 0o700) == nil:
			removeOlder(folder, now.Add(-hintsKept))
			_ = os.WriteFile(file, hints, 0o600)
		}
	}
	return opts
}

func removeOlder(folder string, than time.Time) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(than) {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
