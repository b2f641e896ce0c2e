package catalog

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
)

// A Change is one commit. Each adds a snapshot, because the current snapshot is
// what a catalog can be asked to compare.
type Change struct {
	Base *Metadata
	// Schema and Spec become current, and are added if Base lacks their IDs.
	Schema *iceberg.Schema
	Spec   iceberg.PartitionSpec
	// Snapshot becomes the head of the main branch.
	Snapshot   Snapshot
	Properties map[string]string
	// Expire has the IDs of snapshots to remove.
	Expire []int64
}

// Fits reports whether the change can be made to this version of the table.
func (c Change) Fits(m *Metadata) bool {
	return m.sameRows(c.Base) && m.LastSequenceNumber < c.Snapshot.SequenceNumber
}

func (m *Metadata) sameRows(other *Metadata) bool {
	a, b := m.CurrentSnapshotID, other.CurrentSnapshotID
	return m.SameLayout(other) && (a == nil) == (b == nil) && (a == nil || *a == *b)
}

// Same reports whether two readings of a table's metadata found one version.
func (m *Metadata) Same(other *Metadata) bool {
	return m == other || m.sameRows(other) && m.LastUpdated == other.LastUpdated && m.LastSequenceNumber == other.LastSequenceNumber &&
		len(m.Snapshots) == len(other.Snapshots) && maps.Equal(m.Properties, other.Properties)
}

// SameLayout reports whether two versions are of one table, with the same columns and partitioning.
func (m *Metadata) SameLayout(other *Metadata) bool {
	return m.UUID == other.UUID && m.CurrentSchemaID == other.CurrentSchemaID && m.LastColumnID == other.LastColumnID &&
		m.DefaultSpecID == other.DefaultSpecID && m.LastPartitionID == other.LastPartitionID
}

// mainRef keeps the branch's rules of retention.
func (c Change) mainRef() Ref {
	ref := c.Base.Refs[Main]
	ref.SnapshotID, ref.Type = c.Snapshot.ID, "branch"
	return ref
}

// apply returns the version that follows m, as a REST catalog would make it.
func (c Change) apply(m *Metadata) *Metadata {
	next := *m
	if m.Schema(c.Schema.ID) == nil {
		next.Schemas = append(slices.Clip(m.Schemas), c.Schema)
	}
	if _, known := m.Spec(c.Spec.ID()); !known {
		next.Specs = append(slices.Clip(m.Specs), c.Spec)
	}
	next.CurrentSchemaID, next.LastColumnID = c.Schema.ID, max(m.LastColumnID, c.Schema.HighestFieldID())
	next.DefaultSpecID, next.LastPartitionID = c.Spec.ID(), max(m.LastPartitionID, c.Spec.LastAssignedFieldID())
	next.Properties, next.Refs = merged(m.Properties, c.Properties), merged(m.Refs, map[string]Ref{Main: c.mainRef()})

	// A tag may have been put on one since the change was planned.
	expired := map[int64]bool{}
	for _, id := range c.Expire {
		expired[id] = true
	}
	for _, ref := range next.Refs {
		delete(expired, ref.SnapshotID)
	}
	next.Snapshots = append(slices.DeleteFunc(slices.Clone(m.Snapshots), func(s Snapshot) bool { return expired[s.ID] }), c.Snapshot)
	next.CurrentSnapshotID, next.LastSequenceNumber = &c.Snapshot.ID, c.Snapshot.SequenceNumber
	next.LastUpdated = max(m.LastUpdated, c.Snapshot.Timestamp)

	// The log may have no gaps, so it loses all up to the last expired snapshot.
	start := 0
	for i, item := range m.SnapshotLog {
		if expired[item.SnapshotID] {
			start = i + 1
		}
	}
	next.SnapshotLog = append(slices.Clone(m.SnapshotLog[start:]), snapshotLogItem{c.Snapshot.ID, c.Snapshot.Timestamp})
	next.Earlier = append(slices.Clip(m.Earlier), EarlierVersion{m.file, m.LastUpdated})
	keep := max(next.Number("write.metadata.previous-versions-max", 100), 1)
	next.Earlier = next.Earlier[max(int64(len(next.Earlier))-keep, 0):]
	return &next
}

func merged[V any](base, over map[string]V) map[string]V {
	all := make(map[string]V, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// encode keeps the fields of the earlier text that [Metadata] does not know.
func (m *Metadata) encode() ([]byte, error) {
	fields := map[string]json.RawMessage{}
	known, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	for _, text := range [][]byte{m.text, known} {
		if err := json.Unmarshal(text, &fields); err != nil {
			return nil, err
		}
	}
	return json.Marshal(fields)
}

// A clause is a requirement or an update of the REST protocol, each of which has its own fields.
type clause map[string]any

func (c Change) requirements() []clause {
	return []clause{
		{"type": "assert-table-uuid", "uuid": c.Base.UUID},
		{"type": "assert-ref-snapshot-id", "ref": Main, "snapshot-id": c.Base.CurrentSnapshotID},
		{"type": "assert-current-schema-id", "current-schema-id": c.Base.CurrentSchemaID},
		{"type": "assert-last-assigned-field-id", "last-assigned-field-id": c.Base.LastColumnID},
		{"type": "assert-default-spec-id", "default-spec-id": c.Base.DefaultSpecID},
		{"type": "assert-last-assigned-partition-id", "last-assigned-partition-id": c.Base.LastPartitionID},
	}
}

func (c Change) updates() (updates []clause) {
	if c.Base.Schema(c.Schema.ID) == nil {
		updates = append(updates, clause{"action": "add-schema", "schema": c.Schema, "last-column-id": max(c.Base.LastColumnID, c.Schema.HighestFieldID())})
	}
	if c.Schema.ID != c.Base.CurrentSchemaID {
		updates = append(updates, clause{"action": "set-current-schema", "schema-id": c.Schema.ID})
	}
	if _, known := c.Base.Spec(c.Spec.ID()); !known {
		updates = append(updates, clause{"action": "add-spec", "spec": c.Spec})
	}
	if c.Spec.ID() != c.Base.DefaultSpecID {
		updates = append(updates, clause{"action": "set-default-spec", "spec-id": c.Spec.ID()})
	}
	ref := c.mainRef()
	setRef := clause{"action": "set-snapshot-ref", "ref-name": Main, "type": ref.Type, "snapshot-id": ref.SnapshotID}
	for name, limit := range map[string]*int64{"min-snapshots-to-keep": ref.MinSnapshots, "max-snapshot-age-ms": ref.MaxSnapshotAge, "max-ref-age-ms": ref.MaxRefAge} {
		if limit != nil {
			setRef[name] = *limit
		}
	}
	updates = append(updates, clause{"action": "add-snapshot", "snapshot": c.Snapshot}, setRef)
	if len(c.Properties) > 0 {
		updates = append(updates, clause{"action": "set-properties", "updates": c.Properties})
	}
	for _, id := range c.Expire { // older servers take only one in each update
		updates = append(updates, clause{"action": "remove-snapshots", "snapshot-ids": []int64{id}})
	}
	return updates
}
