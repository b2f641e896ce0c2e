// Package journal keeps a table's ledger and state in the table's own folder,
// so that they are copied, restored and deleted with it.
//
// The journal is a run of numbered segments, each put only if absent, so two
// writers cannot both follow the same one. A checkpoint is a segment that holds
// the whole ledger. The ledger in the state folder is a cache of the journal,
// and the lock among those who share it. It stands in for a journal that a
// consumer has taken, or that may not be read.
package journal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
)

// A Config says whose journal to open.
type Config struct {
	// Place is the table's folder.
	Place *connect.Place
	// State, LedgerDB and ReadOnly are as in [files.Config].
	State, LedgerDB string
	ReadOnly        bool
	// Waiting is called before a wait for another writer.
	Waiting func()
	// HasOutputs reports whether a folder without a journal holds a table.
	HasOutputs func(context.Context, *files.Folder) (bool, error)
	// Adopt completes a ledger from the outputs, and returns the table's state.
	Adopt func(context.Context, *files.Folder, *ledger.Tx, Remains) (json.RawMessage, error)
}

// Remains are what is known of a table that has no whole journal.
type Remains struct {
	// State is the last that the cache or a segment has, if any.
	State json.RawMessage
	// Settings is what the cache kept of a table from before journals.
	Settings []byte
}

// A Head is what the latest segment says of the table.
type Head struct {
	// State is the table's own.
	State json.RawMessage `json:"state,omitempty"`
	// Busy says that its writer is changing outputs, and keeps others out. To
	// whoever gets the lock, it says that the writer died while doing so.
	Busy bool `json:"busy,omitempty"`
}

// A position is what the cache remembers: the header of the last segment that it
// has. Its ID is empty if the cache is ahead of the journal.
type position struct {
	header
	// Unsent says that the segment may not have been put, and Taken that another
	// writer had its number. Both arise only where the journal cannot be read.
	Unsent bool `json:"unsent,omitempty"`
	Taken  bool `json:"taken,omitempty"`

	exists   bool
	settings []byte // of the first format
}

func decodePosition(settings []byte) (p position, err error) {
	if len(settings) == 0 {
		return p, nil
	}
	p.exists = true
	version, err := versioned(settings, &p)
	if version < formatVersion {
		p = position{exists: true, settings: settings}
	}
	return p, err
}

func (p position) save(tx *ledger.Tx) error {
	p.Version = formatVersion
	settings, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.SetSettings(settings)
}

// A Journal is an open journal. Its Ledger is the cache, which it reads from. It
// is safe for concurrent use.
type Journal struct {
	*files.Folder
	config Config
	owner  string

	// turn is held by the Writer, and guards the rest.
	turn wait.Gate
	// blind says that the journal may be written but not read.
	blind bool
	// lastID was the journal's last segment at lastSeen.
	lastID   string
	lastSeen time.Time
}

// Open opens a journal and brings its cache up to date. It creates no table.
func Open(ctx context.Context, config Config) (_ *Journal, err error) {
	j := &Journal{config: config, owner: ownerOf(config), turn: wait.NewGate()}
	where := ledger.Config{State: config.State, Database: config.LedgerDB, ReadOnly: config.ReadOnly, Exclusive: true}
	if j.Folder, err = files.OpenFolder(ctx, config.Place, where); err != nil {
		return nil, err
	}
	if err := j.refresh(ctx); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// ownerOf names the lock that admits a writer, without giving any path away.
func ownerOf(config Config) string {
	if config.LedgerDB != "" {
		return "database"
	}
	host, _ := os.Hostname()
	state, _ := filepath.Abs(config.State)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(host+"\x00"+state)))
}

func (j *Journal) refresh(ctx context.Context) error {
	at, err := j.position(ctx)
	if err != nil {
		return err
	}
	found, err := j.compare(ctx, at)
	if err != nil {
		return err
	}
	stale := len(found.segments) > 0 || found.standing == broken && at.exists || found.standing == unreadable && at.exists && (at.ID == "" || at.Unsent || at.Taken)
	if found.standing == broken && !stale {
		if stale, err = j.config.HasOutputs(ctx, j.Folder); err != nil {
			return err
		}
	}
	if j.config.ReadOnly {
		if !stale || at.ID != "" && (found.standing == broken || found.standing == unreadable) {
			return nil
		}
		return j.useTemporaryCache(ctx, at, found)
	}
	unfinished, err := j.Ledger.HasWriters(ctx)
	if err != nil || !stale && !unfinished {
		j.saw(at, found.standing == unreadable)
		return err
	}
	w, err := j.Lock(ctx)
	if err != nil {
		return err
	}
	return w.Unlock()
}

// useTemporaryCache builds a cache for a reader that may not change the real one.
func (j *Journal) useTemporaryCache(ctx context.Context, at position, found comparison) error {
	cache := j.Ledger
	defer cache.Close()
	temporary, err := ledger.Open(ctx, ledger.Config{Destination: j.Store.ID(j.Prefix), Temporary: true})
	if err != nil {
		return err
	}
	j.Ledger = temporary
	writer, err := temporary.Join(ctx, nil)
	if err != nil {
		return err
	}
	err = writer.Update(ctx, func(tx *ledger.Tx) error {
		if found.standing != replaced {
			if err := copyEntries(ctx, cache, tx); err != nil {
				return err
			}
		}
		_, err := j.catchUp(ctx, tx, at, found)
		return err
	})
	return cmp.Or(err, writer.Leave())
}

func copyEntries(ctx context.Context, from *ledger.DB, to *ledger.Tx) error {
	var batch []ledger.Entry
	for e, err := range from.Entries(ctx, ledger.Query{}) {
		if batch = append(batch, e); err == nil && len(batch) == batchSize {
			err, batch = to.Put(batch), batch[:0]
		}
		if err != nil {
			return err
		}
	}
	return to.Put(batch)
}

func (j *Journal) saw(at position, blind bool) {
	j.lastID, j.lastSeen, j.blind = at.ID, time.Now(), blind
}

func (j *Journal) position(ctx context.Context) (position, error) {
	settings, err := j.Ledger.Settings(ctx)
	if err != nil {
		return position{}, err
	}
	at, err := decodePosition(settings)
	if err != nil {
		return at, fmt.Errorf("the ledger of %s: %w", j.URL(""), err)
	}
	return at, nil
}

// Head returns the table's head, as the cache has it.
func (j *Journal) Head(ctx context.Context) (Head, error) {
	at, err := j.position(ctx)
	return at.Head, err
}

// Close closes the cache.
func (j *Journal) Close() error { return j.Ledger.Close() }
