package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/dest/iceberg/snapshot"
)

// A version is a table and its ledger as they were committed. It is safe for concurrent use.
type version struct {
	// table and segments are nil if there is no table.
	table    *snapshot.Table
	segments *segmentStore
	finding
	shape shape

	// headText is set once it has been read.
	headText atomic.Pointer[string]
}

// headKey is that of the head, which is in no space.
const headKey = "\x00\x00\x00\x00"

// A head is what the kv map holds besides entries and winners. It is stored as JSON.
type head struct {
	book
	// Winners has the rows that won the keys of an upsert.
	Winners   space `json:"winners"`
	LastSpace space `json:"lastSpace"`
	// Stages has the rows that runs of mode replace have gathered.
	Stages map[string]*stageHead `json:"stages,omitempty"`
	// HasRejects says that TABLE_rejects may have rows.
	HasRejects bool     `json:"hasRejects,omitempty"`
	Journal    *journal `json:"journal,omitempty"`
}

// A book is what the loader keeps for a table or a stage.
type book struct {
	State   json.RawMessage `json:"state,omitempty"`
	Entries space           `json:"entries"`
}

type stageHead struct {
	book
	Rows parked `json:"rows"`
}

// wants reports whether a key is in a space that is in use.
func (h *head) wants(key string) bool {
	in := spaceOf(key)
	for _, stage := range h.Stages {
		if in == stage.Entries {
			return true
		}
	}
	return key == headKey || in == h.Entries || in == h.Winners
}

func (v *version) store() *kv.Store {
	if v.segments == nil {
		return kv.NewCache(nil).Store(nil)
	}
	return v.segments.Store(v.Segments)
}

// head returns a copy of the version's.
func (v *version) head(ctx context.Context) (*head, error) {
	if v.Segments == nil {
		return &head{book: book{Entries: 1}, Winners: 2, LastSpace: 2}, nil
	}
	if v.headText.Load() == nil {
		records, err := v.store().Get(ctx, []string{headKey}, true)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", v.table.Name, err)
		}
		v.headText.Store(new(strings.Clone(records[0].Value)))
	}
	h := new(head)
	if err := json.Unmarshal([]byte(*v.headText.Load()), h); err != nil {
		return nil, fmt.Errorf("table %s: its ledger is damaged: %w", v.table.Name, err)
	}
	return h, nil
}

// refresh returns a version that was the current one at most maxAge ago.
func (t *Table) refresh(ctx context.Context, maxAge time.Duration) (*version, error) {
	asked := time.Now()
	if err := t.refreshing.Enter(ctx); err != nil {
		return nil, err
	}
	defer t.refreshing.Leave()
	known, began := t.latest, time.Now()
	if known != nil && t.checked.After(asked.Add(-maxAge)) {
		return known, nil
	}
	var table *snapshot.Table
	var err error
	if known != nil && known.table != nil {
		table, err = known.table.Reload(ctx)
	} else {
		table, err = snapshot.Load(ctx, t.catalog, t.name)
	}
	switch {
	case errors.Is(err, catalog.ErrNoTable):
		known, err = &version{shape: emptyShape()}, nil
	case err == nil && (known == nil || known.table == nil || !known.table.Same(table.Metadata)):
		known, err = t.versionOf(ctx, table)
	}
	if err != nil {
		return nil, err
	}
	t.latest, t.checked = known, began
	return known, nil
}

// remember has the next lookup see a version that was just committed, or a later one.
func (t *Table) remember(v *version) {
	_ = t.refreshing.Enter(context.Background()) // which never ends
	defer t.refreshing.Leave()
	t.latest, t.checked = v, time.Time{}
}

func (t *Table) versionOf(ctx context.Context, table *snapshot.Table) (v *version, err error) {
	v = &version{table: table}
	if v.shape, err = shapeOf(table); err != nil {
		return nil, err
	}
	if v.finding, err = findPointer(ctx, table); err != nil {
		return nil, fmt.Errorf("table %s: %w", table.Name, err)
	}
	if v.schemaID != nil && !v.same(v.latest) {
		v.restoreColumns()
	}
	if v.Table == "" {
		v.Table = ledgerName(table)
	}
	name, err := catalog.ParseName(v.Table)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ledgers[v.Table] == nil {
		t.ledgers[v.Table] = newSegmentStore(t.catalog, name)
	}
	v.segments = t.ledgers[v.Table]
	return v, nil
}

// restoreColumns takes back the changes of type that a rollback has undone. The
// files have those columns under their earlier IDs, and would show only nulls.
func (v *version) restoreColumns() {
	then := v.table.Schema(*v.schemaID)
	if then == nil {
		return
	}
	earlier, _ := datafile.ColumnsOf(then)
	for _, c := range earlier {
		at := slices.IndexFunc(v.shape.Columns, func(now datafile.Column) bool { return now.Name == c.Name })
		if at >= 0 && v.shape.indexOf(c.ID) < 0 {
			v.shape.Columns[at].Field = c.Field
		}
	}
}
