package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"example.com/sluice/internal/dest/iceberg/catalog"
)

const (
	// FanIn is how many things of about one size are merged into one.
	FanIn = 8
	// fullManifest is the number of files from which a manifest is left as it is.
	fullManifest = 512
)

// Tier groups sizes that are within a factor of [FanIn]. Merging only within a
// tier rewrites each thing a few times, however many there come to be.
func Tier(size int64) int { return max(bits.Len64(uint64(size))-1, 0) / 3 }

// A tally counts data files.
type tally struct{ files, rows, bytes int64 }

func (t *tally) add(f iceberg.DataFile) {
	t.files, t.rows, t.bytes = t.files+1, t.rows+f.Count(), t.bytes+f.FileSizeBytes()
}

// writeManifests stores the manifests of a plan's snapshot, and their list.
func (t *Table) writeManifests(ctx context.Context, p *plan, edit Edit) (removed tally, err error) {
	before, err := t.manifests(ctx, t.Current())
	if err != nil {
		return removed, err
	}
	merge := mergeable(before, p.Spec.ID())
	var kept, opened []iceberg.ManifestFile
	for _, m := range before {
		switch {
		case !m.HasAddedFiles() && !m.HasExistingFiles(): // it only recorded what its own snapshot removed
		case merge[m.FilePath()] || len(edit.Remove) > 0 && m.ManifestContent() == iceberg.ManifestContentData:
			opened = append(opened, m)
		default:
			kept = append(kept, m)
		}
	}

	var fresh []iceberg.ManifestFile
	write := func(spec iceberg.PartitionSpec, entries []iceberg.ManifestEntry) error {
		for some := range slices.Chunk(entries, FanIn*fullManifest) {
			m, err := t.writeManifest(ctx, p, spec, some, edit.Remove)
			if err != nil {
				return err
			}
			fresh = append(fresh, m)
		}
		return nil
	}
	var added, merged []iceberg.ManifestEntry
	for _, f := range edit.Add {
		added = append(added, iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &p.Snapshot.ID, nil, nil, f))
	}
	if err := write(p.Spec, added); err != nil {
		return removed, err
	}
	err = t.each(ctx, opened, func(m iceberg.ManifestFile, entries []iceberg.ManifestEntry) error {
		untouched := removed.files
		for _, e := range entries {
			if edit.Remove[e.DataFile().FilePath()] {
				removed.add(e.DataFile())
			}
		}
		if merge[m.FilePath()] {
			merged = append(merged, entries...)
			return nil
		} else if removed.files == untouched {
			kept = append(kept, m)
			return nil
		}
		spec, _ := t.Spec(int(m.PartitionSpecID()))
		return write(spec, entries)
	})
	if err == nil {
		err = write(p.Spec, merged)
	}
	if err != nil {
		return removed, err
	}
	if removed.files < int64(len(edit.Remove)) {
		return removed, catalog.ErrConflict
	}
	slices.SortStableFunc(kept, func(a, b iceberg.ManifestFile) int { return int(b.SequenceNum() - a.SequenceNum()) })
	return removed, t.writeList(ctx, p, append(fresh, kept...))
}

// mergeable picks the small manifests of a spec that have enough others of their size.
func mergeable(manifests []iceberg.ManifestFile, specID int) map[string]bool {
	tiers := map[int][]string{}
	for _, m := range manifests {
		if n := liveCount(m); m.ManifestContent() == iceberg.ManifestContentData && int(m.PartitionSpecID()) == specID && 0 < n && n < fullManifest {
			tiers[Tier(n)] = append(tiers[Tier(n)], m.FilePath())
		}
	}
	picked := map[string]bool{}
	for _, paths := range tiers {
		for i := 0; len(paths) >= FanIn && i < min(len(paths), FanIn*FanIn); i++ {
			picked[paths[i]] = true
		}
	}
	return picked
}

func (t *Table) writeManifest(ctx context.Context, p *plan, spec iceberg.PartitionSpec, entries []iceberg.ManifestEntry, remove map[string]bool) (iceberg.ManifestFile, error) {
	var content bytes.Buffer
	w, err := iceberg.NewManifestWriter(catalog.FormatVersion, &content, withAvroNames(spec), p.Schema, p.Snapshot.ID)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch e := entries[i]; {
		case e.SnapshotID() == p.Snapshot.ID:
			err = w.Add(e)
		case remove[e.DataFile().FilePath()]:
			err = w.Delete(e)
		default:
			err = w.Existing(e)
		}
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("write a manifest of %s: %w", t.Name, err)
	}
	location := fmt.Sprintf("%s/%s-m0.avro", t.MetadataFolder(), uuid.NewString())
	p.written = append(p.written, location)
	if err := t.Storage.Write(ctx, location, content.Bytes()); err != nil {
		return nil, err
	}
	return w.ToManifestFile(location, int64(content.Len()))
}

// withAvroNames spells a spec's fields as Avro allows. Readers go by their IDs.
func withAvroNames(spec iceberg.PartitionSpec) iceberg.PartitionSpec {
	var fields []iceberg.PartitionField
	for _, f := range spec.Fields() {
		var name strings.Builder
		for i, r := range f.Name {
			switch digit := '0' <= r && r <= '9'; {
			case r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || digit && i > 0:
				name.WriteRune(r)
			case digit:
				name.WriteString("_" + string(r))
			default:
				fmt.Fprintf(&name, "_x%X", r)
			}
		}
		fields = append(fields, iceberg.PartitionField{SourceIDs: f.SourceIDs, FieldID: f.FieldID, Name: name.String(), Transform: f.Transform})
	}
	return iceberg.NewPartitionSpecID(spec.ID(), fields...)
}

func (t *Table) writeList(ctx context.Context, p *plan, manifests []iceberg.ManifestFile) error {
	s := &p.Snapshot
	var content bytes.Buffer
	err := iceberg.WriteManifestList(catalog.FormatVersion, &content, s.ID, s.ParentID, &s.SequenceNumber, 0, manifests)
	if err == nil { // reading it back gives the new manifests their sequence numbers
		manifests, err = iceberg.ReadManifestList(bytes.NewReader(content.Bytes()))
	}
	if err != nil {
		return fmt.Errorf("write the list of manifests of %s: %w", t.Name, err)
	}
	s.ManifestList = fmt.Sprintf("%s/snap-%d-1-%s.avro", t.MetadataFolder(), s.ID, uuid.NewString())
	p.written = append(p.written, s.ManifestList)
	t.cache.keepList(s.ManifestList, manifests)
	return t.Storage.Write(ctx, s.ManifestList, content.Bytes())
}

// summarize gives a snapshot the figures from which engines estimate a table's size.
func summarize(parent *catalog.Snapshot, edit Edit, removed tally) map[string]string {
	var added tally
	for _, f := range edit.Add {
		added.add(f)
	}
	summary := map[string]string{"operation": "overwrite", engineKey: engineName}
	switch {
	case edit.SameRows:
		summary["operation"] = "replace"
	case removed.files == 0:
		summary["operation"] = "append"
	case added.files == 0:
		summary["operation"] = "delete"
	}
	for _, figure := range []struct {
		name, removedName string
		added, removed    int64
	}{
		{"data-files", "deleted-data-files", added.files, removed.files},
		{"records", "deleted-records", added.rows, removed.rows},
		{"files-size", "removed-files-size", added.bytes, removed.bytes},
		{name: "delete-files"}, {name: "position-deletes"}, {name: "equality-deletes"},
	} {
		if figure.added > 0 {
			summary["added-"+figure.name] = strconv.FormatInt(figure.added, 10)
		}
		if figure.removed > 0 {
			summary[figure.removedName] = strconv.FormatInt(figure.removed, 10)
		}
		before := "0"
		if parent != nil {
			before = parent.Summary["total-"+figure.name]
		}
		if total, err := strconv.ParseInt(before, 10, 64); err == nil {
			summary["total-"+figure.name] = strconv.FormatInt(total+figure.added-figure.removed, 10)
		}
	}
	return summary
}
