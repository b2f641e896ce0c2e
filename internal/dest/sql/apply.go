package sql

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
)

// Winning rows reach the table by way of temporary tables. There the user's columns
// are c0, c1 and so on, so that no name of theirs meets ours. In statements the
// table is t, and a temporary one w.
var (
	incoming = dialect.Name{Table: ownPrefix + "incoming"}
	matched  = dialect.Name{Table: ownPrefix + "matched"}
)

// An applying is the change that some held rows make to the table.
type applying struct {
	*merging
	// wins says for each place whether its row has won, and anyDeletes that a winner deletes its key.
	wins       []bool
	anyDeletes bool
	// replaces says that rows are deleted and added again, not updated.
	replaces bool
}

// apply decides the held rows, and gives the table the winners.
func (m *merging) apply() error {
	a := &applying{merging: m, wins: make([]bool, len(m.held.claims))}
	won, err := m.winners.Decide(m.held.claims, winners.Rules{ByName: m.ByName, Restoring: m.Restoring})
	if err != nil || len(won) == 0 {
		return err
	}
	for _, c := range won {
		a.wins[c.Place], a.anyDeletes = true, a.anyDeletes || m.held.deletes[c.Place]
	}
	a.replaces = m.traits.Columnar && !m.UsersOwn && len(m.columns) == len(m.table.Columns)
	if err := m.indexKey(m.Merge); err != nil {
		return err
	}
	displaced, err := a.change()
	for _, c := range won {
		if displaced != nil && displaced[c.Place] {
			c.Displace()
		}
		m.winners.Record(c)
	}
	return err
}

// change also says, where the table may have rows that no merge wrote, at which places it had the key.
func (a *applying) change() (displaced []bool, err error) {
	drop := func(name dialect.Name) string { return a.traits.DropTemporary + " IF EXISTS " + a.traits.Table(name) }
	cleanUp := []string{drop(incoming)}
	if a.NotUnique {
		cleanUp = append(cleanUp, drop(matched))
	}
	if a.traits.DDLCommits { // a rollback spares temporary tables, so a failed merge has left them
		if err := a.execAll(cleanUp...); err != nil {
			return nil, err
		}
	}
	if err := a.copyIn(); err != nil {
		return nil, err
	}
	var hint dialect.Hint
	if planner, ok := a.Database.(dialect.JoinPlanner); ok {
		hint = planner.PlanJoins(incoming, append(a.aliases(a.keyAt), "deletes"), a.keyIndexed)
	}
	err = a.hinted(hint, func() (err error) {
		if a.NotUnique {
			if displaced, err = a.deleteDoubled(); err != nil {
				return err
			}
		}
		switch {
		case a.replaces:
			return a.replace()
		case a.NotUnique && !slices.Contains(displaced, true):
			return a.exec(a.insert() + " WHERE w.deletes = 0")
		}
		return a.update()
	})
	if err != nil {
		return nil, err
	}
	return displaced, a.execAll(cleanUp...)
}

// aliases returns the names that these columns have in a temporary table.
func (a *applying) aliases(at []int) (aliases []string) {
	for _, i := range at {
		aliases = append(aliases, fmt.Sprint("c", i))
	}
	return aliases
}

// names returns the quoted names that they have in the table.
func (a *applying) names(at []int) (names []string) {
	for _, i := range at {
		names = append(names, a.traits.Name(a.columns[i].Name))
	}
	return names
}

// pairs formats the name and the alias of each of these columns.
func (a *applying) pairs(at []int, format, separator string) string {
	pairs := a.names(at)
	for i, alias := range a.aliases(at) {
		pairs[i] = fmt.Sprintf(format, pairs[i], alias)
	}
	return strings.Join(pairs, separator)
}

func (a *applying) sameKey() string { return a.pairs(a.keyAt, "t.%s = w.%s", " AND ") }

func (a *applying) allAt() []int {
	all := make([]int, len(a.columns))
	for i := range all {
		all[i] = i
	}
	return all
}

// copyIn fills the table of incoming rows. To replace rows, it needs only their keys.
func (a *applying) copyIn() error {
	at := a.keyAt
	if !a.replaces {
		at = a.allAt()
	}
	err := a.createTemporary(incoming, fmt.Sprintf("SELECT %s, k.page AS place, k.page AS deletes FROM %s t, %s k LIMIT 0",
		a.pairs(at, "t.%s AS %s", ", "), a.traits.Table(a.name), a.own(winnersTable)))
	if err != nil {
		return err
	}
	var columns []dialect.Column
	for i, alias := range a.aliases(at) {
		columns = append(columns, a.columns[at[i]])
		columns[i].Name = alias
	}
	columns = append(columns, a.define("place", integerType), a.define("deletes", integerType))
	var vectors []*column.Vector
	var place, deletes column.Vector
	return a.Copy(a.ctx, a.conn, incoming, columns, a.held.source(func(place int) bool { return a.wins[place] }, func(batch *dialect.Rows, places []int) {
		place.Reset(integerType, batch.Len)
		deletes.Reset(integerType, batch.Len)
		for row, n := range places {
			if place.Ints[row] = int64(n); a.held.deletes[n] {
				deletes.Ints[row] = 1
			}
		}
		vectors = vectors[:0]
		for _, i := range at {
			vectors = append(vectors, batch.Vectors[i])
		}
		vectors = append(vectors, &place, &deletes)
		batch.Vectors = vectors
	}))
}

func (a *applying) createTemporary(name dialect.Name, query string) error {
	return a.exec(fmt.Sprintf("CREATE TEMPORARY TABLE %s%s AS %s", a.traits.Table(name), a.traits.TableOptions, query))
}

// deleteDoubled finds the places whose keys the table has, and deletes the rows of
// those that have several, as an append may have left.
func (a *applying) deleteDoubled() (found []bool, err error) {
	err = a.createTemporary(matched, fmt.Sprintf("SELECT w.place, w.%s, count(*) AS copies FROM %s w JOIN %s t ON %s GROUP BY w.place, w.%[1]s",
		strings.Join(a.aliases(a.keyAt), ", w."), a.traits.Table(incoming), a.traits.Table(a.name), a.sameKey()))
	if err != nil {
		return nil, err
	}
	found = make([]bool, len(a.wins))
	var place, copies int64
	var doubled bool
	err = a.each("SELECT place, copies FROM "+a.traits.Table(matched), nil, []any{&place, &copies}, func() { found[place], doubled = true, doubled || copies > 1 })
	if err != nil || !doubled {
		return found, err
	}
	return found, a.deleteKeys(matched, "w.copies > 1")
}

// deleteKeys deletes the rows that match those of a temporary table which meet a condition.
func (a *applying) deleteKeys(from dialect.Name, condition string) error {
	table := a.traits.Table(a.name)
	if a.traits.JoinsToUpdate {
		return a.exec(fmt.Sprintf("DELETE t FROM %s AS t JOIN %s w ON %s AND %s", table, a.traits.Table(from), a.sameKey(), condition))
	}
	return a.exec(fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT w.%s FROM %s w WHERE %s)",
		table, strings.Join(a.names(a.keyAt), ", "), strings.Join(a.aliases(a.keyAt), ", w."), a.traits.Table(from), condition))
}

func (a *applying) replace() error {
	if err := a.deleteKeys(incoming, "true"); err != nil {
		return err
	}
	return a.Copy(a.ctx, a.conn, a.name, a.columns, a.held.source(func(place int) bool { return a.wins[place] && !a.held.deletes[place] }, nil))
}

func (a *applying) update() error {
	if a.anyDeletes {
		if err := a.deleteKeys(incoming, "w.deletes = 1"); err != nil {
			return err
		}
	}
	table, from := a.traits.Table(a.name), a.traits.Table(incoming)
	others := slices.DeleteFunc(a.allAt(), func(i int) bool { return slices.Contains(a.keyAt, i) })
	var update string
	switch {
	case len(others) == 0:
	case a.traits.JoinsToUpdate:
		update = fmt.Sprintf("UPDATE %s AS t JOIN %s w ON %s AND w.deletes = 0 SET %s", table, from, a.sameKey(), a.pairs(others, "t.%s = w.%s", ", "))
	default:
		update = fmt.Sprintf("UPDATE %s AS t SET %s FROM %s w WHERE %s AND w.deletes = 0", table, a.pairs(others, "%s = w.%s", ", "), from, a.sameKey())
	}
	return a.execAll(update, fmt.Sprintf("%s LEFT JOIN %s t ON %s WHERE w.deletes = 0 AND t.%s IS NULL ORDER BY w.place", a.insert(), table, a.sameKey(), a.names(a.keyAt)[0]))
}

// insert returns the start of a statement that adds incoming rows.
func (a *applying) insert() string {
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT w.%s FROM %s w",
		a.traits.Table(a.name), a.traits.Names("", a.columns), strings.Join(a.aliases(a.allAt()), ", w."), a.traits.Table(incoming))
}
