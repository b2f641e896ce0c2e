package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/klauspost/compress/gzip"
)

const (
	// FormatVersion is the one version of the Iceberg format that sluice writes.
	FormatVersion = 2
	// Main is the branch that readers see.
	Main = "main"
	// NoPartitionID is the last partition field ID of a table that has had none.
	NoPartitionID = 999
)

// ErrFormat means that a table has another version of the format than [FormatVersion].
var ErrFormat = errors.New("sluice does not write its version of the Iceberg format")

// Metadata is one version of a table. Nothing changes it once it has been read.
type Metadata struct {
	FormatVersion      int    `json:"format-version"`
	UUID               string `json:"table-uuid"`
	Location           string `json:"location"`
	LastSequenceNumber int64  `json:"last-sequence-number"`
	LastUpdated        int64  `json:"last-updated-ms"`

	LastColumnID    int                     `json:"last-column-id"`
	Schemas         []*iceberg.Schema       `json:"schemas"`
	CurrentSchemaID int                     `json:"current-schema-id"`
	LastPartitionID int                     `json:"last-partition-id"`
	Specs           []iceberg.PartitionSpec `json:"partition-specs"`
	DefaultSpecID   int                     `json:"default-spec-id"`

	Properties        map[string]string `json:"properties"`
	CurrentSnapshotID *int64            `json:"current-snapshot-id,omitempty"`
	Snapshots         []Snapshot        `json:"snapshots"`
	Refs              map[string]Ref    `json:"refs"`
	SnapshotLog       []snapshotLogItem `json:"snapshot-log"`
	// Earlier has the files of the versions before this one, oldest first.
	Earlier []EarlierVersion `json:"metadata-log"`

	// file is where an SQL catalog keeps this version, and text is its content.
	file string
	text []byte
}

// A Snapshot is the table's data files after one commit.
type Snapshot struct {
	ID             int64             `json:"snapshot-id"`
	ParentID       *int64            `json:"parent-snapshot-id,omitempty"`
	SequenceNumber int64             `json:"sequence-number"`
	Timestamp      int64             `json:"timestamp-ms"`
	ManifestList   string            `json:"manifest-list"`
	Summary        map[string]string `json:"summary,omitempty"`
	SchemaID       *int              `json:"schema-id,omitempty"`
}

// A Ref is a branch or a tag.
type Ref struct {
	SnapshotID     int64  `json:"snapshot-id"`
	Type           string `json:"type"`
	MinSnapshots   *int64 `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAge *int64 `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAge      *int64 `json:"max-ref-age-ms,omitempty"`
}

type snapshotLogItem struct {
	SnapshotID int64 `json:"snapshot-id"`
	Timestamp  int64 `json:"timestamp-ms"`
}

// An EarlierVersion names a file of metadata, which may since have been deleted.
type EarlierVersion struct {
	File      string `json:"metadata-file"`
	Timestamp int64  `json:"timestamp-ms"`
}

func parseMetadata(text []byte) (*Metadata, error) {
	m := &Metadata{text: text}
	// Another version may fail to parse, which is not what the user needs to hear.
	var head struct {
		Version int `json:"format-version"`
	}
	err := json.Unmarshal(text, m)
	if head.Version = m.FormatVersion; err != nil {
		_ = json.Unmarshal(text, &head)
	}
	switch {
	case head.Version == 1:
		return nil, fmt.Errorf("%w: it has version 1; set its property format-version to %d", ErrFormat, FormatVersion)
	case head.Version > FormatVersion:
		return nil, fmt.Errorf("%w: it has version %d; load a table of version %d", ErrFormat, head.Version, FormatVersion)
	case err != nil:
		return nil, fmt.Errorf("its metadata is damaged: %w", err)
	}
	if id := m.CurrentSnapshotID; id != nil && *id == -1 {
		m.CurrentSnapshotID = nil
	}
	_, hasSpec := m.Spec(m.DefaultSpecID)
	if m.UUID == "" || slices.Contains(m.Schemas, nil) || m.Schema(m.CurrentSchemaID) == nil || !hasSpec || m.CurrentSnapshotID != nil && m.Current() == nil {
		return nil, errors.New("its metadata is damaged: it lacks its UUID, or its current schema, partitioning or snapshot")
	}
	return m, nil
}

// ReadMetadata reads one version of a table from its file.
func (s *Storage) ReadMetadata(ctx context.Context, file string) (*Metadata, error) {
	text, err := s.Read(ctx, file)
	if err == nil && bytes.HasPrefix(text, []byte("\x1f\x8b")) {
		var packed io.Reader
		if packed, err = gzip.NewReader(bytes.NewReader(text)); err == nil {
			text, err = io.ReadAll(packed)
		}
	}
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(text)
	if err == nil {
		m.file = file
	}
	return m, err
}

// Schema returns the schema that has an ID, or nil.
func (m *Metadata) Schema(id int) *iceberg.Schema {
	if i := slices.IndexFunc(m.Schemas, func(s *iceberg.Schema) bool { return s.ID == id }); i >= 0 {
		return m.Schemas[i]
	}
	return nil
}

// Spec returns the partitioning that has an ID.
func (m *Metadata) Spec(id int) (iceberg.PartitionSpec, bool) {
	for _, spec := range m.Specs {
		if spec.ID() == id {
			return spec, true
		}
	}
	return iceberg.PartitionSpec{}, false
}

// Snapshot returns the snapshot that has an ID, or nil.
func (m *Metadata) Snapshot(id *int64) *Snapshot {
	for i := len(m.Snapshots) - 1; i >= 0 && id != nil; i-- {
		if m.Snapshots[i].ID == *id {
			return &m.Snapshots[i]
		}
	}
	return nil
}

// Current returns the snapshot that readers see, or nil.
func (m *Metadata) Current() *Snapshot { return m.Snapshot(m.CurrentSnapshotID) }

// Number returns a property that is a whole number, or else fallback.
func (m *Metadata) Number(property string, fallback int64) int64 {
	if n, err := strconv.ParseInt(m.Properties[property], 10, 64); err == nil {
		return n
	}
	return fallback
}

// MetadataFolder returns the location of the table's manifests and metadata files.
func (m *Metadata) MetadataFolder() string { return m.folder("write.metadata.path", "metadata") }

// DataFolder returns the location of the table's data files.
func (m *Metadata) DataFolder() string { return m.folder("write.data.path", "data") }

func (m *Metadata) folder(property, usual string) string {
	if chosen := m.Properties[property]; chosen != "" {
		return strings.TrimSuffix(chosen, "/")
	}
	return strings.TrimSuffix(m.Location, "/") + "/" + usual
}
