package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"

	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/scratch"
)

const (
	// formatVersion covers the segments, the table's state in them, and the cache's
	// position. The first format had no journal.
	formatVersion = 2
	// batchSize is how many entries are held at a time.
	batchSize = 1000
)

// A segment is gzipped JSON lines: a header, and then changes.
type header struct {
	Version int   `json:"version"`
	Number  int64 `json:"number"`
	// ID tells this segment from one of the same number in another history.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Owner stands for the cache whose lock the writer held.
	Owner string `json:"owner"`

	// Base is the latest checkpoint, which has BaseEntries entries, and PriorBase
	// the one before. The segments before Oldest have been pruned.
	Base        int64 `json:"base"`
	BaseEntries int64 `json:"baseEntries"`
	PriorBase   int64 `json:"priorBase,omitempty"`
	Oldest      int64 `json:"oldest,omitempty"`
	// Pruned marks the stub that stays in place of segment 1.
	Pruned bool `json:"pruned,omitempty"`

	Head
}

// A change has one of its fields.
type change struct {
	Put    *ledger.Stored `json:"put,omitempty"`
	Delete *ledger.Raw    `json:"delete,omitempty"`
	Clear  bool           `json:"clear,omitempty"`
}

// versioned decodes JSON whose meaning a newer format may have changed.
func versioned[T any](data []byte, into *T) (version int, err error) {
	var outer struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(data, &outer); err != nil {
		return 0, err
	}
	if outer.Version > formatVersion {
		return outer.Version, fmt.Errorf("%w (format %d, and this one reads up to %d); upgrade sluice", errNewer, outer.Version, formatVersion)
	}
	return outer.Version, json.Unmarshal(data, into)
}

// A draft is the changes of a segment whose header is not yet known.
type draft struct {
	lines   scratch.Buffer
	changes int64
}

func (d *draft) add(c change) {
	d.changes++
	_ = json.NewEncoder(&d.lines).Encode(c) // the buffer keeps its error for later
}

// encode writes the whole segment to a buffer.
func (d *draft) encode(h header, to *scratch.Buffer) error {
	line, err := json.Marshal(h)
	if err != nil {
		return err
	}
	packed, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	_, err = io.Copy(packed, io.MultiReader(bytes.NewReader(append(line, '\n')), d.lines.Reader()))
	return cmp.Or(d.lines.Err(), err, packed.Close(), to.Err())
}

// decode reads a segment's header and, unless tx is nil, makes its changes there.
func decode(from io.Reader, tx *ledger.Tx) (h header, err error) {
	unpacked, err := gzip.NewReader(from)
	if err != nil {
		return h, err
	}
	lines := json.NewDecoder(unpacked)
	var first json.RawMessage
	if err := lines.Decode(&first); err != nil {
		return h, err
	}
	if _, err := versioned(first, &h); err != nil || tx == nil {
		return h, err
	}
	r := replayer{tx: tx, latest: map[string]*ledger.Stored{}}
	for {
		var c change
		if err := lines.Decode(&c); eof.Reached(err) {
			return h, r.flush()
		} else if err != nil {
			return h, err
		}
		if err := r.apply(c); err != nil {
			return h, err
		}
	}
}

// A replayer makes changes in batches.
type replayer struct {
	tx     *ledger.Tx
	latest map[string]*ledger.Stored // nil for an entry that is deleted
	order  []string
}

func (r *replayer) apply(c change) error {
	var id string
	switch {
	case c.Put != nil:
		id = string(c.Put.ID)
	case c.Delete != nil:
		id = string(*c.Delete)
	case c.Clear:
		clear(r.latest)
		r.order = nil
		return r.tx.Clear()
	default:
		return errUnknownChange
	}
	if _, seen := r.latest[id]; !seen {
		r.order = append(r.order, id)
	}
	if r.latest[id] = c.Put; len(r.order) < batchSize {
		return nil
	}
	return r.flush()
}

func (r *replayer) flush() error {
	var entries []ledger.Entry
	var deleted []string
	for _, id := range r.order {
		if stored := r.latest[id]; stored != nil {
			entries = append(entries, stored.Entry())
		} else {
			deleted = append(deleted, id)
		}
	}
	clear(r.latest)
	r.order = r.order[:0]
	if err := r.tx.Delete(deleted); err != nil {
		return err
	}
	return r.tx.Put(entries)
}
