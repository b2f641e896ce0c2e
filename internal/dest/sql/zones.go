package sql

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"example.com/sluice/internal/dest/sql/dialect"
)

// DuckDB's ledger has no index, and its zone maps see only the first bytes of a URL.
// They do prune by recorded_at. So a process that keeps writing to a large ledger
// remembers which ranges of files were recorded when. Nobody else can write meanwhile.

const (
	// zoneEntries is about how many entries a zone has.
	zoneEntries = 8 << 10
	// firstZoning is the transaction at which zones are first worth the scan that finds them.
	firstZoning = 4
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
	transactions uint
	// all is nil, or bounds every entry, even of a transaction under way.
	all []zone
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

// findZones begins a transaction. While the ledger is small it looks ever more seldom.
func (p *part) findZones() error {
	z := p.zones()
	if z == nil {
		return nil
	}
	z.Lock()
	z.transactions++
	wanted := z.all == nil && z.transactions >= firstZoning && bits.OnesCount(z.transactions) == 1
	z.Unlock()
	if !wanted {
		return nil
	}
	var all []zone
	var next zone
	query := fmt.Sprintf("SELECT min(file), max(file), min(recorded_at), max(recorded_at), count(*) FROM %s WHERE table_name = ? GROUP BY rowid // %d", p.own(ledgerTable), zoneEntries)
	err := p.each(query, []any{p.key}, []any{&next.firstFile, &next.lastFile, &next.from, &next.to, &next.entries}, func() { all = append(all, next) })
	if err == nil && len(all) > 2 {
		z.Lock()
		defer z.Unlock()
		z.all = append(all, zone{entries: zoneEntries}) // new entries are not to widen an old zone
	}
	return err
}

// addZone comes before rows are added to the ledger.
func (p *part) addZone(rows []row) {
	z := p.zones()
	if z == nil {
		return
	}
	z.Lock()
	defer z.Unlock()
	for i := 0; i < len(rows) && z.all != nil; i++ {
		r := &rows[i]
		if one, last := (zone{r.file, r.file, r.recordedAt, r.recordedAt, 1}), &z.all[len(z.all)-1]; last.entries < zoneEntries {
			last.widen(one)
		} else {
			z.all = append(z.all, one)
		}
	}
}

// dropZones comes before the ledger gains entries by any other means.
func (p *part) dropZones() {
	if z := p.zones(); z != nil {
		z.Lock()
		defer z.Unlock()
		z.all, z.transactions = nil, 0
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
	from, to := int64(math.MaxInt64), int64(math.MinInt64)
	for _, in := range z.all {
		if in.firstFile <= last && first <= in.lastFile {
			from, to = min(from, in.from), max(to, in.to)
		}
	}
	switch {
	case z.all == nil:
		return ""
	case from > to:
		return nowhere
	}
	return fmt.Sprintf(" AND recorded_at BETWEEN %d AND %d", from, to)
}
