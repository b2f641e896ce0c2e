package sql

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"example.com/sluice/internal/dest/sql/dialect"
)

// DuckDB's ledger has no index, and its zone maps see only the first bytes of a URL.
// They do prune by recorded_at. So a process that keeps using a large ledger
// remembers which ranges of files were recorded when. Nobody else can write meanwhile.

const (
	// zoneEntries is about how many entries a zone has.
	zoneEntries = 8 << 10
	// zoningUse is the look-up or transaction at which zones are worth the scan that finds them.
	zoningUse = 5
	// minZones is the size of the smallest ledger that is slow to scan.
	minZones = 4
)

// A zone bounds some entries of a ledger.
type zone struct {
	firstFile, lastFile string
	from, to, entries   int64
}

func (z *zone) widen(to zone) {
	*z = zone{min(z.firstFile, to.firstFile), max(z.lastFile, to.lastFile), min(z.from, to.from), max(z.to, to.to), z.entries + to.entries}
}

// ledgerZones are those of one table's ledger.
type ledgerZones struct {
	sync.Mutex
	// added bounds all that this process has written, committed or not. Once scanned is
	// set, found bounds the rest.
	added, found []zone
	scanned      bool
	// dropped says that the ledger may have entries that neither bounds.
	dropped bool
	uses    int
}

// zones returns nil unless the database has a use for them.
func (p *part) zones() *ledgerZones {
	db, ok := p.Database.(dialect.Exclusive)
	if !ok || p.live != nil {
		return nil
	}
	z, _ := db.Memory().LoadOrStore(dialect.Name{Schema: p.keyOf(dialect.Name{Table: p.name.Schema}), Table: p.key}, new(ledgerZones))
	return z.(*ledgerZones)
}

// findZones begins a look-up or a transaction, which has deleted nothing yet.
func (p *part) findZones() error {
	z := p.zones()
	if z == nil {
		return nil
	}
	z.Lock()
	z.uses++
	wanted := z.uses == zoningUse
	z.Unlock()
	if !wanted {
		return nil
	}
	var found []zone
	var next zone
	query := fmt.Sprintf("SELECT min(file), max(file), min(recorded_at), max(recorded_at) FROM %s WHERE table_name = ? GROUP BY rowid // %d", p.own(ledgerTable), zoneEntries)
	err := p.each(query, []any{p.key}, []any{&next.firstFile, &next.lastFile, &next.from, &next.to}, func() { found = append(found, next) })
	z.Lock()
	defer z.Unlock()
	z.found, z.scanned = found, err == nil
	return err
}

// addZones comes before rows are added to the ledger.
func (p *part) addZones(rows []row) {
	z := p.zones()
	if z == nil {
		return
	}
	z.Lock()
	defer z.Unlock()
	for i := range rows {
		one := zone{rows[i].file, rows[i].file, rows[i].recordedAt, rows[i].recordedAt, 1}
		if last := len(z.added) - 1; last >= 0 && z.added[last].entries < zoneEntries {
			z.added[last].widen(one)
		} else {
			z.added = append(z.added, one)
		}
	}
}

// dropZones comes before the ledger gains entries by any other means.
func (p *part) dropZones() {
	if z := p.zones(); z != nil {
		z.Lock()
		defer z.Unlock()
		z.dropped = true
	}
}

// nowhere is the condition for files that lie in no zone.
const nowhere = " AND false"

// withinZones returns a further condition that the entries of these files meet.
func (p *part) withinZones(files []string) string {
	z := p.zones()
	if z == nil || len(files) == 0 {
		return ""
	}
	first, last := slices.Min(files), slices.Max(files)
	z.Lock()
	defer z.Unlock()
	if !z.scanned || z.dropped || len(z.found)+len(z.added) < minZones {
		return ""
	}
	from, to := int64(math.MaxInt64), int64(math.MinInt64)
	for _, in := range slices.Concat(z.found, z.added) {
		if in.firstFile <= last && first <= in.lastFile {
			from, to = min(from, in.from), max(to, in.to)
		}
	}
	if from > to {
		return nowhere
	}
	return fmt.Sprintf(" AND recorded_at BETWEEN %d AND %d", from, to)
}
