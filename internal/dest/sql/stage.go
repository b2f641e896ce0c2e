package sql

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest/sql/dialect"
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
	table := p.traits.Table(p.name)
	where, args := "", []any(nil)
	if file, _ := load.Stamp(p.table.Columns, schema.FileColumn); s.Carries {
		// No table of the user's can have the alias for its name.
		where = fmt.Sprintf(" WHERE NOT EXISTS (SELECT 1 FROM %s %s WHERE %[2]s.table_name = ? AND %[2]s.revision <= ? AND %[2]s.file = %s)",
			p.own(ledgerTable), ownPrefix+"carried", p.exact(p.traits.Name(p.name.Table)+"."+p.traits.Name(file.Name)))
		args = []any{s.Stage, s.Base}
	}
	result, err := p.conn.ExecContext(p.ctx, p.Bind("DELETE FROM "+table+where), args...)
	if err == nil {
		deleted, err = result.RowsAffected()
	}
	if err != nil || len(s.Columns) == 0 {
		return deleted, err
	}
	from, to := make([]dialect.Column, len(s.Columns)), make([]dialect.Column, len(s.Columns))
	for i, name := range s.Columns {
		if from[i].Name, to[i].Name = name, name; name == schema.FileColumn || name == schema.LoadedAtColumn {
			to[i], _ = load.Stamp(p.table.Columns, name)
		}
	}
	return deleted, p.exec(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s", table, p.traits.Names("", to), p.traits.Names("", from), p.own(s.Stage)))
}

func (p *part) DropStage(name string) error {
	for _, own := range []string{ledgerTable, stateTable} {
		if err := p.stage(name).deleteOwn(own); err != nil {
			return err
		}
	}
	return p.exec("DROP TABLE IF EXISTS " + p.own(name))
}
