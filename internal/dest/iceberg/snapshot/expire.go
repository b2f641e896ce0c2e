package snapshot

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
)

const (
	// MaxSnapshots is the property that has sluice expire a table's snapshots, and
	// says how many to keep at most. Iceberg's own two properties apply as well.
	MaxSnapshots = "sluice.max-snapshots"

	defaultMaxAge = 5 * 24 * time.Hour
	// A commit expires snapshots once there are this many to go, and never very many.
	minExpired, maxExpired = 8, 64

	engineKey, engineName = "engine-name", "sluice"
)

// line returns the current snapshot's ancestors that the table still has, oldest first, and itself.
func (t *Table) line() (line []*catalog.Snapshot) {
	for s := t.Current(); s != nil && len(line) < len(t.Snapshots); s = t.Snapshot(s.ParentID) {
		line = append(line, s)
	}
	slices.Reverse(line)
	return line
}

// expired returns the IDs of the oldest snapshots, which the next commit removes.
// A table with tags or other branches is left to an engine that knows their rules.
func (t *Table) expired() (ids []int64) {
	limit := t.Number(MaxSnapshots, 0)
	if main := t.Refs[catalog.Main]; limit <= 0 || t.Properties["gc.enabled"] == "false" || len(t.Refs) > 1 || main.MinSnapshots != nil || main.MaxSnapshotAge != nil {
		return nil
	}
	line, keep := t.line(), max(t.Number("history.expire.min-snapshots-to-keep", 1), 1)
	cutoff := time.Now().UnixMilli() - t.Number("history.expire.max-snapshot-age-ms", defaultMaxAge.Milliseconds())
	count := 0
	for left := int64(len(line)); left > keep && count < maxExpired && (left >= limit || line[count].Timestamp < cutoff); left-- {
		count++
	}
	if count < minExpired {
		return nil
	}
	for _, s := range t.Snapshots { // also those that a rollback has left beside the line
		if s.SequenceNumber < line[count].SequenceNumber {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// unreachable returns the files that only expired snapshots needed. It is sure of
// them only where all that remain are in one line, and otherwise returns none.
func (t *Table) unreachable(ctx context.Context, later *Table, expired []int64) (locations []string) {
	if len(expired) == 0 || len(later.line()) != len(later.Snapshots) {
		return nil
	}
	var before []iceberg.ManifestFile
	var listBefore string
	for _, s := range t.line() {
		manifests, err := t.manifests(ctx, s)
		if err != nil {
			break
		}
		if listBefore != "" {
			locations = append(append(locations, listBefore), t.droppedBy(ctx, s, before, manifests)...)
		}
		if later.Snapshot(&s.ID) != nil {
			break
		}
		before, listBefore = manifests, s.ManifestList
	}
	return t.unused(ctx, later, locations)
}

// droppedBy returns the manifests and data files of sluice's that a snapshot's parent had, and it lacks.
func (t *Table) droppedBy(ctx context.Context, s *catalog.Snapshot, before, after []iceberg.ManifestFile) (locations []string) {
	kept := map[string]bool{}
	for _, m := range after {
		if kept[m.FilePath()] = true; m.SnapshotID() != s.ID || m.DeletedDataFiles() == 0 || s.Summary[engineKey] != engineName {
			continue
		}
		entries, _ := t.entries(ctx, m) // without them, the files stay
		for _, e := range entries {
			if location := e.DataFile().FilePath(); isDeleted(e) && strings.HasPrefix(path.Base(location), datafile.NamePrefix) {
				locations = append(locations, location)
			}
		}
	}
	for _, m := range before {
		if !kept[m.FilePath()] {
			locations = append(locations, m.FilePath())
		}
	}
	return locations
}

// unused leaves out the files that the table has now, since another engine may have put some back.
func (t *Table) unused(ctx context.Context, later *Table, locations []string) []string {
	if !slices.ContainsFunc(later.Snapshots, func(s catalog.Snapshot) bool { return s.Summary[engineKey] != engineName }) {
		return locations
	}
	manifests, err := later.manifests(ctx, later.Current())
	if err == nil {
		err = later.each(ctx, manifests, func(m iceberg.ManifestFile, entries []iceberg.ManifestEntry) error {
			used := map[string]bool{m.FilePath(): true}
			for _, e := range entries {
				used[e.DataFile().FilePath()] = true
			}
			locations = slices.DeleteFunc(locations, func(location string) bool { return used[location] })
			return nil
		})
	}
	if err != nil {
		return nil
	}
	return locations
}
