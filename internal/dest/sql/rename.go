package sql

import (
	"database/sql"
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

// formerKey returns the name under which the ledger knows a table that has been
// renamed, or "". That is the name of a table which is gone, and whose ledger
// records the very load that the newest row came from.
func (p *part) formerKey() (string, error) {
	var err error
	if p.table, err = p.describe(p.name); p.table == nil {
		return "", err
	}
	if own, err := p.findLedger(); own == nil || err != nil {
		return "", err
	}
	if known, err := p.exists("FROM "+p.own(stateTable)+" WHERE table_name = ?", p.key); known || err != nil {
		return "", err
	}
	file, loadedAt := p.stamps()
	if file == "NULL" || loadedAt == "NULL" {
		return "", nil
	}
	var id sql.NullString
	var when instant
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %[2]s IS NOT NULL ORDER BY 2 DESC LIMIT 1", file, loadedAt, p.traits.Table(p.name))
	if err := p.each(query, nil, []any{&id, &when}, func() {}); err != nil || when == 0 {
		return "", err
	}
	var keys []string
	var key string
	query = "SELECT table_name FROM " + p.own(ledgerTable) + " WHERE file = ? AND loaded_at = ?"
	if err := p.each(query, []any{id.String, int64(when)}, []any{&key}, func() { keys = append(keys, key) }); err != nil {
		return "", err
	}
	for _, key := range keys {
		if other, err := p.describe(p.beside(key)); err != nil {
			return "", err
		} else if other == nil && !strings.HasPrefix(key, ownPrefix) {
			return key, nil
		}
	}
	return "", nil
}

// takeOverLedger gives the table the ledger of its former name.
func (p *part) takeOverLedger() error {
	former, err := p.formerKey()
	if former == "" || err != nil {
		return err
	}
	for _, name := range []string{stateTable, ledgerTable, winnersTable, loadsTable, keysTable} {
		table, err := p.describe(p.beside(name))
		if table != nil {
			err = p.exec("UPDATE "+p.own(name)+" SET table_name = ? WHERE table_name = ?", p.key, former)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *part) Relocate(move load.Move) error {
	for _, in := range []struct{ table, column string }{
		{p.name.Table, schema.FileColumn}, {p.name.Table + supersededSuffix, schema.FileColumn},
		{p.name.Table + rejectsSuffix, schema.FileColumn}, {loadsTable, "file"}, {keysTable, "file"},
	} {
		table, err := p.describe(p.beside(in.table))
		if err != nil {
			return err
		} else if table == nil {
			continue
		}
		_, superseded := table.Find(supersededAtColumn)
		file, ok := load.Stamp(table.Columns, in.column)
		ofAllTables := in.column != schema.FileColumn
		if !ok || in.table != p.name.Table && !ofAllTables && !superseded && !isRejects(table) {
			continue
		}
		name, from, to := p.traits.Name(file.Name), ledger.Escape(move.From), ledger.Escape(move.To)
		begins := func(prefix string) string {
			return p.exact(fmt.Sprintf("substr(%s, 1, %d)", name, lengthIn(file, prefix))) + " = ?"
		}
		where, args := begins(from), []any{to, from}
		if strings.HasPrefix(to, from) {
			where, args = where+" AND NOT "+begins(to), append(args, to)
		}
		if ofAllTables {
			where, args = where+" AND table_name = ?", append(args, p.key)
		}
		moved := fmt.Sprintf(p.traits.Concat, "?", fmt.Sprintf("substr(%s, %d)", name, lengthIn(file, from)+1))
		if err := p.exec(fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s", p.traits.Table(p.beside(in.table)), name, moved, where), args...); err != nil {
			return err
		}
	}
	return p.keysRelocated()
}

// lengthIn returns the length of text as a column counts it.
func lengthIn(c load.Column, text string) int {
	if c.Type.Kind == column.Binary {
		return len(text)
	}
	return utf8.RuneCountInString(text)
}
