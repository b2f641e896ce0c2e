package model_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file is the model: what a destination holds after a run, by the docs. It uses
// nothing of the product. Where the docs allow several results, as for the order of a
// run's files or the moment of a kill, it returns them all.

// A state is a source, and all that a destination holds and remembers.
type state struct {
	source  map[string]file
	records map[string]record
	rows    []row
	// loads has the files whose rows count, including those that have lost all their keys.
	loads []load
	// These have the rows that were moved aside, the files that were moved away, and the lines of all manifests.
	superseded, archive, manifests []string
	// unlisted has the lines that the next manifest is to have.
	unlisted []string
	// upserted has the options of each table's latest upsert.
	upserted map[string]settings
	// byName has the tables whose files were last ranked by name.
	byName map[string]bool
	// failed says that the latest run must end with status 1.
	failed bool
}

// A record is what a destination remembers of a name.
type record struct {
	state string // as sluice history has it
	// seen is the version that is in that state. current is the one that counts as
	// delivered, and loaded the one whose bytes were last read.
	seen, current, loaded file
	rank                  int    // the hour at which it first had the loaded bytes
	original              string // of a duplicate
	// unloaded is the version whose bytes are kept out.
	unloaded file
	// sent says that it has a copy, and moved that it was archived, so that its name is free.
	sent, moved bool
}

// A load is one version of a file, as a table took it.
type load struct {
	name           string
	file           file
	rank           int
	kept, upserted bool
	rows           []row
}

// A row is one of a table, or a whole copy.
type row struct {
	table, name, values string
	// kept says that it stays, whatever becomes of its name.
	kept bool
	// These are set by an upsert. A deleted row only holds its key's rank.
	key            string
	rank, sequence int
	ranked         bool
	deleted        bool
}

func (s state) clone() state {
	s.source, s.records, s.upserted = maps.Clone(s.source), maps.Clone(s.records), maps.Clone(s.upserted)
	s.byName = maps.Clone(s.byName)
	s.rows, s.loads, s.unlisted = slices.Clone(s.rows), slices.Clone(s.loads), slices.Clone(s.unlisted)
	s.superseded, s.archive, s.manifests = slices.Clip(s.superseded), slices.Clip(s.archive), slices.Clip(s.manifests)
	return s
}

func (s state) due(name string) bool {
	r := s.records[name]
	if r.state == "unloaded" && r.unloaded != none && r.unloaded.rows == s.source[name].rows {
		return false
	}
	return r.seen != s.source[name] || r.state == "failed" || r.state == "forgotten"
}

func (s state) setAside(name string) bool {
	return !s.due(name) && (s.records[name].state == "skipped" || s.records[name].state == "unloaded")
}

// with returns s after it has seen a file's present version, and sent nothing.
func (s state) with(name, outcome string) state {
	s = s.clone()
	r := s.records[name]
	r.state, r.seen = outcome, s.source[name]
	s.records[name], s.failed = r, s.failed || outcome == "failed"
	return s
}

// run returns what a run may leave when it ends, and when it is stopped on the way.
func (j job) run(s state) (ended, stopped []state) {
	s.failed = false
	selected := j.selection(s)
	if limit := j.number("maxObjects"); limit > 0 && len(selected) > limit || j.namesContradictTimes(s, selected) {
		s.failed = true
		return []state{s}, []state{s}
	}
	if j.get("mode") == "replace" {
		ended, stopped = j.replace(s, selected)
	} else {
		ended, stopped = j.deliverAll(s, selected)
	}
	for i, s := range ended {
		stopped = append(stopped, s)
		if len(s.unlisted) > 0 {
			s.manifests, s.unlisted = slices.Concat(s.manifests, s.unlisted), nil
			stopped = append(stopped, s)
		}
		var marking, mirroring []state
		if j.has("doneMarker") {
			s, marking = j.markDone(s)
		}
		if j.has("mirror") {
			s, mirroring = j.mirror(s)
		} else if j.has("archiveTo") {
			s = j.moveAway(s, selected)
		}
		ended[i], stopped = s, slices.Concat(stopped, marking, mirroring)
	}
	return ended, stopped
}

// deliverAll takes the files that are due, in every order.
func (j job) deliverAll(start state, selected []string) (ended, stopped []state) {
	visited := map[string]bool{}
	var from func(s state, tried []string)
	from = func(s state, tried []string) {
		id := s.id() + strings.Join(slices.Sorted(slices.Values(tried)), " ")
		if visited[id] {
			return
		}
		visited[id], stopped = true, append(stopped, s)
		done := true
		for _, name := range selected {
			held := slices.Contains(markers, name) && !j.has("markDelivered") && j.isOpen(s, name)
			if !s.due(name) && !j.needsRepair(s, name) || slices.Contains(tried, name) || j.waits(s.source, name) || held {
				continue
			}
			done = false
			for _, next := range j.deliver(s, name) {
				if next.records[name].state == "failed" {
					from(next, append(slices.Clip(tried), name))
				} else {
					from(next, tried)
				}
			}
			if j.stopped && !j.to.isDatabase() { // a file that was in flight is in doubt
				from(s.with(name, "failed"), append(slices.Clip(tried), name))
			}
			if !j.stopped && j.get("mode") != "upsert" && !j.hasAny("skipDuplicates", "replaceBy", "as") {
				break // no other order can differ
			}
		}
		if done {
			ended = append(ended, s)
		}
	}
	from(start, nil)
	return ended, stopped
}

// deliver returns what may come of one file that is due.
func (j job) deliver(before state, name string) (outcomes []state) {
	f, r, table := before.source[name], before.records[name], j.table(name)
	changed := r.current != none && r.current != f && !r.moved
	failure := before.with(name, "failed")
	switch was := before.upserted[table]; {
	case j.has("markDelivered"):
	case was != nil && !upserts(j), was.has("sequence") && !j.has("sequence"), was.has("deleteWhen") && !j.has("deleteWhen"):
		return []state{failure}
	case before.byName[table] && j.ranksFiles() && !j.has("orderBy"):
		return []state{failure}
	case changed && j.get("onChange") == "fail":
		return []state{failure}
	case changed && j.get("onChange") == "ignore":
		return []state{before.with(name, "skipped")}
	case j.to.takesRows && f.badRows() > j.number("maxBadRows"):
		return []state{failure}
	case j.get("schema") == "strict" && j.shapesDiffer, j.to.takesRows && j.hasNumberNotes && strings.Contains(f.rows, ",n"):
		// The model has no types. Where they may not fit, the file loads whole or not at all.
		outcomes = append(outcomes, failure)
	}

	s := before.clone()
	if r.moved { // it is another file of that name
		if r = (record{}); j.to.takesRows && !j.has("replaceBy") {
			s.keep(name)
		}
	}
	if j.has("markDelivered") {
		r.state, r.seen, r.current = "marked", f, f
		s.records[name] = r
		return []state{s}
	}
	if copies(j) {
		return j.copy(before, name)
	}
	next := load{name: name, file: f, rank: f.hour, upserted: upserts(j), rows: j.rows(name, f)}
	if r.loaded.rows == f.rows {
		next.rank = r.rank
	}
	s.records[name] = record{state: "delivered", seen: f, current: f, loaded: f, rank: next.rank}
	includes := r.loaded != none && j.includes(f, r.loaded)
	if j.has("replaceBy") && next.rank < r.rank && j.hasNewerRivalDue(before, next) { // the two may commit together
		together := s.clone()
		j.supersede(&together, name)
		outcomes = append(outcomes, together)
	}
	switch {
	case upserts(j):
		if !j.upsert(&s, next, r, includes) {
			outcomes = append(outcomes, failure)
		}
		s.byName[table] = j.get("orderBy") == "name"
		return append(outcomes, s)
	case j.has("replaceBy") && !j.takeGroup(&s, next):
		return append(outcomes, s)
	case !includes && changed && j.get("onChange") == "keep":
		s.keep(name)
	default:
		j.retire(&s, name, !includes)
	}

	// A file is surely known by the bytes that were loaded, and perhaps by those that it grew from.
	known := false
	for _, other := range s.loads {
		if j.has("skipDuplicates") && j.table(other.name) == table && j.includes(other.file, f) && len(next.rows) > 0 {
			duplicate := s.clone()
			duplicate.records[name] = record{state: "duplicate", seen: f, loaded: f, rank: next.rank, original: other.name}
			// Of two that the run reads, either may be left out.
			readToo := !other.kept && s.due(other.name) && slices.Contains(j.selection(s), other.name)
			outcomes, known = append(outcomes, duplicate), known || other.file.rows == f.rows && !readToo
		}
	}
	if known {
		return outcomes
	}
	s.loads, s.rows = append(s.loads, next), append(s.rows, next.rows...)
	return append(outcomes, s)
}

func (j job) ranksFiles() bool { return upserts(j) || j.has("replaceBy") }

func (j job) includes(f, earlier file) bool { return strings.HasPrefix(j.bytes(f), j.bytes(earlier)) }

func (s *state) keep(name string) {
	for i := range s.rows {
		s.rows[i].kept = s.rows[i].kept || s.rows[i].name == name
	}
	for i := range s.loads {
		s.loads[i].kept = s.loads[i].kept || s.loads[i].name == name
	}
}

// retire takes a file's rows out, and returns them. If they are lost to the table, they are set aside.
func (j job) retire(s *state, name string, lost bool) (gone []row) {
	s.rows = slices.DeleteFunc(s.rows, func(r row) bool {
		if r.name != name || r.kept {
			return false
		}
		if gone = append(gone, r); lost && database(j) && !r.deleted {
			s.superseded = append(s.superseded, r.String())
		}
		return true
	})
	s.loads = slices.DeleteFunc(s.loads, func(l load) bool { return l.name == name && !l.kept })
	if lost {
		j.revive(s, name)
	}
	return gone
}

// revive makes due the duplicates of a file whose rows have gone, unless another file has the same.
func (j job) revive(s *state, name string) {
	for other, r := range s.records {
		if r.original != name {
			continue
		}
		if at := slices.IndexFunc(s.loads, func(l load) bool {
			return j.table(l.name) == j.table(name) && (l.file.rows == r.loaded.rows || l.name == name && j.includes(l.file, r.loaded))
		}); at >= 0 {
			r.original = s.loads[at].name
		} else if r.state == "duplicate" {
			r = record{state: "forgotten", seen: r.seen}
		}
		s.records[other] = r
	}
}

// takeGroup lets a file supersede the others of its day, unless one of them is newer.
func (j job) takeGroup(s *state, next load) bool {
	rivals := slices.DeleteFunc(slices.Clone(s.loads), func(l load) bool {
		return l.name == next.name || day(l.name) != day(next.name) || j.table(l.name) != j.table(next.name)
	})
	wins := !slices.ContainsFunc(rivals, func(l load) bool { return j.compare(l.name, l.rank, next.name, next.rank) > 0 })
	if !wins {
		rivals = []load{next}
	}
	for _, loser := range rivals {
		j.supersede(s, loser.name)
	}
	if wins {
		s.byName[j.table(next.name)] = j.get("orderBy") == "name"
		j.reconsider(s, next.name, func(other string, r record) bool { return j.compare(other, r.rank, next.name, next.rank) > 0 })
	}
	return wins
}

// reconsider has some superseded files of a file's day loaded again.
func (j job) reconsider(s *state, name string, picks func(string, record) bool) {
	for other, r := range s.records {
		if r.state == "superseded" && day(other) == day(name) && j.table(other) == j.table(name) && picks(other, r) {
			s.forget(other)
		}
	}
}

func (j job) supersede(s *state, name string) {
	j.retire(s, name, true)
	r := s.records[name]
	if r.current = none; r.state == "delivered" || r.state == "marked" {
		r.state = "superseded"
	}
	s.records[name] = r
}

func (j job) hasNewerRivalDue(s state, next load) bool {
	return slices.ContainsFunc(j.selection(s), func(name string) bool {
		return s.due(name) && day(name) == day(next.name) && j.table(name) == j.table(next.name) && j.compare(name, s.source[name].hour, next.name, next.rank) > 0
	})
}

// replace makes each table the rows of its selected files, or leaves it as it was.
func (j job) replace(start state, selected []string) (ended, stopped []state) {
	ended, stopped = []state{start}, []state{start}
	for table, names := range j.byTable(selected) {
		names = slices.DeleteFunc(names, start.setAside)
		ended = each(ended, func(s state) []state { return j.replaceTable(s, table, names) })
		stopped = append(stopped, each(stopped, func(s state) (all []state) {
			for _, next := range j.replaceTable(s, table, names) {
				all = append(append(all, next), s.partlyFailedAs(next)...)
			}
			return all
		})...)
	}
	return ended, stopped
}

func (j job) replaceTable(before state, table string, names []string) (outcomes []state) {
	empty := before.clone()
	empty.failed, empty.upserted[table], empty.byName[table] = false, nil, false
	empty.loads = slices.DeleteFunc(empty.loads, func(l load) bool { return j.table(l.name) == table })
	empty.rows = slices.DeleteFunc(empty.rows, func(r row) bool { return r.table == table })
	for name, r := range before.records {
		if delete(empty.records, name); j.table(name) != table {
			empty.records[name] = r
		} else if r.state == "skipped" || r.state == "unloaded" {
			empty.records[name] = record{state: r.state, seen: r.seen, unloaded: r.unloaded}
		}
	}
	j.stopped = false
	filled, _ := j.deliverAll(empty, names)
	for _, s := range filled {
		if !s.failed && len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return j.waits(s.source, name) }) {
			s.failed = before.failed
			outcomes = append(outcomes, s)
			continue
		}
		held := before
		for _, name := range names {
			if s.records[name].state == "failed" {
				held = held.with(name, "failed")
			}
		}
		outcomes = append(outcomes, held)
	}
	return outcomes
}

// partlyFailedAs returns s with each subset of another state's failures.
func (s state) partlyFailedAs(other state) []state {
	all := []state{s}
	for name, r := range other.records {
		if r.state == "failed" && r != s.records[name] {
			all = append(all, each(all, func(s state) []state { return []state{s.with(name, "failed")} })...)
		}
	}
	return all
}

// moveAway archives the files that were received and are old enough. A replace moves all of a table's or none.
func (j job) moveAway(s state, selected []string) state {
	s = s.clone()
	for _, names := range j.byTable(selected) {
		names = slices.DeleteFunc(names, func(name string) bool { return s.setAside(name) || j.has("marker") && slices.Contains(markers, name) })
		ready := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return s.due(name) || s.source[name].isYoung() || !slices.Contains([]string{"delivered", "duplicate", "superseded"}, s.records[name].state)
		})
		if j.get("mode") == "replace" && (len(ready) < len(names) || slices.ContainsFunc(names, func(name string) bool { return j.waits(s.source, name) })) {
			continue
		}
		for _, name := range ready {
			r := s.records[name]
			r.state, r.seen, r.moved = "archived", none, true
			s.records[name], s.archive = r, append(s.archive, j.bytes(s.source[name]))
			delete(s.source, name)
		}
	}
	return s
}

// noticesMove reports whether a run must see that the source is one that it knows under another name.
func (j job) noticesMove(s state) bool {
	known := slices.DeleteFunc(j.selection(s), func(name string) bool {
		f, r := s.source[name], s.records[name]
		return r.state != "delivered" || r.loaded != f || !slices.ContainsFunc(s.rows, func(r row) bool { return r.name == name && !r.kept && !r.deleted })
	})
	return (len(known) > 1 || len(known) == 1 && !j.has("skipDuplicates")) && !replaces(j) && !j.hasAny("newSource", "markDelivered", "latest")
}

func (s *state) forget(name string) {
	if r := s.records[name]; r.state != "" && r.state != "archived" {
		r.state, r.current = "forgotten", none
		s.records[name] = r
	}
}

func (s *state) skip(name string) {
	if r := s.records[name]; r.state == "failed" || r.state == "forgotten" {
		r.state = "skipped"
		s.records[name] = r
	}
}

func (r row) String() string { return r.name + " " + r.values }

// id is the same for equal states.
func (s state) id() string {
	parts := slices.Concat(s.superseded, s.manifests, s.unlisted)
	for _, r := range s.rows {
		parts = append(parts, fmt.Sprint(r.name, r.key, r.values, r.deleted, r.kept, r.rank, r.ranked))
	}
	for _, l := range s.loads {
		parts = append(parts, fmt.Sprint(l.name, l.file.hour, l.rank, l.kept, l.upserted))
	}
	for name, r := range s.records {
		parts = append(parts, fmt.Sprint(name, r.state, r.seen.hour, r.current.hour, r.loaded.hour, r.rank, r.original, r.sent, r.moved, r.unloaded.hour))
	}
	slices.Sort(parts)
	return fmt.Sprint(parts, len(s.source), len(s.unlisted), s.upserted, s.byName, s.failed)
}

// each returns all that may come of any of the states, without repeats.
func each(states []state, step func(state) []state) (all []state) {
	seen := map[string]bool{}
	for _, s := range states {
		for _, next := range step(s) {
			if id := next.id(); !seen[id] {
				seen[id], all = true, append(all, next)
			}
		}
	}
	return all
}
