package sql

import (
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/winners"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// openWinners makes sure of p.winners.
func (p *part) openWinners() (err error) {
	if p.winners != nil {
		return nil
	}
	if p.winners, err = winners.Open(keyStore{p}); err != nil {
		return err
	}
	if p.of.written != nil && p.of.written.version != p.winners.Version() {
		p.of.written = nil // another run has written since, or this one's last commit failed
	}
	if p.winners.Version() != "" {
		return nil
	}
	return p.upgradeKeys()
}

// upgradeKeys moves the table's winners out of _sluice_keys, where format 1 had a
// row for each. It knew neither when a key was won, nor who else had had it.
func (p *part) upgradeKeys() error {
	if table, err := p.describe(p.beside(keysTable)); table == nil {
		return err
	}
	query := fmt.Sprintf("SELECT row_key, file, modified FROM %s WHERE table_name = ? AND row_key > ? ORDER BY row_key LIMIT %d", p.own(keysTable), winners.MaxClaims)
	ids := map[winners.Load]winners.LoadID{}
	l := winners.Load{LoadedAt: math.MaxInt64}
	for key, count := "", winners.MaxClaims; count == winners.MaxClaims; {
		count = 0
		err := p.each(query, []any{p.key, key}, []any{&key, &l.File, &l.Rank}, func() {
			if count++; ids[l] == 0 {
				ids[l] = p.winners.AddLoad(l)
			}
			p.winners.RecordShared(winners.Claim{Key: parseKey([]byte(key)), Load: ids[l]})
		})
		if err == nil {
			err = p.winners.Flush()
		}
		if err != nil {
			return err
		}
	}
	return p.deleteOwn(keysTable)
}

// parseKey reads a key of format 1, which is in hex.
func parseKey(digits []byte) winners.Key {
	var sum [16]byte
	_, _ = hex.Decode(sum[:], digits[:min(len(digits), 2*len(sum))]) // sluice wrote them
	return winners.Key{Hi: binary.BigEndian.Uint64(sum[:]), Lo: binary.BigEndian.Uint64(sum[8:])}
}

// saveWinners ends a transaction that may have changed them.
func (p *part) saveWinners() error {
	if p.winners == nil {
		return nil
	}
	err := p.winners.Save()
	if p.of.written != nil {
		p.of.written.version = p.winners.Version()
	}
	return err
}

func (p *part) ForgetKeys() error {
	p.winners, p.of.written = nil, nil
	for _, name := range []string{winnersTable, loadsTable, keysTable} {
		table, err := p.describe(p.beside(name))
		if table != nil {
			err = p.deleteOwn(name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keysRelocated follows a change to the names of files in _sluice_loads.
func (p *part) keysRelocated() error {
	if table, err := p.describe(p.beside(loadsTable)); table == nil {
		return err
	}
	var last sql.NullString
	if err := p.each("SELECT max(file) FROM "+p.own(loadsTable)+" WHERE table_name = ?", []any{p.key}, []any{&last}, func() {}); err != nil || !last.Valid {
		return err
	}
	if err := p.openWinners(); err != nil {
		return err
	}
	p.winners.Renamed(last.String)
	return nil
}

func (p *part) vacate(entries []ledger.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	if err := p.openWinners(); err != nil {
		return err
	}
	if err := p.winners.Save(); err != nil { // an upgrade has added loads
		return err
	}
	var loads []winners.LoadID
	var id winners.LoadID
	for since, files := range bySince(entries) {
		err := p.inChunks(files, column.Text, func(test string, args []any) error {
			query := fmt.Sprintf("SELECT load_id FROM %s WHERE table_name = ? AND loaded_at >= %d AND file %s", p.own(loadsTable), since, test)
			return p.each(query, append([]any{p.key}, args...), []any{&id}, func() { loads = append(loads, id) })
		})
		if err != nil {
			return err
		}
	}
	return p.winners.Vacate(loads)
}

func (p *part) Vacancies() (v load.Vacancies, err error) {
	if p.winners != nil {
		v.Shared, v.Open = p.winners.Vacancies()
	}
	return v, nil
}
