package parquet

import (
	"encoding/json"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// A state is what the journal keeps of a table, besides its ledger.
type state struct {
	// Loader is what [load.Tx.Save] stored.
	Loader json.RawMessage `json:"loader,omitempty"`
	Exists bool            `json:"exists,omitempty"`
	// Columns are the table's own, without _file and _loaded_at. Those that
	// PartitionBy names are folders, and not in the outputs.
	Columns     []field  `json:"columns,omitempty"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	// Written says that it has had an output.
	Written bool `json:"written,omitempty"`
	// Relocations counts the moves, which free IDs whose outputs keep their names.
	Relocations int `json:"relocations,omitempty"`

	// The rest is unfinished work.

	// Uneven says that some outputs may have earlier columns, and Move that some
	// may have an earlier _file.
	Uneven bool  `json:"uneven,omitempty"`
	Move   *move `json:"move,omitempty"`
	// Pending are the outputs that are being put or removed.
	Pending []pending `json:"pending,omitempty"`
}

type field struct {
	Name string      `json:"name"`
	Type column.Type `json:"type"`
}

type move struct {
	From ledger.Raw `json:"from"`
	To   ledger.Raw `json:"to"`
}

// A pending change is one source file's. It puts an output, removes one, or both.
type pending struct {
	// Put is the new output's path, and Hash that of its bytes.
	Put  string `json:"put,omitempty"`
	Hash string `json:"hash,omitempty"`
	// Remove is the path of an earlier output that the new one does not overwrite.
	Remove string `json:"remove,omitempty"`
	// Entry is stored once that is done.
	Entry *ledger.Stored `json:"entry,omitempty"`
}

func decodeState(stored json.RawMessage) (s state, err error) {
	if len(stored) > 0 {
		err = json.Unmarshal(stored, &s)
	}
	return s, err
}

func (s state) encode() (json.RawMessage, error) {
	if len(s.Loader) == 0 && !s.Exists && !s.unfinished() {
		return nil, nil
	}
	return json.Marshal(s)
}

func (s state) unfinished() bool { return s.Uneven || s.Move != nil || len(s.Pending) > 0 }

func fieldsOf(columns schema.Schema) (fields []field) {
	for _, c := range columns.Columns {
		fields = append(fields, field{c.Name, c.Stored()})
	}
	return fields
}

// originFields end every row.
func originFields() []field {
	return []field{{schema.FileColumn, column.Type{Kind: column.Text}}, {schema.LoadedAtColumn, column.Type{Kind: column.TimestampTZ}}}
}

// outputFields returns the columns that each output has.
func (s state) outputFields() []field {
	stored := slices.DeleteFunc(slices.Clone(s.Columns), func(f field) bool { return slices.Contains(s.PartitionBy, column.Key(f.Name)) })
	return append(stored, originFields()...)
}

func (s state) snapshot() load.Snapshot {
	snapshot := load.Snapshot{State: s.Loader, Exists: s.Exists, Mark: load.NoMark}
	if !s.Exists {
		return snapshot
	}
	for _, f := range slices.Concat(s.Columns, originFields()) {
		snapshot.Columns = append(snapshot.Columns, load.Column{Name: f.Name, Declared: f.Type.String(), Type: f.Type})
	}
	return snapshot
}
