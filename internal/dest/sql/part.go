package sql

import (
	"database/sql"
	"fmt"
	"time"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// A part is a table or one of its stages, as one session sees it.
type part struct {
	*session
	of   *Table
	name dialect.Name
	key  string
	// live is the table's own part, if this is a stage.
	live *part

	// table is as of the latest snapshot, and nil while there is none.
	table *dialect.Table
	// saved says that _sluice_tables has a row for it.
	saved bool
	// unknown has the escaped IDs that the ledger is known not to have.
	unknown map[string]bool
	// winners is nil until a merge needs it, and keyIndexed says that one has made sure of the key's index.
	winners    *winners.Index
	keyIndexed bool
	// byFile is the hint for finding rows by _file, and bySpans says that those
	// which the current Write removes all lie in their spans.
	byFile  dialect.Hint
	bySpans bool
	// tailChecked says that this transaction has looked for rows that others have added.
	tailChecked bool
}

var _ interface {
	load.Tx
	load.Merger
	load.Stager
} = (*part)(nil)

func (t *Table) livePart(c *session) *part {
	return &part{session: c, of: t, name: t.name, key: t.key}
}

func (p *part) Snapshot() (s load.Snapshot, err error) {
	own, err := p.findLedger()
	var format int
	if own != nil && err == nil {
		s.Home = own.Identity
		err = p.each("SELECT format, state FROM "+p.own(stateTable)+" WHERE table_name = ?", []any{p.key}, []any{&format, &s.State}, func() { p.saved = true })
	}
	if err != nil {
		return s, err
	}
	if format > formatVersion {
		return s, fmt.Errorf("the ledger of %q has format %d, and this sluice reads up to %d; upgrade sluice", p.name.Table, format, formatVersion)
	}
	if p.table, err = p.describe(p.name); p.table != nil {
		s.Exists, s.Columns, s.Identity, s.Mark = true, p.table.Columns, p.table.Identity, p.table.Mark
	}
	return s, err
}

func (p *part) Save(state []byte) error {
	statement := "UPDATE " + p.own(stateTable) + " SET format = ?, state = ? WHERE table_name = ?"
	if !p.saved {
		statement, p.saved = "INSERT INTO "+p.own(stateTable)+" (format, state, table_name) VALUES (?, ?, ?)", true
	}
	return p.exec(statement, formatVersion, string(state), p.key)
}

func (p *part) Mark(revision int64) error {
	if p.table.Mark == load.NoMark {
		return nil
	}
	return p.session.Mark(p.ctx, p.conn, p.name, revision)
}

// stamps returns expressions for _file and _loaded_at, which are null where the table lacks them.
func (p *part) stamps() (file, loadedAt string) {
	file, loadedAt = "NULL", "NULL"
	if c, ok := load.Stamp(p.table.Columns, schema.FileColumn); ok {
		file = p.bytewise(c)
	}
	if c, ok := load.Stamp(p.table.Columns, schema.LoadedAtColumn); ok {
		loadedAt = p.traits.Name(c.Name)
	}
	return file, loadedAt
}

func (p *part) Census(ids []string) (counts []load.Count, err error) {
	file, loadedAt := p.stamps()
	var id sql.NullString
	var when instant
	var rows int64
	count := func(where string, args []any) error {
		query := fmt.Sprintf("SELECT f, t, count(*) FROM (SELECT %s AS f, %s AS t FROM %s%s) counted GROUP BY f, t", file, loadedAt, p.traits.Table(p.name), where)
		return p.each(query, args, []any{&id, &when, &rows}, func() {
			counts = append(counts, load.Count{ID: ledger.Unescape(id.String), LoadedAt: int64(when), Rows: rows})
		})
	}
	if ids == nil {
		err = count("", nil)
	} else {
		err = p.forFiles(file, escapeAll(ids), count)
	}
	return counts, err
}

// An instant is a value of _loaded_at in microseconds since 1970, or zero if it is no time.
type instant int64

// Scan implements [sql.Scanner].
func (i *instant) Scan(value any) error {
	*i = 0
	when, ok := value.(time.Time)
	for _, layout := range []string{"2006-01-02 15:04:05Z07:00", time.DateTime} {
		if !ok {
			parsed, err := time.Parse(layout, fmt.Sprintf("%s", value))
			when, ok = parsed, err == nil
		}
	}
	if ok {
		*i = instant(when.UnixMicro())
	}
	return nil
}
