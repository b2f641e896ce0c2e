package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A merge copies its rows to a temporary table, picks the best row of each key,
// and then changes the table and _sluice_keys from those. In the temporary tables
// the user's columns are c0, c1 and so on, so that no name of theirs meets ours.
var (
	incoming = dialect.Name{Table: ownPrefix + "incoming"}
	best     = dialect.Name{Table: ownPrefix + "best"}
	matched  = dialect.Name{Table: ownPrefix + "matched"}
)

// indexKey indexes the key of a table that sluice made.
func (p *part) indexKey(m *load.Merge) error {
	key := make([]dialect.Column, len(m.Key))
	for i, name := range m.Key {
		key[i], _ = p.table.Find(name)
	}
	if m.UsersOwn || len(key) == 0 {
		return nil
	}
	name := fmt.Sprintf("%skey_%016x", ownPrefix, xxh3.HashString(p.key+p.traits.Names("", key)))
	return p.Index(p.ctx, p.conn, p.name, name, key)
}

// A merging is one merge under way.
type merging struct {
	*part
	*load.Merge
	// names has the table's quoted name for each of the user's columns, and aliases ours.
	names, aliases []string
	// keyAt has the indexes of the key's columns among those.
	keyAt []int
	// These say what the rows have turned out to need.
	files, rows      int64
	ordered, deletes bool
}

func (p *part) merge(merge *load.Merge, columns []dialect.Column, source *rowSource) error {
	m := &merging{part: p, Merge: merge}
	columns = slices.Clone(columns)
	for i, c := range columns {
		if slices.Contains(merge.Key, c.Name) {
			m.keyAt = append(m.keyAt, i)
		}
		columns[i].Name = fmt.Sprint("c", i)
		m.names, m.aliases = append(m.names, p.traits.Name(c.Name)), append(m.aliases, columns[i].Name)
	}
	var cleanUp []string
	for _, name := range []dialect.Name{incoming, best, matched} {
		cleanUp = append(cleanUp, p.traits.DropTemporary+" IF EXISTS "+p.traits.Table(name))
	}
	if p.traits.DDLCommits { // a rollback spares temporary tables, so a failed merge has left them
		if err := p.execAll(cleanUp...); err != nil {
			return err
		}
	}
	if err := m.copyIn(columns, source); err != nil {
		return err
	}
	if m.rows > 0 {
		if err := m.apply(); err != nil {
			return err
		}
	}
	return p.execAll(cleanUp...)
}

// copyIn fills the table of incoming rows, each with its key and what ranks it.
func (m *merging) copyIn(columns []dialect.Column, source *rowSource) error {
	var selected []string
	for i, name := range m.names {
		selected = append(selected, "t."+name+" AS "+m.aliases[i])
	}
	for _, name := range []string{"table_name", "row_key", "file", "row_sequence"} {
		columns, selected = append(columns, m.define(name, textType)), append(selected, "k."+name)
	}
	for _, name := range []string{"modified", "loaded_at", "since", "source", "place", "deleted"} {
		columns, selected = append(columns, m.define(name, integerType)), append(selected, "k.modified AS "+name)
	}
	err := m.createTemporary(incoming, fmt.Sprintf("SELECT %s FROM %s t, %s k LIMIT 0", strings.Join(selected, ", "), m.traits.Table(m.name), m.own(keysTable)))
	if err != nil {
		return err
	}
	var current *load.FileRows
	var file *column.Vector
	var perFile []*column.Vector
	var places, deleted column.Vector
	var vectors []*column.Vector
	table, noSequence, zero := load.TextValue(m.key), load.TextValue(""), integerValue(0)
	source.decorate = func(f *load.FileRows, batch *dialect.Rows) {
		if f != current {
			current, file, m.files = f, load.TextValue(ledger.Escape(f.Entry.ID)), m.files+1
			perFile = []*column.Vector{integerValue(f.Entry.Rank), integerValue(f.Entry.LoadedAt), integerValue(f.Entry.Since), integerValue(m.files)}
		}
		places.Reset(integerType, batch.Len)
		for i := range places.Ints {
			places.Ints[i] = m.rows + int64(i)
		}
		m.rows += int64(batch.Len)
		sequences, deletions := noSequence, zero
		if batch.Sequences != nil {
			sequences, m.ordered = batch.Sequences, true
		}
		if batch.Deleted != nil && slices.Contains(batch.Deleted.Ints, 1) {
			deleted = *batch.Deleted
			deleted.Type, deletions, m.deletes = integerType, &deleted, true
		}
		vectors = append(append(vectors[:0], batch.Vectors...), table, batch.Keys, file, sequences)
		vectors = append(append(vectors, perFile...), &places, deletions)
		batch.Vectors = vectors
	}
	return m.copyRows(incoming, columns, source)
}

func integerValue(n int64) *column.Vector {
	return &column.Vector{Type: integerType, Nulls: []bool{false}, Ints: []int64{n}}
}

func (m *merging) createTemporary(name dialect.Name, query string) error {
	return m.exec(fmt.Sprintf("CREATE TEMPORARY TABLE %s%s AS %s", m.traits.Table(name), m.traits.TableOptions, query))
}

// pickBest fills the table of each key's best incoming row. It says whether the key
// is known, whether the row beats its winner, and whether another file has had it.
func (m *merging) pickBest() error {
	order, several := "place DESC", "0"
	if m.ordered {
		order = "row_sequence DESC, " + order
	}
	if m.files > 1 {
		several = "max(source) OVER (PARTITION BY row_key) - min(source) OVER (PARTITION BY row_key)"
	}
	newer := "(k.file <> w.file OR coalesce(k.loaded_at, w.since) < w.since) AND (k.modified > w.modified OR k.modified = w.modified AND k.file > w.file)"
	if m.ByName {
		newer = "k.file > w.file"
	}
	const sequence = "coalesce(k.row_sequence, '')"
	loses := fmt.Sprintf("k.row_key IS NOT NULL AND (%s > w.row_sequence OR %[1]s = w.row_sequence AND (%s))", sequence, newer)
	if m.Restoring {
		loses = "coalesce(k.shared, 0) <> " + contested + " OR " + loses
	}
	return m.createTemporary(best, fmt.Sprintf(`SELECT w.*,
			CASE WHEN k.row_key IS NULL THEN 0 ELSE 1 END AS known, CASE WHEN %s THEN 0 ELSE 1 END AS wins,
			CASE WHEN k.shared > 0 THEN k.shared WHEN w.several > 0 OR k.row_key IS NOT NULL AND (k.shared IS NULL
				OR k.file <> '' AND (k.file <> w.file OR k.loaded_at < w.since)) THEN 1 ELSE 0 END AS shared
		FROM (SELECT r.*, row_number() OVER (PARTITION BY row_key ORDER BY %s) AS standing, %s AS several FROM %s r) w
		LEFT JOIN %s k ON k.table_name = w.table_name AND k.row_key = w.row_key WHERE w.standing = 1`,
		loses, order, several, m.traits.Table(incoming), m.own(keysTable)))
}

func (m *merging) apply() error {
	if err := m.pickBest(); err != nil {
		return err
	}
	var sameKey, others, otherAliases []string
	for i, name := range m.names {
		if slices.Contains(m.keyAt, i) {
			sameKey = append(sameKey, fmt.Sprintf("t.%s = w.%s", name, m.aliases[i]))
		} else {
			others, otherAliases = append(others, name), append(otherAliases, m.aliases[i])
		}
	}
	table, keys, from := m.traits.Table(m.name), m.own(keysTable), m.traits.Table(best)
	matches := strings.Join(sameKey, " AND ")
	const sameEntry = "k.table_name = w.table_name AND k.row_key = w.row_key"
	var shareMatched string
	if m.NotUnique {
		if err := m.deleteDoubled(matches); err != nil {
			return err
		}
		// A row that no merge wrote came from another file too.
		shareMatched = m.updateFrom(keys+" AS k", "k.", matched, sameEntry+" AND w.known = 0", []string{"shared"}, []string{"shared"})
	}
	if m.deletes {
		if err := m.deleteKeys(from, matches, "w.wins = 1 AND w.deleted = 1"); err != nil {
			return err
		}
	}
	const stays = "w.wins = 1 AND w.deleted = 0"
	ranks := []string{"file", "modified", "row_sequence", "loaded_at", "shared"}
	return m.execAll(
		m.updateFrom(table+" AS t", "t.", best, matches+" AND "+stays, others, otherAliases),
		fmt.Sprintf("INSERT INTO %s (%s) SELECT w.%s FROM %s w WHERE %s AND NOT EXISTS (SELECT 1 FROM %[1]s t WHERE %[6]s) ORDER BY w.place",
			table, strings.Join(m.names, ", "), strings.Join(m.aliases, ", w."), from, stays, matches),
		m.updateFrom(keys+" AS k", "k.", best, sameEntry+" AND w.known = 1 AND w.wins = 1", ranks, ranks),
		m.updateFrom(keys+" AS k", "k.", best, sameEntry+" AND w.wins = 0 AND w.shared = 1 AND k.shared = 0", []string{"shared"}, []string{"shared"}),
		fmt.Sprintf("INSERT INTO %s (table_name, row_key, %s) SELECT table_name, row_key, %[2]s FROM %s WHERE known = 0 AND wins = 1", keys, strings.Join(ranks, ", "), from),
		shareMatched,
	)
}

// keyLists returns the key's columns under the table's names and under ours.
func (m *merging) keyLists() (names, aliases string) {
	var own, ours []string
	for _, i := range m.keyAt {
		own, ours = append(own, m.names[i]), append(ours, "w."+m.aliases[i])
	}
	return strings.Join(own, ", "), strings.Join(ours, ", ")
}

// deleteKeys deletes the rows that match those of another table which meet a condition.
func (m *merging) deleteKeys(from, matches, condition string) error {
	table := m.traits.Table(m.name)
	if m.traits.JoinsToUpdate {
		return m.exec(fmt.Sprintf("DELETE t FROM %s AS t JOIN %s w ON %s AND %s", table, from, matches, condition))
	}
	names, aliases := m.keyLists()
	return m.exec(fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT %s FROM %s w WHERE %s)", table, names, aliases, from, condition))
}

// deleteDoubled finds the winners' keys that the table has, and deletes the rows of
// those that have several, as an append may have left.
func (m *merging) deleteDoubled(matches string) error {
	_, aliases := m.keyLists()
	err := m.createTemporary(matched, fmt.Sprintf(`SELECT w.table_name, w.row_key, w.known, %s, count(*) AS copies, 1 AS shared
		FROM %s w JOIN %s t ON %s WHERE w.wins = 1 GROUP BY w.table_name, w.row_key, w.known, %[1]s`, aliases, m.traits.Table(best), m.traits.Table(m.name), matches))
	if err != nil {
		return err
	}
	if found, err := m.exists("FROM " + m.traits.Table(matched) + " WHERE copies > 1"); !found || err != nil {
		return err
	}
	return m.deleteKeys(m.traits.Table(matched), matches, "w.copies > 1")
}

// updateFrom returns a statement that sets columns to values of a temporary table, or "".
func (db *database) updateFrom(table, alias string, from dialect.Name, on string, columns, values []string) string {
	if len(columns) == 0 {
		return ""
	}
	if !db.traits.JoinsToUpdate {
		alias = ""
	}
	assignments := make([]string, len(columns))
	for i, name := range columns {
		assignments[i] = alias + name + " = w." + values[i]
	}
	form := "UPDATE %[1]s SET %[3]s FROM %[2]s w WHERE %[4]s"
	if db.traits.JoinsToUpdate {
		form = "UPDATE %[1]s JOIN %[2]s w ON %[4]s SET %[3]s"
	}
	return fmt.Sprintf(form, table, db.traits.Table(from), strings.Join(assignments, ", "), on)
}
