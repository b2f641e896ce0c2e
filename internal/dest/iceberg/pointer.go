package iceberg

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/store"
)

// A table's ledger is a kv map, whose segments are stored before the commit that
// they belong to and count only once it points at them. The pointer is in the
// summary of the commit's snapshot, which a rollback takes back, and in a
// property of the table, which outlasts the snapshot's expiry.

const (
	// ledgerKey names the pointer in both places.
	ledgerKey = "sluice.ledger"
	// trustKey is the property by which a user vouches for the ledger of a snapshot.
	trustKey = "sluice.trust-ledger"
	// madeKey is the property of a table that sluice created.
	madeKey = "sluice.made"

	// ledgerFormat is the version of the pointer and of all that it points at.
	ledgerFormat = 1
)

func isMade(t *snapshot.Table) bool { return t.Properties[madeKey] == "true" }

// A pointer says where a ledger is. The zero pointer stands for an empty one.
type pointer struct {
	Format int `json:"format"`
	// Table holds the segments.
	Table    string   `json:"table"`
	Segments []kv.Ref `json:"segments"`
	// LoadedAt is a _loaded_at that the table's newest rows have reached.
	LoadedAt int64 `json:"loadedAt,omitempty"`
	// In the property, Snapshot and Sequence are those of the commit.
	Snapshot int64 `json:"snapshot,omitempty"`
	Sequence int64 `json:"sequence,omitempty"`
}

func parsePointer(text string) (p pointer, err error) {
	if text == "" {
		return p, nil
	}
	if err = json.Unmarshal([]byte(text), &p); p.Format > ledgerFormat {
		return p, fmt.Errorf("its ledger has format %d, and this sluice reads up to %d; upgrade sluice", p.Format, ledgerFormat)
	} else if err != nil || len(p.Segments) == 0 {
		return p, fmt.Errorf("its %s is damaged: %.200q", ledgerKey, text)
	}
	return p, nil
}

func (p pointer) String() string {
	text, _ := json.Marshal(p) // it holds only strings and numbers
	return string(text)
}

func (p pointer) same(other pointer) bool { return slices.Equal(p.Segments, other.Segments) }

// attach has an edit carry the pointer, and hold only while the table's ledger is that of from.
func (p pointer) attach(ctx context.Context, edit *snapshot.Edit, from *version) {
	p.Format, p.Snapshot, p.Sequence = ledgerFormat, 0, 0
	edit.Summary = map[string]string{ledgerKey: p.String()}
	edit.Properties = func(s catalog.Snapshot) map[string]string {
		p.Snapshot, p.Sequence = s.ID, s.SequenceNumber
		return map[string]string{ledgerKey: p.String()}
	}
	edit.Holds = func(later *snapshot.Table) (bool, error) {
		now, err := findPointer(ctx, later)
		return now.same(from.pointer) && now.latest.same(from.latest), err
	}
}

// A finding is the ledger that goes with a table's rows as they are.
type finding struct {
	pointer
	// latest is the last that was committed. It differs after a rollback.
	latest pointer
	// schemaID is that of the commit, if known.
	schemaID *int
}

// findPointer goes back from the current snapshot to the nearest that sluice committed.
func findPointer(ctx context.Context, t *snapshot.Table) (found finding, err error) {
	if found.latest, err = parsePointer(t.Properties[ledgerKey]); err != nil {
		return found, err
	}
	latest := found.latest
	if t.Current() == nil {
		return found, nil
	}
	h := history{Table: t, unread: t.Earlier, snapshots: map[int64]catalog.Snapshot{}}
	h.learn(t.Metadata)
	s := *t.Current()
	for range len(t.Snapshots) + maxAncestors {
		if text := s.Summary[ledgerKey]; text != "" {
			found.pointer, err = parsePointer(text)
			found.schemaID = s.SchemaID
			return found, err
		}
		if latest.Segments == nil && t.Snapshot(s.ParentID) == nil {
			return found, nil // sluice has never loaded it
		}
		if s.ParentID != nil && *s.ParentID == latest.Snapshot {
			found.pointer = latest
			return found, nil
		}
		parent, err := h.parentOf(ctx, s)
		if err != nil {
			return found, err
		} else if parent == nil {
			break
		}
		s = *parent
	}
	found.pointer, err = judgeByRows(ctx, t, latest, s.SequenceNumber < latest.Sequence, h.isFirst(s))
	return found, err
}

// maxAncestors bounds the expired snapshots that are followed, should they form a circle.
const maxAncestors = 100_000

// A history learns of expired snapshots from a table's earlier files of metadata.
type history struct {
	*snapshot.Table
	unread    []catalog.EarlierVersion
	snapshots map[int64]catalog.Snapshot
	// since is the last sequence number of the oldest version that it has read.
	since int64
}

func (h *history) learn(m *catalog.Metadata) {
	for _, s := range m.Snapshots {
		// pyiceberg wipes the parent of a snapshot when that expires.
		if _, known := h.snapshots[s.ID]; !known || s.ParentID != nil {
			h.snapshots[s.ID] = s
		}
	}
	h.since = m.LastSequenceNumber
}

// isFirst reports whether a snapshot is known never to have had a parent.
func (h *history) isFirst(s catalog.Snapshot) bool {
	return h.snapshots[s.ID].ParentID == nil && (s.SequenceNumber <= 1 || h.since < s.SequenceNumber)
}

// parentOf returns nil if there is none, or no record of it.
func (h *history) parentOf(ctx context.Context, s catalog.Snapshot) (*catalog.Snapshot, error) {
	for {
		if id := h.snapshots[s.ID].ParentID; id != nil {
			if parent, known := h.snapshots[*id]; known {
				return &parent, nil
			}
		}
		last := len(h.unread) - 1
		if last < 0 || h.isFirst(s) {
			return nil, nil
		}
		m, err := h.Storage.ReadMetadata(ctx, h.unread[last].File)
		if h.unread = h.unread[:last]; errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) || errors.Is(err, catalog.ErrFormat) {
			h.unread = nil
		} else if err != nil {
			return nil, err
		} else {
			h.learn(m)
		}
	}
}

// judgeByRows decides for a table whose known snapshots lead to none of sluice's.
// They may go back to before the latest commit, or to a first snapshot.
func judgeByRows(ctx context.Context, t *snapshot.Table, latest pointer, predates, isFirst bool) (pointer, error) {
	if t.Properties[trustKey] == strconv.FormatInt(latest.Snapshot, 10) {
		return latest, nil
	}
	s, err := shapeOf(t)
	if err != nil {
		return pointer{}, err
	}
	var newest int64
	mayBeLoaded := false
	err = t.Files(ctx, iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
		f := e.DataFile()
		newest = max(newest, s.newestIn(f))
		mayBeLoaded = mayBeLoaded || s.fileID == 0 || f.NullValueCounts()[s.fileID] < f.Count()
		return nil
	})
	switch {
	case err != nil || isFirst && (predates || !mayBeLoaded): // it began anew, or went back to before any load
		return pointer{}, err
	case !predates && newest >= latest.LoadedAt:
		return latest, nil
	}
	return pointer{}, fmt.Errorf("it may have been rolled back or rebuilt: it lacks the rows of the last load, and the snapshots that would say why have expired; "+
		"load a new table or, if no load was undone, set the table's property %s to %d", trustKey, latest.Snapshot)
}

// newestIn returns the latest _loaded_at in a file, or zero.
func (s shape) newestIn(f iceberg.DataFile) int64 {
	if bound := f.UpperBoundValues()[s.loadedAtID]; len(bound) == 8 {
		return int64(binary.LittleEndian.Uint64(bound))
	}
	return 0
}
