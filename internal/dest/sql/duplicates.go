package sql

import (
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

// hashKey returns the first 60 bits of a hash.
func hashKey(hash string) int64 {
	_, digits, _ := strings.Cut(hash, ":")
	key, _ := strconv.ParseInt(digits[:min(len(digits), 15)], 16, 64)
	return key
}

// markDuplicates names, for each file that has been read to its end, another
// whose rows in the table came from the same bytes.
func (t *txn) markDuplicates(to *target, loads []*load) error {
	var keys []string
	reloaded := map[string]bool{}
	for _, l := range loads {
		if reloaded[l.file] = true; l.surveyed {
			keys = append(keys, strconv.FormatInt(hashKey(l.hash), 10))
		}
	}
	holders := map[string]string{}
	var table, hash, file string
	err := t.inChunks(keys, column.Integer, func(test string, args []any) error {
		from := "FROM " + t.sink.own(ledgerTable) + " WHERE hash_key " + test
		if t.traits.NoIndexes { // most files have no twin, and one column is much quicker to scan than four
			if found, err := t.exists(from, args...); !found || err != nil {
				return err
			}
		}
		return t.each("SELECT table_name, hash, file "+from, args, []any{&table, &hash, &file}, func() {
			if table == to.key && !reloaded[file] {
				holders[hash] = file
			}
		})
	})
	for _, l := range loads {
		switch holder, found := holders[l.hash]; {
		case !l.surveyed:
		case found && t.sink.options.SkipDuplicates:
			l.result = dest.Result{Outcome: dest.Duplicate, SameAs: unescape(holder), Repeated: l.result.Repeated}
		case found:
			l.result.SameAs = unescape(holder)
		case l.hasRows():
			holders[l.hash] = l.file
		}
	}
	return err
}

// supersededHashes returns the keys of the duplicates of what these files take
// out of the table.
func supersededHashes(loads []*load) (keys []string) {
	for _, l := range loads {
		if l.retires(supersede) && l.entry.hashKey > 0 {
			keys = append(keys, strconv.FormatInt(-l.entry.hashKey, 10))
		}
	}
	return slices.Compact(keys)
}

// reviveDuplicates makes files due that were left out in favour of rows which
// the table no longer has.
func (t *txn) reviveDuplicates(to *target, keys []string) error {
	return t.inChunks(keys, column.Integer, func(test string, args []any) error {
		where := " WHERE hash_key " + test + " AND table_name = ? AND state = ?"
		args = append(args, to.key, string(ledger.Duplicate))
		if found, err := t.exists("FROM "+t.sink.own(ledgerTable)+where, args...); !found || err != nil {
			return err
		}
		to.join(t.sink.runID).Owed = true
		return t.exec("UPDATE "+t.sink.own(ledgerTable)+" SET state = ?"+where, append([]any{string(ledger.Forgotten)}, args...)...)
	})
}
