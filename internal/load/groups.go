package load

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// Under the option replaceBy, the files with the same values in some path columns
// are a group, of which the table holds only the newest. Each group has an entry
// that names its files: those that have rows, of which there is one unless they came
// before the option was set, and those that may have to take their place.

// groupEntries begins the IDs of those entries.
const groupEntries = ownEntries + "group/"

// A regrouping is what one transaction does to groups. The nil one does nothing.
type regrouping struct {
	// changed has the entries of the groups, and of the files that lose their rows.
	changed map[string]ledger.Entry
	// displaced has those rows, by the file that takes their place.
	displaced map[*job][]*Removal
	// revives says that some files which had been superseded are to be loaded after all.
	revives bool
}

func (r *regrouping) entries() map[string]ledger.Entry {
	if r == nil {
		return map[string]ledger.Entry{}
	}
	return r.changed
}

func (r *regrouping) removals() []*Removal {
	if r == nil {
		return nil
	}
	return slices.Concat(slices.Collect(maps.Values(r.displaced))...)
}

func (r *regrouping) countRemovals() {
	if r == nil {
		return
	}
	for j, removals := range r.displaced {
		for _, removal := range removals {
			j.result.Superseded += removal.Count
		}
	}
}

// groupOf returns the ID of the group of a file with these labels.
func (o Options) groupOf(labels []dest.Label) (string, error) {
	var values []string
	for _, name := range names(o.ReplaceBy) {
		at := slices.IndexFunc(labels, func(l dest.Label) bool { return column.Key(l.Column) == column.Key(name) })
		if at < 0 {
			return "", remedy.Errorf("its path gives no column %q, which %v names; correct that, or leave the file out", name, remedy.Option("replaceBy"))
		}
		values = append(values, fmt.Sprintf("%q=%q", column.Key(name), labels[at].Value))
	}
	slices.Sort(values)
	return fmt.Sprintf("%s%x", groupEntries, xxh3.HashString128(strings.Join(values, ",")).Bytes()), nil
}

func groupEntry(id string, members []string) ledger.Entry {
	quoted := make([]string, len(members))
	for i, member := range members {
		quoted[i] = strconv.Quote(member)
	}
	return ledger.Entry{ID: id, Path: strings.Join(quoted, "\n"), Status: ledger.Status{State: ledger.Delivered}, At: time.Now()}
}

func membersOf(group ledger.Entry) (members []string) {
	for quoted := range strings.SplitSeq(group.Path, "\n") {
		if member, err := strconv.Unquote(quoted); err == nil {
			members = append(members, member)
		}
	}
	return members
}

// regroup leaves out the files that are not the newest of their groups, and has
// each that is take the place of the others.
func (t *txn) regroup(to *target, jobs []*job) (*regrouping, error) {
	by := keysOf(names(t.Options.ReplaceBy))
	if len(jobs) == 0 {
		return nil, nil
	} else if by == "" {
		to.GroupedBy = ""
		return nil, nil
	}
	if to.GroupedBy != by {
		if err := t.groupAll(to, jobs[0].Reading); err != nil {
			return nil, err
		}
		to.GroupedBy = by
	}
	arrivals, arrived := map[string][]*job{}, map[string]bool{}
	for _, j := range jobs {
		id, err := t.Options.groupOf(j.Labels)
		if policy := to.policy(t.Options); err == nil && (policy.NoFileColumn || policy.NoTimeColumn) {
			err = remedy.Errorf("%v needs the columns _file and _loaded_at, to find the rows of earlier files; add them to the table", remedy.Option("replaceBy"))
		}
		if err != nil {
			j.fail(err)
			continue
		}
		arrivals[id], arrived[j.id] = append(arrivals[id], j), true
	}
	groups, err := get(to.tx, slices.Collect(maps.Keys(arrivals)))
	if err != nil {
		return nil, err
	}
	var members []string
	for _, group := range groups {
		members = append(members, membersOf(group)...)
	}
	known, err := get(to.tx, members)
	if err != nil {
		return nil, err
	}
	r := &regrouping{changed: map[string]ledger.Entry{}, displaced: map[*job][]*Removal{}}
	for id, jobs := range arrivals {
		var others []ledger.Entry
		for _, member := range membersOf(groups[id]) {
			if e, ok := known[member]; ok && !arrived[member] {
				others = append(others, e)
			}
		}
		r.choose(t.Options, id, jobs, others)
		t.tellOfOtherColumns(jobs, others)
	}
	if r.revives {
		to.join(t.RunID).NeedsAnotherPass = true
	}
	return r, nil
}

// tellOfOtherColumns points out a path column in which the files of a group differ.
// They may be of several regions, say, and not one file that was sent again.
func (t *txn) tellOfOtherColumns(jobs []*job, others []ledger.Entry) {
	var rivals []dest.Label
	for _, j := range jobs[1:] {
		rivals = append(rivals, j.Labels...)
	}
	for _, e := range others {
		if reading := jobs[0].Reading; e.Holds() && reading != nil && reading.Labels != nil {
			labels, _ := reading.Labels(e.ID)
			rivals = append(rivals, labels...)
		}
	}
	for _, own := range jobs[0].Labels {
		if slices.ContainsFunc(rivals, func(l dest.Label) bool { return l.Column == own.Column && l.Value != own.Value }) {
			t.tell(remedy.Sprintf("files that differ in the path column %q have taken each other's place; to keep one for each value of it, pass %v and run %v on the superseded files",
				own.Column, remedy.Set("replaceBy", strings.Join(append(names(t.Options.ReplaceBy), own.Column), ",")), remedy.Command("forget")))
		}
	}
}

// choose decides one group, given the files that arrive and its others.
func (r *regrouping) choose(o Options, group string, jobs []*job, others []ledger.Entry) {
	rankOf := func(j *job) ledger.Entry { return ledger.Entry{ID: j.id, Rank: j.rank} }
	newest := slices.MaxFunc(jobs, func(a, b *job) int { return o.compareRanks(rankOf(a), rankOf(b)) })
	isNewer := func(e ledger.Entry) bool { return o.compareRanks(e, rankOf(newest)) > 0 }
	wins := !slices.ContainsFunc(others, func(e ledger.Entry) bool { return e.Holds() && isNewer(e) })
	hasRows := slices.ContainsFunc(others, func(e ledger.Entry) bool { return e.Rows > 0 }) ||
		slices.ContainsFunc(jobs, func(j *job) bool { return j.earlier.Rows > 0 || j.hasRows() })
	if wins && hasRows && newest.isBlank() {
		newest.fail(ErrBlank)
		if newest.earlier.Holds() {
			others = append(others, newest.earlier)
		}
		if rest := undecided(jobs); len(rest) > 0 {
			r.choose(o, group, rest, others)
		}
		return
	}
	r.changed[group] = groupEntry(group, append(idsOf(others), idsOfJobs(jobs)...))
	for _, j := range jobs {
		loses := j != newest || !wins
		if j.earlier.Holds() && (loses || j.fate == ledger.Stay) {
			j.fate = ledger.Supersede
		}
		if loses {
			j.result = dest.Result{Outcome: dest.Outdated, Repeated: j.result.Repeated}
		}
	}
	for _, e := range others {
		switch {
		case !wins:
		case e.Holds():
			r.displace(e, newest)
		case e.State == ledger.Superseded && isNewer(e): // the file that beat it has gone back in time
			e.State, r.revives = ledger.Forgotten, true
			r.changed[e.ID] = e
		}
	}
}

func (r *regrouping) displace(e ledger.Entry, by *job) {
	r.displaced[by] = append(r.displaced[by], &Removal{Entry: e, Rows: true, Aside: true, Count: e.Rows})
	state := e.State
	if state == ledger.Delivered || state == ledger.Marked {
		state, e.At = ledger.Superseded, time.Now()
	}
	r.changed[e.ID] = withoutRows(e, state)
}

// reviveSuperseded has the next run choose again in the groups of files that have been unloaded.
func (t *txn) reviveSuperseded(unloaded []string) error {
	if len(t.live.ReplaceBy) == 0 {
		return nil
	}
	slices.Sort(unloaded)
	isUnloaded := func(id string) bool { _, found := slices.BinarySearch(unloaded, id); return found }
	var rivals []string
	for group, err := range entries(t.live.tx.Page, ledger.Query{Prefix: groupEntries}) {
		if err != nil {
			return err
		}
		if members := membersOf(group); slices.ContainsFunc(members, isUnloaded) {
			rivals = append(rivals, members...)
		}
	}
	found, err := get(t.live.tx, slices.Compact(slices.Sorted(slices.Values(rivals))))
	if err != nil {
		return err
	}
	revived := slices.DeleteFunc(inOrder(found), func(e ledger.Entry) bool { return e.State != ledger.Superseded })
	for i := range revived {
		revived[i].State, revived[i].At = ledger.Forgotten, time.Now()
	}
	return put(t.live.tx, revived)
}

// groupAll puts the files that were loaded under other options in their groups.
func (t *txn) groupAll(to *target, reading *dest.Reading) error {
	if reading == nil || reading.Labels == nil {
		return nil
	}
	members := map[string][]string{}
	for e, err := range entries(to.tx.Page, ledger.Query{}) {
		if err != nil {
			return err
		}
		if isOwn(e) || !e.Holds() && e.State != ledger.Superseded {
			continue
		}
		labels, selected := reading.Labels(e.ID)
		if group, err := t.Options.groupOf(labels); selected && err == nil {
			members[group] = append(members[group], e.ID)
		}
	}
	groups := map[string]ledger.Entry{}
	for id, ids := range members {
		groups[id] = groupEntry(id, ids)
	}
	return put(to.tx, inOrder(groups))
}
