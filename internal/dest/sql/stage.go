package sql

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

func (p *part) StageName(runID string) string {
	return fmt.Sprintf("%snext_%016x", ownPrefix, xxh3.HashString(p.key+"\x00"+runID))
}

func (p *part) Stage(name string) load.Tx { return p.stage(name) }

func (p *part) stage(name string) *part {
	return &part{session: p.session, of: p.of, name: p.beside(name), key: name, live: p}
}

func (p *part) Swap(s load.Swap) (deleted int64, err error) {
	if p.table != nil {
		if deleted, err = p.swapRows(s); err != nil {
			return 0, err
		}
	}
	if err := p.Clear(); err != nil {
		return 0, err
	}
	p.unknown = nil
	return deleted, p.exec("UPDATE "+p.own(ledgerTable)+" SET table_name = ? WHERE table_name = ?", p.key, s.Stage)
}

func (p *part) swapRows(s load.Swap) (deleted int64, err error) {
	var spanned bool
	if p.table.RowNumber != "" {
		spanned, err = p.checkTail(load.Write{Finder: s.Finder})
	}
	if err == nil {
		deleted, err = p.deleteUncarried(s, spanned)
	}
	if err == nil && len(s.Columns) > 0 {
		err = p.addStaged(s)
	}
	if err == nil && p.table.RowNumber != "" && s.Finder != nil && (spanned || !s.Carries) {
		err = p.saveTail(load.Write{Finder: s.Finder})
	}
	return deleted, err
}

// maxOutgoing is how many files a swap takes out by their spans. More are likely to be much of the table.
const maxOutgoing = 10_000

// deleteUncarried also deletes the rows of no file, so it scans a table unless spans cover it.
func (p *part) deleteUncarried(s load.Swap, spanned bool) (deleted int64, err error) {
	remove := func(where string, args []any) error {
		result, err := p.conn.ExecContext(p.ctx, p.Bind("DELETE FROM "+p.traits.Table(p.name)+where), args...)
		if err != nil {
			return err
		}
		n, err := result.RowsAffected()
		deleted += n
		return err
	}
	var outgoing []ledger.Entry
	if spanned && s.Carries {
		if outgoing, spanned, err = p.outgoing(s); err != nil {
			return 0, err
		}
	}
	switch file, _ := load.Stamp(p.table.Columns, schema.FileColumn); {
	case !s.Carries:
		err = remove("", nil)
	case spanned:
		err = p.forSpans(outgoing, remove)
	default: // no table of the user's can have the alias for its name
		err = remove(fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s %s WHERE %[2]s.table_name = ? AND %[2]s.revision <= ? AND %[2]s.file = %s)",
			p.own(ledgerTable), ownPrefix+"carried", p.exact(p.traits.Name(p.name.Table)+"."+p.traits.Name(file.Name))), []any{s.Stage, s.Base})
	}
	return deleted, err
}

// outgoing returns the files whose rows a swap deletes, and whether their spans have them all.
func (p *part) outgoing(s load.Swap) (entries []ledger.Entry, spanned bool, err error) {
	query, err := p.selectAll()
	if err != nil {
		return nil, false, err
	}
	query += fmt.Sprintf(" WHERE table_name = ? AND (row_count > 0 OR kept <> 0) AND file NOT IN (SELECT file FROM %s WHERE table_name = ? AND revision <= ?) LIMIT %d",
		p.own(ledgerTable), maxOutgoing)
	var r row
	err = p.each(query, []any{p.key, s.Stage, s.Base}, r.fields(), func() { entries = append(entries, r.entry()) })
	if err != nil || len(entries) == maxOutgoing || slices.ContainsFunc(entries, func(e ledger.Entry) bool { return e.Since != 0 }) {
		return nil, false, err
	}
	spanned, err = p.spansHold(entries)
	return entries, spanned, err
}

// addStaged gives the table the stage's rows. They keep their spans, which move past its last row.
func (p *part) addStaged(s load.Swap) error {
	from, to := make([]dialect.Column, len(s.Columns)), make([]dialect.Column, len(s.Columns))
	for i, name := range s.Columns {
		if from[i].Name, to[i].Name = name, name; name == schema.FileColumn || name == schema.LoadedAtColumn {
			to[i], _ = load.Stamp(p.table.Columns, name)
		}
	}
	names, values := p.traits.Names("", to), p.traits.Names("", from)
	stage, err := p.describe(p.beside(s.Stage))
	if err == nil && s.Finder != nil && p.table.RowNumber != "" && stage != nil && stage.RowNumber != "" {
		var last int64
		if last, err = p.lastNumber(); err == nil {
			names, values = names+", "+p.table.RowNumber, fmt.Sprintf("%s, %s + %d", values, stage.RowNumber, last)
			err = p.exec(fmt.Sprintf("UPDATE %s SET first_row = first_row + %d, last_row = last_row + %[2]d WHERE table_name = ? AND revision > ? AND first_row > 0",
				p.own(ledgerTable), last), s.Stage, s.Base)
		}
	}
	if err != nil {
		return err
	}
	return p.exec(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", p.traits.Table(p.name), names, values, p.own(s.Stage)))
}

func (p *part) DropStage(name string) error {
	for _, own := range []string{ledgerTable, stateTable} {
		if err := p.stage(name).deleteOwn(own); err != nil {
			return err
		}
	}
	return p.exec("DROP TABLE IF EXISTS " + p.own(name))
}
