package sql

import (
	"fmt"

	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
)

func (p *part) Alter(a load.Alteration) error {
	if len(a.To.Columns) == 0 {
		if !p.traits.DDLCommits {
			return nil
		}
		return p.exec("COMMIT")
	}
	if p.table == nil {
		return p.createTable(a)
	}
	for _, change := range schema.Changes(a.From, a.To) {
		var err error
		switch actual, exists := p.table.Find(change.To.Name); {
		case !exists:
			err = p.addColumn(p.name, p.define(change.To.Name, change.To.Stored()))
		case !p.holdsAs(actual, change.To.Stored()):
			err = p.Retype(p.ctx, p.conn, p.name, actual, change.To.Stored(), change.Clear)
		}
		if err != nil {
			return p.cannotAlter(fmt.Errorf("column %q must be %s for this file: %w", change.To.Name, change.To.Stored(), err))
		}
		if err := fault.At("sql.altered"); err != nil {
			return err
		}
	}
	return nil
}

// cannotAlter makes a refusal of a lasting failure where altering commits, so that
// the loader gives up its intent.
func (p *part) cannotAlter(err error) error {
	if p.traits.DDLCommits && p.Classify(err) != dialect.Transient && p.ctx.Err() == nil {
		return refusal(err)
	}
	return err
}

func (p *part) createTable(a load.Alteration) error {
	var varied map[string]bool
	if a.Varied != nil && p.traits.VariedText != "" {
		varied = a.Varied()
	}
	var columns []dialect.Column
	for _, c := range a.To.Columns {
		defined := p.define(c.Name, c.Stored())
		if p.live != nil && p.live.table != nil { // a stage's rows must be able to move to the table
			if actual, _ := p.live.table.Find(c.Name); actual.Foreign && actual.Type == c.Type {
				defined = actual
			}
		}
		if varied[c.Name] {
			defined.Declared += p.traits.VariedText
		}
		columns = append(columns, defined)
	}
	columns = append(columns, p.define(schema.FileColumn, textType), p.define(schema.LoadedAtColumn, instantType))
	if err := p.create(p.name, columns, p.numbered(p.of.mode != ledger.Upsert)...); err != nil {
		return p.cannotAlter(err)
	}
	return fault.At("sql.altered")
}
