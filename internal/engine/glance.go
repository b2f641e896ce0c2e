package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/store"
)

// A glance finds out that a poll would have nothing to do, for a small part of a
// poll's cost. It changes nothing, and leaves every doubt to a real run.

// MaxGlanced is the most files that a glance lists, since it holds them in memory.
const MaxGlanced = 20_000

// coarsestClock is the longest that a file system may give two writes the same time.
const coarsestClock = 2 * time.Second

// CanGlance reports whether a transfer loads a database from a local folder, and
// has nothing to do but for the files that are due.
func (t Transfer) CanGlance() bool {
	kind := t.Destination.Kind()
	address, err := connect.Parse(t.Datastore.URL)
	return err == nil && address.Scheme == "" && (kind.Home == dest.InFile || kind.Name == "postgres" || kind.Name == "mysql") &&
		!t.NeedsListing() && !t.anyEntity(func(e Entity) bool { return e.ArchiveTo != "" || e.FailIfEmpty })
}

// A Sight is what a glance saw when nothing was due.
type Sight struct {
	// Summary is what a poll would have said.
	Summary Summary

	// While the listing and the files of an embedded database stay as they were, so
	// does the answer, and the database need not be opened.
	listing  xxh3.Uint128
	database []fs.FileInfo
	exclude  []string
}

// A Glancer glances at transfers one after another, over the same connections.
type Glancer struct {
	// held keeps a database open, for each URL and set of credentials.
	held map[string]*Run
}

// Glance returns nil unless nothing is due. Last is nil, or what it last returned
// for the same definition.
func (g *Glancer) Glance(ctx context.Context, t Transfer, opts Options, last *Sight) (*Sight, error) {
	if !t.CanGlance() {
		return nil, nil
	}
	opts.DryRun = true
	database := databaseFiles(t.Destination) // before it is read, so that no change falls between
	if last != nil && database != nil && slices.EqualFunc(database, last.database, sameVersion) {
		if same, err := last.sameListing(ctx, t, opts); same && err == nil {
			return last, nil
		}
	}
	key, err := json.Marshal([]any{t.Destination.URL, t.Destination.Credentials})
	if err != nil {
		return nil, err
	}
	held := g.held[string(key)]
	if opts.RunID = rand.Text(); held != nil {
		opts.RunID = held.opts.RunID // the tables of one run share their database
	}
	r, err := Open(ctx, t, opts)
	if err != nil {
		return nil, err
	}
	if held != nil {
		defer r.Close()
	} else if g.held == nil {
		g.held = map[string]*Run{string(key): r}
	} else {
		g.held[string(key)] = r
	}
	sight := &Sight{database: database, exclude: r.parts[0].options.Exclude}
	listed, digest, err := r.listAll(ctx)
	if err != nil {
		return nil, err
	}
	for entity, objects := range listed {
		if _, err := r.due(ctx, entity, objects); err != nil {
			return nil, err
		}
	}
	if sight.listing, sight.Summary = digest, r.Summary(); !sight.Summary.Uneventful() {
		return nil, nil
	}
	return sight, nil
}

// Uneventful reports whether a run found nothing to do, to wait for or to say.
func (s Summary) Uneventful() bool {
	return s.Quiet() && s.Due+s.Waiting+s.ReadOtherwise == 0 && len(s.Notes) == 0
}

// Close lets go of the databases. The Glancer may be used again.
func (g *Glancer) Close() {
	for _, r := range g.held {
		_ = r.Close() // it has only read
	}
	clear(g.held)
}

func (s *Sight) sameListing(ctx context.Context, t Transfer, opts Options) (bool, error) {
	source, err := OpenSource(ctx, t.Datastore)
	if err != nil {
		return false, err
	}
	defer source.Close()
	r := &Run{opts: opts, opened: &opened{transfer: t, source: source}}
	for _, e := range t.TransferEntity {
		p := &part{Entity: e}
		if err := p.compile(source, s.exclude, opts); err != nil {
			return false, err
		}
		r.parts = append(r.parts, p)
	}
	_, digest, err := r.listAll(ctx)
	return digest == s.listing, err
}

var errTooManyToGlance = errors.New("too many files for a glance")

// listAll returns each part's files, and a digest of their IDs and versions.
func (r *Run) listAll(ctx context.Context) (listed [][]store.Object, digest xxh3.Uint128, err error) {
	var text []byte
	count := 0
	for _, p := range r.parts {
		var objects []store.Object
		for o, err := range r.files(ctx, p, p.polled, discover.Options{Stats: &r.listing}) {
			if err != nil {
				return nil, digest, err
			}
			if count++; count > MaxGlanced {
				return nil, digest, errTooManyToGlance
			}
			objects, text = append(objects, o), append(text, r.source.Store.ID(o.Key)+"\x00"+o.Version()+"\x00"...)
		}
		listed, text = append(listed, objects), append(text, 0)
	}
	return listed, xxh3.Hash128(text), context.Cause(ctx)
}

// databaseFiles describes an embedded database and its logs, of which an absent one
// is nil. It returns nil if a change might not show in them.
func databaseFiles(d Destination) (files []fs.FileInfo) {
	kind, path := dest.Find(d.URL)
	if kind.Home != dest.InFile {
		return nil
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil
	}
	// DuckDB may put its log beside a link, and SQLite puts it beside the file.
	for _, name := range slices.Compact([]string{real, path + ".wal", real + ".wal", real + "-wal", real + "-journal"}) {
		file, err := os.Stat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) || err == nil && time.Since(file.ModTime()) < coarsestClock {
			return nil
		}
		files = append(files, file)
	}
	return files
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
