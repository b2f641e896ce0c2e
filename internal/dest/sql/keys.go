package sql

import (
	"fmt"
	"math"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// The table itself cannot say which row won a key: it may be the user's, and the
// winner may have deleted the key. So _sluice_keys has the winner of each, and
// whether another file has had the key too. A vacant key has no file.

// contested is the value of shared, within its transaction, for a shared key that was vacated.
const contested = "2"

func (db *database) keysColumns() []dialect.Column {
	return []dialect.Column{
		db.keyColumn("table_name", maxTableKey), db.keyColumn("row_key", load.KeyLength), db.keyColumn("file", maxID), db.define("modified", integerType),
		db.keyColumn("row_sequence", load.MaxSequence), db.define("loaded_at", integerType), db.define("shared", integerType),
	}
}

func (p *part) ForgetKeys() error { return p.deleteOwn(keysTable) }

func (p *part) vacate(entries []ledger.Entry) error {
	for since, files := range bySince(entries) {
		err := p.inChunks(files, column.Text, func(test string, args []any) error {
			return p.exec(fmt.Sprintf("UPDATE %s SET file = '', modified = %d, row_sequence = '', shared = "+contested+" * coalesce(shared, 1) "+
				"WHERE table_name = ? AND coalesce(loaded_at, %d) >= %[3]d AND file %s",
				p.own(keysTable), int64(math.MinInt64+1), since, test), append([]any{p.key}, args...)...)
		})
		if err != nil {
			return err
		}
	}
	if len(entries) == 0 {
		return nil
	}
	p.anyVacated = true
	vacancies, err := p.Vacancies()
	p.vacated = vacancies.Open
	return err
}

func (p *part) Vacancies() (load.Vacancies, error) {
	v := load.Vacancies{Shared: p.vacated}
	err := p.each("SELECT count(*) FROM "+p.own(keysTable)+" WHERE table_name = ? AND file = '' AND shared = "+contested, []any{p.key}, []any{&v.Open}, func() {})
	return v, err
}

// dropVacancies forgets the keys that no file has won back.
func (p *part) dropVacancies() error {
	if !p.anyVacated {
		return nil
	}
	if err := p.exec("DELETE FROM "+p.own(keysTable)+" WHERE table_name = ? AND file = ''", p.key); err != nil {
		return err
	}
	return p.exec("UPDATE "+p.own(keysTable)+" SET shared = 1 WHERE table_name = ? AND shared = "+contested, p.key)
}
