package iceberg

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/snapshot"
)

const (
	// tinyFile is the size below which files count as alike.
	tinyFile = 16 << 10
	// idleAfter is how long a partition goes without rows before all its small files are merged.
	idleAfter = time.Hour
	// One compaction rewrites files until it has about this many, or this many times the file size.
	maxCompacted, compactedSizes = 512, 2
)

// compact merges small files after a commit. The rows are safe either way, so it only reports a failure.
func (t *Table) compact(ctx context.Context, v *version) {
	table, err := compact(ctx, v.table, v.shape, t.fileSize, func(edit *snapshot.Edit) { v.attach(ctx, edit, v) })
	var next *version
	if table != nil {
		next, err = t.versionOf(ctx, table)
	}
	if next != nil {
		if next.same(v.pointer) {
			next.headText.Store(v.headText.Load())
		}
		t.remember(next)
	} else if err != nil && ctx.Err() == nil && !errors.Is(err, catalog.ErrConflict) && !isRefusal(err) {
		t.note("its small data files could not be merged: %v", err)
	}
}

// compact returns nil if there is nothing to merge. Prepare completes the edit.
func compact(ctx context.Context, table *snapshot.Table, s shape, fileSize int64, prepare func(*snapshot.Edit)) (*snapshot.Table, error) {
	recent, err := table.RecentFiles(ctx)
	picked := smallFiles(recent, s, fileSize)
	if err != nil || len(picked) == 0 {
		return nil, err
	}
	if s, err = shapeOf(table); err != nil {
		return nil, err
	}
	d := newDraft(&workspace{home: func(context.Context) (*snapshot.Table, error) { return table, nil }, fileSize: fileSize}, table, s)
	defer d.discard()
	remove := map[string]bool{}
	for i := 0; i < len(picked) && err == nil; i++ {
		f := d.committedFile(picked[i])
		f.misplaced, remove[f.location] = true, true
		_, err = d.rewrite(ctx, f)
	}
	var edit snapshot.Edit
	if err == nil {
		edit, err = d.finish(ctx)
	}
	var next *snapshot.Table
	if edit.Remove, edit.SameRows = remove, true; err == nil {
		prepare(&edit)
		next, err = table.Commit(ctx, edit)
	}
	if d.discard(); err != nil && !errors.Is(err, catalog.ErrUnknownOutcome) {
		table.DeleteFiles(ctx, d.created)
	}
	return next, err
}

// smallFiles picks sluice's own files that have enough others of about their
// size in their partition, or any other once the partition is idle.
func smallFiles(files []iceberg.ManifestEntry, s shape, fileSize int64) (picked []iceberg.ManifestEntry) {
	partitions, newest := map[string][]iceberg.ManifestEntry{}, map[string]int64{}
	for _, e := range slices.Backward(files) {
		f := e.DataFile()
		name := datafile.PartitionName(f.Partition())
		if newest[name] = max(newest[name], s.newestIn(f)); f.FileSizeBytes() < fileSize/4 && strings.HasPrefix(path.Base(f.FilePath()), datafile.NamePrefix) {
			partitions[name] = append(partitions[name], e)
		}
	}
	var bytes int64
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		idle := newest[name] != 0 && time.Since(time.UnixMicro(newest[name])) > idleAfter
		tiers, least := map[int][]iceberg.ManifestEntry{0: partitions[name]}, 2
		if !idle {
			tiers, least = map[int][]iceberg.ManifestEntry{}, snapshot.FanIn
			for _, e := range partitions[name] {
				tier := snapshot.Tier(e.DataFile().FileSizeBytes() / tinyFile)
				tiers[tier] = append(tiers[tier], e)
			}
		}
		for _, tier := range slices.Sorted(maps.Keys(tiers)) {
			for i, e := range tiers[tier] {
				// A file is never picked alone, which would gain nothing.
				if len(tiers[tier]) < least || i != 1 && (len(picked) >= maxCompacted || bytes >= compactedSizes*fileSize) {
					break
				}
				picked, bytes = append(picked, e), bytes+e.DataFile().FileSizeBytes()
			}
		}
	}
	return picked
}
