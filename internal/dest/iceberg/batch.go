package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/fault"
)

const (
	// fullPartitions is the number of partitions at which a batch is committed early.
	fullPartitions = datafile.MaxPartitions / 4
	// cleanUpTime bounds the deleting of files after a commit, or in place of one.
	cleanUpTime = 30 * time.Second
)

// A batch is the updates that the next commit makes.
type batch struct {
	workspace
	owner *Table
	base  *version
	// made is the table that the batch has had to create, if any.
	made  *version
	began time.Time
	// id tells the rows that this batch has merged from earlier ones.
	id int64

	head    *head
	records *kv.Store
	live    *draft
	stages  map[string]*draft
	// rejects and superseded have rows for those tables, and journal the rest of what they need.
	rejects, superseded *draft
	journal             journal
	// dropsOf has the journal's drops by file, and any that were undone.
	dropsOf map[string][]*drop
	// folders remembers the answers of [tx.Folders].
	folders map[string][]string
	// dropped has the stages that are gone, and drafts every draft.
	dropped, drafts []*draft

	// changed says that there is something to commit, and urgent that it should not wait.
	changed, urgent bool
	// added says that the commit added data files.
	added bool
}

func (t *Table) begin(ctx context.Context) (*batch, error) {
	v, err := t.refresh(ctx, 0)
	if err != nil {
		return nil, err
	}
	b := &batch{owner: t, base: v, began: time.Now(), id: rand.Int64(), records: v.store(), dropsOf: map[string][]*drop{}, folders: map[string][]string{}}
	b.workspace = workspace{home: b.table, fileSize: t.fileSize}
	b.live = b.adopt(newDraft(&b.workspace, v.table, v.shape))
	b.rejects, b.superseded = b.adopt(newDraft(&b.workspace, nil, rejectsShape())), b.adopt(newDraft(&b.workspace, nil, shape{}))
	if b.head, err = v.head(ctx); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *batch) adopt(d *draft) *draft {
	b.drafts = append(b.drafts, d)
	return d
}

// table returns the table, which it creates if need be.
func (b *batch) table(ctx context.Context) (*snapshot.Table, error) {
	if b.base.table != nil {
		return b.base.table, nil
	}
	if b.made == nil {
		table, err := b.owner.create(ctx, b.owner.name, emptyShape().Columns, map[string]string{madeKey: "true"})
		if err != nil {
			return nil, err
		}
		if b.made, err = b.owner.versionOf(ctx, table); err != nil {
			return nil, err
		}
		if err := fault.At("iceberg.created"); err != nil {
			return nil, err
		}
	}
	return b.made.table, nil
}

func (b *batch) newSpace() space {
	set(&b.workspace, &b.head.LastSpace, b.head.LastSpace+1)
	return b.head.LastSpace
}

func (b *batch) keep(ctx context.Context) {
	b.records.Keep()
	for _, d := range b.drafts {
		d.keep(ctx)
	}
	b.changed, b.undo = b.changed || len(b.undo) > 0 || b.records.Changed(), nil
	b.update++
}

func (b *batch) takeBack() {
	b.records.Undo()
	for _, d := range b.drafts {
		d.takeBack()
	}
	for _, step := range slices.Backward(b.undo) {
		step()
	}
	b.undo = nil
	b.update++
}

func (b *batch) isFull() bool {
	return b.urgent || time.Since(b.began) >= commitEvery || b.live.writer != nil && b.live.writer.Partitions() >= fullPartitions
}

func (b *batch) discard() {
	b.records.Discard()
	for _, d := range b.drafts {
		d.discard()
	}
}

// delete removes files that nothing refers to, even if the run is being stopped.
func (b *batch) delete(ctx context.Context, locations []string) {
	if len(locations) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	if table, err := b.table(ctx); err == nil {
		table.DeleteFiles(ctx, locations)
	}
}

// commit returns the version that has the batch's updates.
func (b *batch) commit(ctx context.Context) (*version, error) {
	from, err := b.startingPoint(ctx)
	if err == nil {
		err = b.owner.applyJournal(ctx, from, b.head.Journal) // before the next takes its place
	}
	if err == nil {
		err = b.parkAll(ctx, from)
	}
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(b.head)
	if err != nil {
		return nil, err
	}

	var edit snapshot.Edit
	next := from.pointer
	storing, storingCtx := errgroup.WithContext(ctx)
	storing.Go(func() (err error) {
		edit, err = b.live.finish(storingCtx)
		return err
	})
	storing.Go(func() (err error) {
		next.Segments, err = b.storeLedger(storingCtx, from, string(text))
		return err
	})
	if err := storing.Wait(); err != nil {
		return nil, err
	}
	if b.added = len(edit.Add) > 0; b.added || len(edit.Remove) > 0 {
		next.LoadedAt = 0
	}
	for _, f := range edit.Add {
		next.LoadedAt = max(next.LoadedAt, b.live.newestIn(f))
	}
	next.attach(ctx, &edit, from)
	table, err := from.table.Commit(ctx, edit)
	if err == nil || errors.Is(err, catalog.ErrUnknownOutcome) {
		b.created = nil
	}
	if err != nil {
		return nil, err
	}
	for _, d := range b.dropped {
		for _, f := range d.loose {
			b.obsolete = append(b.obsolete, f.location)
		}
	}
	b.delete(ctx, b.obsolete)
	v, err := b.owner.versionOf(ctx, table)
	if err == nil && v.same(next) {
		v.headText.Store(new(string(text)))
	}
	return v, err
}

// startingPoint returns the version to commit on. A table that was not there
// when the batch began must be as the batch would have created it.
func (b *batch) startingPoint(ctx context.Context) (*version, error) {
	if _, err := b.table(ctx); err != nil || b.made == nil {
		return b.base, err
	}
	if t := b.made.table; !isMade(t) || t.Current() != nil || t.LastColumnID != loadedAtID || t.LastPartitionID > catalog.NoPartitionID ||
		!slices.Equal(datafile.Fields(b.made.shape.Columns), datafile.Fields(b.base.shape.Columns)) {
		return nil, catalog.ErrConflict
	}
	return b.made, nil
}

// parkAll stores the rows that are not the table's own, and notes them in the head.
func (b *batch) parkAll(ctx context.Context, from *version) (err error) {
	for _, name := range slices.Sorted(maps.Keys(b.stages)) {
		if b.head.Stages[name].Rows, err = b.stages[name].park(ctx); err != nil {
			return err
		}
	}
	j := b.journal
	if j.Rejects, err = b.rejects.park(ctx); err != nil {
		return err
	}
	if j.Superseded, err = b.superseded.park(ctx); err != nil {
		return err
	}
	if j.Generation, b.head.Journal = from.table.LastSequenceNumber+1, nil; len(j.Rejects.Files)+len(j.Superseded.Files)+len(j.Drops)+len(j.Moves) > 0 {
		b.head.Journal = &j
	}
	return nil
}

func (b *batch) storeLedger(ctx context.Context, from *version, head string) ([]kv.Ref, error) {
	if err := b.records.Put(ctx, kv.Record{Key: headKey, Status: present, Value: head}); err != nil {
		return nil, err
	}
	id := newSegmentID(from.table)
	file, refs, err := b.records.Seal(ctx, id, b.head.wants)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	if err := from.segments.add(ctx, id, file, from); err != nil {
		return nil, err
	}
	return refs, fault.At("iceberg.ledger")
}
