package iceberg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/kv"
	"example.com/sluice/internal/dest/iceberg/snapshot"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/store"
)

// The segments of a ledger are the data files of a table of their own. Engines
// delete any other file as an orphan, and vended credentials reach nowhere else.
// Each segment is a partition, so that compaction has nothing to merge.

const (
	// ledgerInfix joins a table's name and the start of its UUID, which keeps a
	// renamed table's ledger from the next table of its name.
	ledgerInfix = "_sluice_"
	uuidDigits  = 8
	// segmentField is the ID of the partition field.
	segmentField = catalog.NoPartitionID + 1
)

func ledgerName(of *snapshot.Table) string {
	return of.Name.String() + ledgerInfix + of.UUID[:min(uuidDigits, len(of.UUID))]
}

// newSegmentID begins with the sequence number that the next commit has at least.
func newSegmentID(of *snapshot.Table) string {
	return fmt.Sprintf("%d-%s", of.LastSequenceNumber+1, strings.ToLower(rand.Text()[:12]))
}

func generationOf(segmentID string) int64 {
	number, _, _ := strings.Cut(segmentID, "-")
	generation, _ := strconv.ParseInt(number, 10, 64)
	return generation
}

// A segmentStore is the table that holds one ledger. It is safe for concurrent use.
type segmentStore struct {
	*kv.Cache
	catalog catalog.Catalog
	name    catalog.Name

	mu    sync.Mutex
	table *snapshot.Table
}

func newSegmentStore(c catalog.Catalog, name catalog.Name) *segmentStore {
	s := &segmentStore{catalog: c, name: name}
	s.Cache = kv.NewCache(s.find)
	return s
}

// load returns the table as it is now, unless any version will do.
func (s *segmentStore) load(ctx context.Context, current bool) (_ *snapshot.Table, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.table
	if table == nil {
		table, err = snapshot.Load(ctx, s.catalog, s.name)
	} else if current {
		table, err = table.Reload(ctx)
	}
	if err == nil {
		s.table = table
	}
	return table, err
}

func segmentLocation(t *snapshot.Table, id string) string {
	return t.DataFolder() + "/" + datafile.NamePrefix + id + ".parquet"
}

// find is a [kv.Opener].
func (s *segmentStore) find(ctx context.Context, id string) (files []datafile.Source, original bool, err error) {
	t, err := s.load(ctx, false)
	if err == nil {
		var file *catalog.File
		if file, err = t.Storage.Open(ctx, segmentLocation(t, id)); !errors.Is(err, store.ErrNotFound) {
			return []datafile.Source{file}, true, err
		}
		t, err = s.load(ctx, true)
	}
	if err == nil {
		err = t.Files(ctx, iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
			if in, known := e.DataFile().Partition()[segmentField].(string); known && in != id {
				return nil
			}
			file, err := t.Storage.Open(ctx, e.DataFile().FilePath())
			files = append(files, file)
			return err
		})
	}
	if errors.Is(err, catalog.ErrNoTable) || err == nil && len(files) == 0 {
		err = fmt.Errorf("the ledger, which says what has been loaded, is missing from the table %s; restore that table, or load a new one", s.name)
	}
	return files, false, err
}

// add stores a segment, and removes those that the ledger's table will never need again.
func (s *segmentStore) add(ctx context.Context, id string, file *parquetfile.Writer, of *version) error {
	t, err := s.load(ctx, true)
	if errors.Is(err, catalog.ErrNoTable) {
		t, err = snapshot.Create(ctx, s.catalog, s.name, datafile.SchemaOf(0, nil, kv.Columns()), map[string]string{
			"comment":             "The ledger of the files that sluice has loaded into " + of.table.Name.String() + ". Drop it only with that table.",
			snapshot.MaxSnapshots: "16", deleteMetadataKey: "true", keepMetadataKey: "4",
		})
	}
	if err != nil {
		return err
	}
	location := segmentLocation(t, id)
	if err := t.Storage.Put(ctx, location, file.Content()); err != nil {
		return err
	}
	layout := datafile.Layout{Columns: kv.Columns(), Spec: iceberg.NewPartitionSpecID(1,
		iceberg.PartitionField{SourceIDs: []int{1}, FieldID: segmentField, Name: "segment", Transform: iceberg.IdentityTransform{}})}
	described, err := datafile.Describe(file, layout, location, map[int]any{segmentField: id})
	for attempt := 1; err == nil; attempt++ {
		edit := snapshot.Edit{Layout: layout, Add: []iceberg.DataFile{described}, Holds: func(*snapshot.Table) (bool, error) { return true, nil }}
		if attempt == 1 { // after a conflict, the other writer has seen to it
			if edit.Remove, err = unneeded(ctx, t, of); err != nil {
				return err
			}
		}
		if _, err = t.Commit(ctx, edit); !errors.Is(err, catalog.ErrConflict) || errors.Is(err, catalog.ErrUnknownOutcome) || attempt == maxConflicts {
			break
		}
		t, err = s.load(ctx, true)
	}
	return err
}

// unneeded returns the files of the segments that no snapshot points at, and
// that no writer can still commit, since the ledger has moved on from its base.
func unneeded(ctx context.Context, segments *snapshot.Table, of *version) (map[string]bool, error) {
	if of.Segments == nil {
		return nil, nil
	}
	pointers := []pointer{of.pointer, of.latest}
	for _, s := range of.table.Snapshots {
		p, err := parsePointer(s.Summary[ledgerKey])
		if err != nil {
			return nil, err
		}
		pointers = append(pointers, p)
	}
	needed, files := map[string]bool{}, map[string]bool{}
	for _, p := range pointers {
		for _, ref := range p.Segments {
			needed[ref.ID] = true
		}
	}
	err := segments.Files(ctx, iceberg.ManifestContentData, func(e iceberg.ManifestEntry) error {
		if id, known := e.DataFile().Partition()[segmentField].(string); known && !needed[id] && generationOf(id) <= generationOf(of.Segments[0].ID) {
			files[e.DataFile().FilePath()] = true
		}
		return nil
	})
	return files, err
}
