package sql

import (
	"fmt"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
)

// sluice's own tables sit in the schema of the table that they describe.
const (
	ownPrefix   = "_sluice_"
	stateTable  = ownPrefix + "tables"
	ledgerTable = ownPrefix + "files"
	// These hold the winners of an upsert's keys, as keysTable did in format 1.
	winnersTable = ownPrefix + "winners"
	loadsTable   = ownPrefix + "loads"
	keysTable    = ownPrefix + "keys"

	// formatVersion is that of them all, as far as they concern one table. Format 2
	// added columns, which are null in the rows of format 1.
	formatVersion = 2
	// maxTableKey is the longest name of a table, where the database has a limit.
	maxTableKey = 256
)

var (
	textType    = column.Type{Kind: column.Text}
	integerType = column.Type{Kind: column.Integer}
	instantType = column.Type{Kind: column.TimestampTZ}
)

// beside returns the name of another table in the same schema.
func (p *part) beside(table string) dialect.Name {
	return dialect.Name{Schema: p.name.Schema, Table: p.shorten(table)}
}

// own returns the quoted name of one of sluice's own tables.
func (p *part) own(table string) string { return p.traits.Table(p.beside(table)) }

// deleteOwn deletes what one of sluice's own tables holds about this one.
func (p *part) deleteOwn(table string) error {
	return p.exec("DELETE FROM "+p.own(table)+" WHERE table_name = ?", p.key)
}

// findLedger describes _sluice_files, or returns nil if sluice has no tables here yet.
func (p *part) findLedger() (*dialect.Table, error) {
	p.ledgersMu.Lock()
	known := p.ledgers[p.name.Schema]
	p.ledgersMu.Unlock()
	if known != nil {
		return known, nil
	}
	if states, err := p.describe(p.beside(stateTable)); states == nil {
		return nil, err
	}
	found, err := p.describe(p.beside(ledgerTable))
	if found == nil && err == nil {
		err = fmt.Errorf("the table %s is missing beside %s; restore it, or drop both to start every ledger of this schema over", ledgerTable, stateTable)
	} else if err == nil && p.isCurrent(found) {
		p.ledgersMu.Lock()
		defer p.ledgersMu.Unlock()
		p.ledgers[p.name.Schema] = found
	}
	return found, err
}

// isCurrent reports whether a ledger has the last of its columns, which are added in order.
func (db *database) isCurrent(ledger *dialect.Table) bool {
	columns := db.storedColumns()
	_, ok := ledger.Find(columns[len(columns)-1].Name)
	return ok
}

// prepareLedger makes sluice's own tables or brings them up to date, under a lock of their own.
func (p *part) prepareLedger() error {
	if found, err := p.findLedger(); err != nil || found != nil && p.isCurrent(found) && p.of.mode != ledger.Upsert {
		return err
	}
	return p.transact(p.beside(stateTable), func() error {
		if err := p.ensureSchema(); err != nil {
			return err
		}
		if p.of.mode == ledger.Upsert {
			if err := p.prepareKeys(); err != nil {
				return err
			}
		}
		switch found, err := p.findLedger(); {
		case err != nil || found != nil && p.isCurrent(found):
			return err
		case found != nil:
			return p.upgradeLedger()
		}
		if err := p.ensure(p.beside(ledgerTable), p.storedColumns(), "table_name, file"); err != nil {
			return err
		}
		if err := p.extend(ledgerTable, p.storedColumns()); err != nil {
			return err
		}
		if err := p.Index(p.ctx, p.conn, p.beside(ledgerTable), ledgerTable+"_by_hash", []dialect.Column{{Name: "hash_key"}}); err != nil {
			return err
		}
		if err := p.indexFailures(); err != nil {
			return err
		}
		// This one comes last, since it stands for the ledger too.
		columns := []dialect.Column{p.keyColumn("table_name", maxTableKey), p.define("format", integerType), p.define("state", textType)}
		return p.ensure(p.beside(stateTable), columns, "table_name")
	})
}

// indexFailures indexes only the failed entries, where the database can.
func (p *part) indexFailures() error {
	name, table := ledgerTable+"_failed", p.own(ledgerTable)
	if !p.traits.PartialIndexes {
		return p.Index(p.ctx, p.conn, p.beside(ledgerTable), name, []dialect.Column{p.define("state", textType)})
	}
	if p.traits.NoSchemas {
		table = ledgerTable
	}
	return p.exec(fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (state, table_name, file) WHERE %s", name, table, isFailed))
}

func (p *part) upgradeLedger() error {
	if err := p.indexFailures(); err != nil {
		return fmt.Errorf("upgrade %s, which takes the right to alter it once: %w", ledgerTable, err)
	}
	if err := p.extend(ledgerTable, p.storedColumns()); err != nil {
		return err
	}
	return p.fillSlices()
}

func (p *part) ensureSchema() error {
	if p.traits.NoSchemas {
		return nil
	}
	// Asking for one that exists would take a right that loading does not.
	found, err := p.exists("FROM information_schema.schemata WHERE schema_name = ?", p.name.Schema)
	if found || err != nil {
		return err
	}
	return p.exec("CREATE SCHEMA IF NOT EXISTS " + p.traits.Catalog + p.traits.Name(p.name.Schema))
}

// extend adds the columns that one of sluice's own tables lacks, if it exists.
func (p *part) extend(name string, columns []dialect.Column) error {
	table, err := p.describe(p.beside(name))
	if table == nil {
		return err
	}
	for _, c := range columns {
		if _, ok := table.Find(c.Name); ok {
			continue
		}
		if err := p.addColumn(p.beside(name), c); err != nil {
			return fmt.Errorf("upgrade %s, which takes the right to alter it once: %w", name, err)
		}
	}
	return nil
}
