package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// A state is what is remembered of a table. It is stored as JSON, under the
// table's own version of its format.
type state struct {
	// Revision counts the transactions that have loaded or unloaded files.
	Revision int64         `json:"revision"`
	Schema   schema.Schema `json:"schema"`
	// Intent is the schema that the table is being altered to. It is stored only
	// where altering commits, so that the next writer can finish the job.
	Intent *schema.Schema `json:"intent,omitempty"`
	// Survey is the schema that takes the files which a table with
	// [Traits.FinalTypesOnly] has had to put off.
	Survey *schema.Schema `json:"survey,omitempty"`

	// Exists, Identity, Home and Mark are as the table was last seen. MarkedBy is
	// the run that marked it.
	Exists   bool   `json:"exists,omitempty"`
	Identity string `json:"identity,omitempty"`
	Home     string `json:"home,omitempty"`
	Mark     int64  `json:"mark,omitempty"`
	MarkedBy string `json:"markedBy,omitempty"`
	// Made says that sluice made the table, and Fixed that the user did.
	Made  bool `json:"made,omitempty"`
	Fixed bool `json:"fixed,omitempty"`

	HasRows  bool `json:"hasRows,omitempty"`
	Upserted bool `json:"upserted,omitempty"`
	Finder
	// Upserts has what it takes to merge the files of an upserted table again.
	Upserts *upserts `json:"upserts,omitempty"`
	// GroupedBy names the columns by which every loaded file is in a group.
	GroupedBy string `json:"groupedBy,omitempty"`
	// Drop, ReplaceBy and ByName are options of earlier loads that later ones must not forget.
	Drop      []string `json:"drop,omitempty"`
	ReplaceBy []string `json:"replaceBy,omitempty"`
	ByName    bool     `json:"byName,omitempty"`

	// Runs has those that may need another pass, by their IDs.
	Runs map[string]*runState `json:"runs,omitempty"`
	// Stages has the tables in which runs of mode replace gather their rows.
	Stages map[string]*stageState `json:"stages,omitempty"`
	// Stage is set if this table is one of those.
	Stage *staging `json:"stage,omitempty"`
}

// StateOf returns the [Snapshot.State] of a table that sluice made, with these
// final columns, and of which nothing else is known but the runs that need another pass.
func StateOf(columns schema.Schema, revision int64, runs ...string) []byte {
	exists := len(columns.Columns) > 0
	t := target{state: state{Revision: revision, Schema: columns, Exists: exists, Made: exists, HasRows: exists}}
	for _, id := range runs {
		t.join(id).Surveyed = true
	}
	encoded, _ := json.Marshal(t.state) // it holds nothing that could fail
	return encoded
}

// A target is a table that rows go to, as one transaction sees it.
type target struct {
	state
	// seen has the state as it is stored.
	seen Snapshot
	tx   Tx // nil outside a transaction
}

func readTarget(r Reader) (_ *target, err error) {
	t := new(target)
	if t.seen, err = r.Snapshot(); err != nil || len(t.seen.State) == 0 {
		return t, err
	}
	if err := json.Unmarshal(t.seen.State, &t.state); err != nil {
		return nil, fmt.Errorf("what the ledger remembers of the table is damaged: %w", err)
	}
	return t, nil
}

func openTarget(tx Tx) (*target, error) {
	t, err := readTarget(tx)
	if err == nil {
		t.tx = tx
	}
	return t, err
}

// refresh looks at the table again, after a change to it.
func (t *target) refresh() error {
	seen, err := t.tx.Snapshot()
	if err == nil {
		seen.State = t.seen.State
		t.seen = seen
	}
	return err
}

func (t *target) save() error {
	encoded, err := json.Marshal(t.state)
	if err != nil || slices.Equal(encoded, t.seen.State) {
		return err
	}
	t.seen.State = encoded
	return t.tx.Save(encoded)
}

// finder returns nil for a table that the user made.
func (t *target) finder() *Finder {
	if t.Fixed {
		return nil
	}
	return &t.Finder
}

func (t *target) write(w Write) error {
	w.Finder = t.finder()
	return t.tx.Write(w)
}

// column returns the table's column of exactly this name.
func (t *target) column(name string) (Column, bool) {
	return findColumn(t.seen.Columns, func(own string) bool { return own == name })
}

// stamp returns the table's _file or _loaded_at column. A user's may lack them.
func (t *target) stamp(name string) (Column, bool) { return Stamp(t.seen.Columns, name) }

// Stamp finds _file or _loaded_at among a table's columns, in any letter case.
func Stamp(columns []Column, name string) (Column, bool) {
	return findColumn(columns, func(own string) bool { return strings.EqualFold(own, name) })
}

func findColumn(columns []Column, matches func(name string) bool) (Column, bool) {
	for _, c := range columns {
		if matches(c.Name) {
			return c, true
		}
	}
	return Column{}, false
}

func (t *target) has(stamp string) bool {
	_, ok := t.stamp(stamp)
	return ok
}

func (t *target) policy(o Options) ledger.Policy {
	return ledger.Policy{
		Mode: o.Mode, OnChange: o.OnChange, Refusal: cmp.Or(t.refusal(o), t.forgottenOption(o)),
		NoFileColumn: t.seen.Exists && !t.has(schema.FileColumn), NoTimeColumn: t.seen.Exists && !t.has(schema.LoadedAtColumn),
	}
}

// adoptColumns makes the remembered schema agree with the table, which has the
// last word: the user may have made or altered it.
func (l *Loader) adoptColumns(t *target) {
	if !t.seen.Exists {
		return
	}
	t.Made = t.Made && t.has(schema.FileColumn) && t.has(schema.LoadedAtColumn)
	t.Fixed = !t.Made
	remembered := map[string]schema.Column{}
	for _, col := range t.Schema.Columns {
		remembered[col.Name] = col
	}
	t.Schema.Columns = nil
	for _, actual := range t.seen.Columns {
		if strings.EqualFold(actual.Name, schema.FileColumn) || strings.EqualFold(actual.Name, schema.LoadedAtColumn) {
			continue
		}
		col, known := remembered[actual.Name]
		if !known || t.Fixed || !l.holds(actual, col.Stored()) {
			target := column.Target{Type: actual.Type, Notation: col.Notation, Origin: column.Final}
			if t.Fixed || actual.Foreign {
				target.Origin = column.Given
			}
			col = schema.Column{Name: actual.Name, Key: column.Key(actual.Name), Target: target, HashedWith: col.HashedWith, Adopted: col.Adopted || !known}
		}
		col.Required, col.Optional = actual.NotNull, actual.HasDefault
		t.Schema.Columns = append(t.Schema.Columns, col)
	}
}

func (l *Loader) holds(actual Column, t column.Type) bool {
	if l.traits.Holds == nil {
		return actual.Type == t
	}
	return l.traits.Holds(actual, t)
}
