package sql

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/load/schema"
)

// sluice's own tables sit in the schema of the table that they describe.
const (
	ownPrefix   = "_sluice_"
	stateTable  = ownPrefix + "tables"
	ledgerTable = ownPrefix + "files"
	keysTable   = ownPrefix + "keys"

	// formatVersion is that of all three, as far as they concern one table.
	formatVersion = 1
	// maxTableKey is the longest name of a table, where the database has a limit.
	maxTableKey = 256
)

var (
	textType    = column.Type{Kind: column.Text}
	integerType = column.Type{Kind: column.Integer}
	instantType = column.Type{Kind: column.TimestampTZ}
)

// A state is what is remembered of a table. It is stored as JSON.
type state struct {
	// Revision counts the transactions that have loaded files.
	Revision int64         `json:"revision"`
	Schema   schema.Schema `json:"schema"`
	// Intent is the schema that the table is being altered to. It is stored only
	// where altering commits, so that the next writer can finish the job.
	Intent *schema.Schema `json:"intent,omitempty"`

	// Exists and Identity are as the table was last seen.
	Exists   bool   `json:"exists,omitempty"`
	Identity string `json:"identity,omitempty"`
	// Made says that sluice made the table, and Fixed that the user did.
	Made  bool `json:"made,omitempty"`
	Fixed bool `json:"fixed,omitempty"`

	HasRows  bool `json:"hasRows,omitempty"`
	Upserted bool `json:"upserted,omitempty"`

	// Runs has those that may need another pass, by their IDs.
	Runs map[string]*runState `json:"runs,omitempty"`
	// Stages has the tables in which runs of mode replace gather their rows.
	Stages map[string]*stageState `json:"stages,omitempty"`
	// Stage is set if this table is one of those.
	Stage *staging `json:"stage,omitempty"`
}

// A target is a table that rows go to, as one transaction sees it.
type target struct {
	state
	name dialect.Name
	// key is its name in sluice's own tables.
	key   string
	table *dialect.Table // nil while there is none
	saved string         // the state as stored, or ""
}

// stamp returns the table's _file or _loaded_at column. A user's may lack them.
func (t *target) stamp(name string) (dialect.Column, bool) {
	if t.table != nil {
		for _, c := range t.table.Columns {
			if strings.EqualFold(c.Name, name) {
				return c, true
			}
		}
	}
	return dialect.Column{}, false
}

func (t *target) has(stamp string) bool {
	_, ok := t.stamp(stamp)
	return ok
}

// keyOf gives all the spellings of one table one ledger.
func (db *database) keyOf(name dialect.Name) string {
	if !db.traits.FoldsCase {
		return name.Table
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name.Table)
}

// own returns the quoted name of one of sluice's own tables.
func (s *Sink) own(table string) string { return s.db.traits.Table(s.beside(table)) }

// findLedger reports whether sluice's own tables exist.
func (s *Sink) findLedger(c *session) (bool, error) {
	if s.hasLedger.Load() {
		return true, nil
	}
	table, err := c.describe(s.beside(stateTable))
	if table != nil {
		s.hasLedger.Store(true)
	}
	return table != nil, err
}

// createLedger makes sure of sluice's own tables, under a lock of their own.
func (s *Sink) createLedger(c *session) error {
	return c.transact(s.beside(stateTable), func() error {
		if !c.traits.NoSchemas {
			// Asking for one that exists would take a right that loading does not.
			found, err := c.exists("FROM information_schema.schemata WHERE schema_name = ?", s.name.Schema)
			if err == nil && !found {
				err = c.exec("CREATE SCHEMA IF NOT EXISTS " + c.traits.Catalog + c.traits.Name(s.name.Schema))
			}
			if err != nil {
				return err
			}
		}
		if s.options.Mode == Upsert {
			if err := c.ensure(s.beside(keysTable), c.keysColumns(), "table_name, row_key"); err != nil {
				return err
			}
		}
		if found, err := s.findLedger(c); found || err != nil {
			return err
		}
		if err := c.ensure(s.beside(ledgerTable), c.ledgerColumns(), "table_name, file"); err != nil {
			return err
		}
		if err := c.Index(c.ctx, c.conn, s.beside(ledgerTable), ledgerTable+"_by_hash", []dialect.Column{{Name: "hash_key"}}); err != nil {
			return err
		}
		// This one comes last, since it stands for the ledger too.
		columns := []dialect.Column{c.keyColumn("table_name", maxTableKey), c.define("format", integerType), c.define("state", textType)}
		return c.ensure(s.beside(stateTable), columns, "table_name")
	})
}

func (db *database) keyColumn(name string, length int) dialect.Column {
	return dialect.Column{Name: name, Type: textType, Declared: db.traits.KeyType(length)}
}

func (s *Sink) readLive(c *session) (*target, error) { return s.readTarget(c, s.name) }

func (s *Sink) readTarget(c *session, name dialect.Name) (*target, error) {
	t := &target{name: name, key: c.keyOf(name)}
	found, err := s.findLedger(c)
	var format int
	if found {
		err = c.each("SELECT format, state FROM "+s.own(stateTable)+" WHERE table_name = ?", []any{t.key}, []any{&format, &t.saved}, func() {})
	}
	switch {
	case err != nil:
		return nil, err
	case format > formatVersion:
		return nil, fmt.Errorf("the ledger of %q has format %d, and this sluice reads up to %d; upgrade sluice", name.Table, format, formatVersion)
	case t.saved != "":
		if err := json.Unmarshal([]byte(t.saved), &t.state); err != nil {
			return nil, fmt.Errorf("the row for %q in %s is damaged: %w", name.Table, stateTable, err)
		}
	}
	t.table, err = c.describe(name)
	return t, err
}

// wasDropped reports whether the table that the ledger describes is gone. A
// table that was only emptied keeps its ledger, and so does one that was rebuilt
// or restored with its rows.
func (c *session) wasDropped(t *target) (bool, error) {
	if !t.Exists || t.table == nil {
		return t.Exists, nil
	}
	if t.Identity == "" || t.Identity == t.table.Identity {
		return false, nil
	}
	from := "FROM " + c.traits.Table(t.name)
	if file, ok := t.stamp(schema.FileColumn); ok {
		from += " WHERE " + c.traits.Name(file.Name) + " IS NOT NULL"
	}
	hasRows, err := c.exists(from)
	return !hasRows, err
}

// reconcile makes the remembered schema agree with the table, which has the last
// word: the user may have made or altered it.
func (c *session) reconcile(t *target) {
	if t.table == nil {
		return
	}
	t.Made = t.Made && t.has(schema.FileColumn) && t.has(schema.LoadedAtColumn)
	t.Fixed = !t.Made
	remembered := map[string]schema.Column{}
	for _, col := range t.Schema.Columns {
		remembered[col.Name] = col
	}
	t.Schema.Columns = nil
	for _, actual := range t.table.Columns {
		if strings.EqualFold(actual.Name, schema.FileColumn) || strings.EqualFold(actual.Name, schema.LoadedAtColumn) {
			continue
		}
		col, known := remembered[actual.Name]
		if !known || t.Fixed || !c.holdsAs(actual, col.Stored()) {
			target := column.Target{Type: actual.Type, Notation: col.Notation, Origin: column.Settled}
			if t.Fixed || actual.Foreign {
				target.Origin = column.Given
			}
			col = schema.Column{Name: actual.Name, Key: column.Key(actual.Name), Target: target}
		}
		col.Required, col.Optional = actual.NotNull, actual.HasDefault
		t.Schema.Columns = append(t.Schema.Columns, col)
	}
}

// holdsAs reports whether a column is what sluice would make for a type.
func (db *database) holdsAs(actual dialect.Column, t column.Type) bool {
	narrowed := actual.Type.Bits != 0 || actual.Type.Length != 0 || actual.Type.Unsigned
	return !actual.Foreign && db.TypeName(actual.Type) == db.TypeName(t) && (!narrowed || actual.Type == t)
}
