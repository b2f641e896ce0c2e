package sql

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/dest/sql/winners"
)

// Winning rows meet the table's by way of a temporary table. There the user's columns
// are c0, c1 and so on, so that no name of theirs meets ours. In statements the
// table is t, and the temporary one w.
var incoming = dialect.Name{Table: ownPrefix + "incoming"}

// An applying is the change that some held rows make to the table.
type applying struct {
	*merging
	// wins says for each place whether its row has won.
	wins []bool
	// copies counts for each place the table's rows with its key. It is nil if they were not counted.
	copies []int32
	// replaces says that rows are deleted and added again, not updated.
	replaces bool
	plan     dialect.JoinPlan
}

// apply decides the held rows, and gives the table the winners.
func (m *merging) apply() error {
	a := &applying{merging: m, wins: make([]bool, len(m.held.claims))}
	won, err := m.winners.Decide(m.held.claims, winners.Rules{ByName: m.ByName, Restoring: m.Restoring})
	if err != nil || len(won) == 0 {
		return err
	}
	for _, c := range won {
		a.wins[c.Place] = true
	}
	a.replaces = m.traits.Columnar && !m.UsersOwn && len(m.columns) == len(m.table.Columns)
	if err := m.indexKey(m.Merge); err != nil {
		return err
	}
	if err := a.planJoins(); err != nil {
		return err
	}
	if err := a.change(); err != nil {
		return err
	}
	for _, c := range won {
		if m.NotUnique && a.copies[c.Place] > 0 {
			c.Displace()
		}
		m.winners.Record(c)
	}
	return nil
}

func (a *applying) planJoins() (err error) {
	join := dialect.Join{Table: a.name, Temporary: incoming, Aliases: a.aliases(a.keyAt), Indexed: a.keyIndexed}
	for _, i := range a.keyAt {
		join.Key = append(join.Key, a.columns[i])
	}
	if planner, ok := a.Database.(dialect.JoinPlanner); ok {
		a.plan, err = planner.PlanJoins(a.ctx, a.conn, join)
	}
	if a.plan.From == "" {
		a.plan.From = a.traits.Table(incoming) + " w JOIN " + a.traits.Table(a.name) + " t"
	}
	return err
}

// change updates a row that is alone with its key. Any others, as an append may have left, give way to the winner.
func (a *applying) change() error {
	if !a.replaces || a.NotUnique {
		a.copies = make([]int32, len(a.wins))
		if err := a.withIncoming(a.keyAt, func(int) bool { return true }, a.count); err != nil {
			return err
		}
	}
	updates := func(place int) bool { return !a.replaces && a.copies[place] == 1 && !a.held.deletes[place] }
	goes := func(place int) bool { return !updates(place) && (a.copies == nil || a.copies[place] > 0) }
	var deleted bool
	if err := a.withIncoming(a.keyAt, goes, func() error { deleted = true; return a.delete() }); err != nil {
		return err
	}
	if deleted && a.UsersOwn { // its collation may take a deleted key for one that is spelled otherwise
		if err := a.withIncoming(a.keyAt, updates, func() error { return a.recount(updates) }); err != nil {
			return err
		}
	}
	if len(a.columns) > len(a.keyAt) {
		if err := a.withIncoming(a.allAt(), updates, a.update); err != nil {
			return err
		}
	}
	isAdded := func(place int) bool { return a.wins[place] && !a.held.deletes[place] && !updates(place) }
	return a.Copy(a.ctx, a.conn, a.name, a.columns, a.held.source(isAdded, nil))
}

// withIncoming calls work while the temporary table has some columns of the winners that picks picks, unless there are none.
func (a *applying) withIncoming(at []int, picks func(place int) bool, work func() error) error {
	wanted := func(place int) bool { return a.wins[place] && picks(place) }
	if !slices.ContainsFunc(a.held.claims, func(c winners.Claim) bool { return wanted(int(c.Place)) }) {
		return nil
	}
	drop := a.traits.DropTemporary + " IF EXISTS " + a.traits.Table(incoming)
	if a.traits.DDLCommits { // a rollback spares temporary tables, so a failed merge has left it
		if err := a.exec(drop); err != nil {
			return err
		}
	}
	if err := a.copyIn(at, wanted); err != nil {
		return err
	}
	if err := a.hinted(a.plan.Hint, work); err != nil {
		return err
	}
	return a.exec(drop)
}

func (a *applying) copyIn(at []int, wanted func(place int) bool) error {
	keys := strings.Join(append(a.numbered(false), a.plan.Indexes...), ", ")
	if keys != "" {
		keys = " (" + keys + ")"
	}
	err := a.exec(fmt.Sprintf("CREATE TEMPORARY TABLE %s%s%s AS SELECT %s, k.page AS place FROM %s t, %s k LIMIT 0", a.traits.Table(incoming),
		keys, a.traits.TableOptions, a.pairs(at, "t.%s AS %s", ", "), a.traits.Table(a.name), a.own(winnersTable)))
	if err != nil {
		return err
	}
	var columns []dialect.Column
	for i, alias := range a.aliases(at) {
		columns = append(columns, a.columns[at[i]])
		columns[i].Name = alias
	}
	columns = append(columns, a.define("place", integerType))
	var vectors []*column.Vector
	var place column.Vector
	return a.Copy(a.ctx, a.conn, incoming, columns, a.held.source(wanted, func(batch *dialect.Rows, places []int) {
		place.Reset(integerType, batch.Len)
		for row, n := range places {
			place.Ints[row] = int64(n)
		}
		vectors = vectors[:0]
		for _, i := range at {
			vectors = append(vectors, batch.Vectors[i])
		}
		vectors = append(vectors, &place)
		batch.Vectors = vectors
	}))
}

// count locks the rows that it finds, or a consumer could take one that is then only updated.
func (a *applying) count() error {
	var place int64
	return a.each(fmt.Sprintf("SELECT w.place FROM %s ON %s%s", a.plan.From, a.sameKey(), a.traits.LockRows), nil, []any{&place}, func() { a.copies[place]++ })
}

func (a *applying) recount(picks func(place int) bool) error {
	for place := range a.copies {
		if picks(place) {
			a.copies[place] = 0
		}
	}
	return a.count()
}

func (a *applying) delete() error {
	if a.traits.JoinsToUpdate {
		return a.exec(fmt.Sprintf("DELETE t FROM %s ON %s", a.plan.From, a.sameKey()))
	}
	return a.exec(fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT w.%s FROM %s w)",
		a.traits.Table(a.name), strings.Join(a.names(a.keyAt), ", "), strings.Join(a.aliases(a.keyAt), ", w."), a.traits.Table(incoming)))
}

func (a *applying) update() error {
	others := slices.DeleteFunc(a.allAt(), func(i int) bool { return slices.Contains(a.keyAt, i) })
	if a.traits.JoinsToUpdate {
		return a.exec(fmt.Sprintf("UPDATE %s ON %s SET %s", a.plan.From, a.sameKey(), a.pairs(others, "t.%s = w.%s", ", ")))
	}
	return a.exec(fmt.Sprintf("UPDATE %s AS t SET %s FROM %s w WHERE %s",
		a.traits.Table(a.name), a.pairs(others, "%s = w.%s", ", "), a.traits.Table(incoming), a.sameKey()))
}

// aliases returns the names that these columns have in the temporary table.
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
