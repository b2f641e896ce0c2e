package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/wait"
)

const (
	maxAttempts = 20
	// maxUnanswered is how often one commit is sent to a catalog that does not say what became of it.
	maxUnanswered = 4
)

// An Edit is what one commit does to a table.
type Edit struct {
	// Layout is that of the table afterwards, and of the files that are added.
	Layout datafile.Layout
	Add    []iceberg.DataFile
	// Remove has the locations of data files.
	Remove map[string]bool
	// SameRows says that the table's rows stay as they are, so that its consumers can pass over the commit.
	SameRows bool
	Summary  map[string]string
	// Properties, if set, returns those to give the table along with a snapshot.
	Properties func(catalog.Snapshot) map[string]string
	// Holds reports whether the edit is still right for a later version. It need not
	// look at the layout, nor at whether the files to remove are as they were.
	Holds func(later *Table) (bool, error)
}

// Commit makes an edit, on top of any commits that came first but leave it right.
// Unless the error is [catalog.ErrUnknownOutcome], a failed edit never takes effect.
func (t *Table) Commit(ctx context.Context, edit Edit) (*Table, error) {
	for attempt := 1; ; attempt++ {
		p, err := t.plan(ctx, edit)
		var later *Table
		if err == nil {
			later, err = t.send(ctx, p.Change)
		}
		if err == nil {
			t.DeleteFiles(ctx, t.unreachable(ctx, later, p.Expire))
			return later, nil
		}
		if !errors.Is(err, catalog.ErrUnknownOutcome) {
			t.DeleteFiles(ctx, p.written)
		}
		if later == nil || attempt == maxAttempts {
			return nil, err
		}
		if holds, err := t.stillHolds(ctx, edit, later); err != nil {
			return nil, err
		} else if !holds {
			return nil, catalog.ErrConflict
		}
		if t = later; attempt > 1 && !wait.For(ctx, rand.N(time.Duration(attempt)*20*time.Millisecond)) {
			return nil, context.Cause(ctx)
		}
	}
}

// send returns the version that has the change. With an error, it returns a
// version only if that is known to have been committed in place of the change.
func (t *Table) send(ctx context.Context, change catalog.Change) (*Table, error) {
	if err := fault.At("iceberg.commit"); err != nil {
		return nil, err
	}
	for attempt := 1; ; attempt++ {
		m, err := t.catalog.Commit(ctx, t.Name, change)
		if err == nil {
			return t.at(m), nil
		}
		// Even a refusal may be the answer to a proxy's second try, so the table has the last word.
		later, loadErr := t.Reload(ctx)
		unknown := errors.Is(err, catalog.ErrUnknownOutcome)
		switch {
		case errors.Is(loadErr, catalog.ErrNoTable):
			return nil, catalog.ErrConflict
		case loadErr == nil && later.Snapshot(&change.Snapshot.ID) != nil:
			return later, nil
		case loadErr == nil && !change.Fits(later.Metadata) && later.hasAllSince(change.Base):
			return later, catalog.ErrConflict
		case loadErr == nil && !change.Fits(later.Metadata): // it may have been committed and have expired since
			return nil, fmt.Errorf("%w, and %w", catalog.ErrConflict, catalog.ErrUnknownOutcome)
		case loadErr == nil && !unknown && attempt == 1 && errors.Is(err, catalog.ErrConflict):
			return later, err
		case loadErr == nil && !unknown && attempt == 1:
			return nil, fmt.Errorf("commit to %s: %w", t.Name, err)
		case attempt == maxUnanswered || !wait.For(ctx, 50*time.Millisecond<<attempt):
			return nil, fmt.Errorf("commit to %s: %w; the next run will see whether it did: %s", t.Name, catalog.ErrUnknownOutcome, errors.Join(err, loadErr).Error())
		}
	}
}

// hasAllSince reports whether no snapshot that was added after a version has expired.
func (t *Table) hasAllSince(earlier *catalog.Metadata) bool {
	var count int64
	for _, s := range t.Snapshots {
		if s.SequenceNumber > earlier.LastSequenceNumber {
			count++
		}
	}
	return t.UUID != earlier.UUID || count >= t.LastSequenceNumber-earlier.LastSequenceNumber
}

func (t *Table) stillHolds(ctx context.Context, edit Edit, later *Table) (bool, error) {
	if !later.SameLayout(t.Metadata) {
		return false, nil
	}
	if len(edit.Remove) > 0 { // rewriting a file would bring back the rows that were deleted from it meanwhile
		deletes, err := later.current(ctx, iceberg.ManifestContentDeletes)
		if err != nil || slices.ContainsFunc(deletes, func(m iceberg.ManifestFile) bool { return m.SequenceNum() > t.LastSequenceNumber }) {
			return false, err
		}
	}
	return edit.Holds(later)
}

// A plan is a change, with the files that were written for it.
type plan struct {
	catalog.Change
	written []string
}

func (t *Table) plan(ctx context.Context, edit Edit) (*plan, error) {
	p := &plan{Change: catalog.Change{Base: t.Metadata, Schema: t.schemaFor(edit.Layout.Columns), Spec: edit.Layout.Spec, Expire: t.expired()}}
	p.Snapshot = catalog.Snapshot{
		ID: rand.Int64N(1<<63-1) + 1, ParentID: t.CurrentSnapshotID, SequenceNumber: t.LastSequenceNumber + 1,
		Timestamp: max(time.Now().UnixMilli(), t.LastUpdated+1), SchemaID: &p.Schema.ID,
	}
	removed, err := t.writeManifests(ctx, p, edit)
	if err != nil {
		return p, err
	}
	p.Snapshot.Summary = summarize(t.Current(), edit, removed)
	maps.Copy(p.Snapshot.Summary, edit.Summary)
	if edit.Properties != nil {
		p.Properties = edit.Properties(p.Snapshot)
	}
	return p, nil
}

// schemaFor numbers a schema as a catalog will.
func (t *Table) schemaFor(columns []datafile.Column) *iceberg.Schema {
	current := t.Schema(t.CurrentSchemaID)
	wanted := datafile.SchemaOf(0, current.IdentifierFieldIDs, columns)
	for _, known := range append([]*iceberg.Schema{current}, t.Schemas...) {
		if known.Equals(wanted) {
			return known
		}
		wanted.ID = max(wanted.ID, known.ID+1)
	}
	return wanted
}

// Layout returns the table's columns and partitioning, unless sluice cannot write them.
func (t *Table) Layout() (l datafile.Layout, err error) {
	l.Spec, _ = t.Spec(t.DefaultSpecID)
	if l.Columns, err = datafile.ColumnsOf(t.Schema(t.CurrentSchemaID)); err == nil {
		err = l.Check()
	}
	if err != nil {
		return l, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return l, nil
}
