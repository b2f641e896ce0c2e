// Package iceberg loads rows into Apache Iceberg tables.
//
// A commit stores its data files, then a segment of the table's ledger, and then
// one snapshot that has those files and points at that ledger. Only the last step
// makes anything count, and the catalog allows it only on the snapshot that the
// commit was planned on. So a file's rows and its entry appear together, once.
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

const (
	defaultFileSize = 128 << 20
	// commitEvery is how long rows are gathered before they are committed.
	commitEvery = time.Minute
	// maxConflicts is how often a step that can be planned anew is tried.
	maxConflicts = 20
	// A lookup of this many files is part of a long listing, for which the
	// catalog is asked no more often than refreshEvery.
	longLookup, refreshEvery = 256, time.Second

	deleteMetadataKey = "write.metadata.delete-after-commit.enabled"
	keepMetadataKey   = "write.metadata.previous-versions-max"
)

// A Config says which table to open.
type Config struct {
	URL         string
	Credentials map[string]string
	Table       string
	Options     load.Options
	ReadOnly    bool
	// Note, if set, hears what the user should read.
	Note func(string)
}

// A Table is a [load.Table] that is [load.Buffered].
type Table struct {
	config  Config
	catalog catalog.Catalog
	name    catalog.Name

	partitionBy []load.Partition
	fileSize    int64

	// gate guards batch and endTurn, and gathering says without it whether there is a batch.
	gate      wait.Gate
	batch     *batch
	endTurn   func()
	gathering atomic.Bool

	// refreshing guards the rest.
	refreshing wait.Gate
	latest     *version
	checked    time.Time

	mu      sync.Mutex
	ledgers map[string]*segmentStore
}

var (
	_ load.Table    = (*Table)(nil)
	_ load.Buffered = (*Table)(nil)
)

// Open opens a table, which need not exist.
func Open(ctx context.Context, config Config) (*Table, error) {
	address, err := catalog.Parse(config.URL, config.Credentials)
	if err != nil {
		return nil, invalid.Under("destination.url", err)
	}
	t := &Table{config: config, gate: wait.NewGate(), refreshing: wait.NewGate(), ledgers: map[string]*segmentStore{}}
	if t.name, err = address.Name(config.Table); err != nil {
		return nil, err
	}
	if t.partitionBy, err = config.Options.Partitions(); err != nil {
		return nil, err
	}
	if t.fileSize, err = config.Options.FileBytes(); err != nil {
		return nil, err
	}
	t.fileSize = cmp.Or(t.fileSize, defaultFileSize)
	if t.catalog, err = catalog.Open(ctx, address, config.ReadOnly); err != nil {
		return nil, err
	}
	if err := t.start(ctx); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *Table) start(ctx context.Context) error {
	v, err := t.refresh(ctx, 0)
	if lower, _ := catalog.ParseName(strings.ToLower(t.name.String())); err == nil && v.table == nil && lower.String() != t.name.String() {
		if _, err := t.catalog.Load(ctx, lower); !errors.Is(err, catalog.ErrNoTable) {
			t.name = lower
		}
		v, err = t.refresh(ctx, 0)
	}
	if err == nil {
		err = t.checkPartitioning(v)
	}
	if err != nil || t.config.ReadOnly {
		return err
	}
	h, err := v.head(ctx)
	if err != nil {
		return err
	}
	return t.applyJournal(ctx, v, h.Journal) // which a killed run may have left
}

// Traits implements [load.Table].
func (t *Table) Traits() load.Traits {
	return load.Traits{
		Name:  t.name.Table,
		Holds: func(c load.Column, of column.Type) bool { return c.Type == datafile.Stored(of) },
		// Spark or Trino cannot read a table with one of Iceberg's own names.
		ColumnName: func(name string) string {
			if slices.Contains([]string{"_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number"}, name) {
				return name + "_"
			}
			return name
		},
	}
}

// Lookup implements [load.Table]. It tells only of what has been committed.
func (t *Table) Lookup(ctx context.Context, ids []string) ([]ledger.Status, error) {
	var maxAge time.Duration
	if len(ids) >= longLookup {
		maxAge = refreshEvery
	}
	v, err := t.refresh(ctx, maxAge)
	if err != nil {
		return nil, err
	}
	h, err := v.head(ctx)
	if err != nil {
		return nil, err
	}
	return entries{ctx, v.store(), h.Entries}.lookup(ids)
}

// Read implements [load.Table].
func (t *Table) Read(ctx context.Context, work func(load.Reader) error) error {
	if t.gathering.Load() {
		if err := t.gate.Enter(ctx); err != nil {
			return err
		}
		if t.batch != nil {
			defer t.gate.Leave()
			return work(t.batch.tx(ctx))
		}
		t.gate.Leave()
	}
	b, err := t.begin(ctx)
	if err != nil {
		return err
	}
	defer b.discard()
	return work(b.tx(ctx))
}

// Update implements [load.Table].
func (t *Table) Update(ctx context.Context, work func(load.Tx) error) (err error) {
	if t.config.ReadOnly {
		return errors.New("the table was opened only to be read")
	}
	if err := t.gate.Enter(ctx); err != nil {
		return err
	}
	defer t.gate.Leave()
	if t.batch == nil {
		t.endTurn = t.awaitTurn(ctx)
		if t.batch, err = t.begin(ctx); err != nil {
			t.endTurn()
			return err
		}
	}
	if err = work(t.batch.tx(ctx)); err != nil {
		t.batch.takeBack()
	} else {
		t.batch.keep(ctx)
	}
	if t.gathering.Store(t.batch.changed); !t.batch.changed {
		if t.wasOvertaken(ctx, err) {
			err = fmt.Errorf("%w: %w", load.ErrConflict, err)
		}
		t.abandon(ctx)
	}
	return err
}

// wasOvertaken reports whether the batch missed a file that a later commit may
// have deleted, as one run of mode replace does with another's stage.
func (t *Table) wasOvertaken(ctx context.Context, err error) bool {
	if !errors.Is(err, store.ErrNotFound) {
		return false
	}
	now, err := t.refresh(ctx, 0)
	return err == nil && !now.same(t.batch.base.pointer)
}

// abandon drops the batch, if there is one.
func (t *Table) abandon(ctx context.Context) {
	if b := t.batch; b != nil {
		t.batch = nil
		t.gathering.Store(false)
		t.endTurn()
		b.discard()
		b.delete(ctx, b.created)
	}
}

// Full implements [load.Buffered].
func (t *Table) Full() bool {
	_ = t.gate.Enter(context.Background()) // which never ends
	defer t.gate.Leave()
	return t.batch != nil && t.batch.isFull()
}

// Commit implements [load.Buffered].
func (t *Table) Commit(ctx context.Context) error {
	if err := t.gate.Enter(ctx); err != nil {
		return err
	}
	defer t.gate.Leave()
	b := t.batch
	if b == nil {
		return nil
	}
	defer t.abandon(ctx)
	v, err := b.commit(ctx)
	if errors.Is(err, catalog.ErrConflict) || !errors.Is(err, catalog.ErrUnknownOutcome) && t.wasOvertaken(ctx, err) {
		return fmt.Errorf("%w: %s", load.ErrConflict, t.name)
	} else if err != nil {
		return err
	}
	t.remember(v)
	if err := fault.At("iceberg.committed"); err != nil {
		return err
	}
	if err := t.applyJournal(ctx, v, b.head.Journal); err != nil {
		return err
	}
	if b.added {
		t.compact(ctx, v)
	}
	return nil
}

// Close drops what has not been committed.
func (t *Table) Close() error {
	t.abandon(context.Background())
	for _, s := range t.ledgers {
		s.Close()
	}
	return t.catalog.Close()
}

func (t *Table) note(format string, args ...any) {
	if t.config.Note != nil {
		t.config.Note(t.name.Table + ": " + fmt.Sprintf(format, args...))
	}
}

// create makes a table whose snapshots and metadata sluice keeps in bounds.
func (t *Table) create(ctx context.Context, name catalog.Name, columns []datafile.Column, properties map[string]string) (*snapshot.Table, error) {
	properties[snapshot.MaxSnapshots], properties[deleteMetadataKey], properties[keepMetadataKey] = "500", "true", "50"
	properties["write.parquet.compression-codec"] = "zstd"
	return snapshot.Create(ctx, t.catalog, name, datafile.SchemaOf(0, nil, columns), properties)
}
