package model_test

import (
	"cmp"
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
	// superseded has the rows that were moved aside, and archive each file that was moved away.
	superseded, archive []string
	upserted            map[string]bool // by table
	// failed says that the latest run must end with status 1.
	failed bool
}

// A record is what a destination remembers of a name.
type record struct {
	state string // as sluice history has it
	// seen is the version that is in that state. current is the one that counts as
	// delivered, and loaded the one whose bytes were last read.
	seen, current, loaded file
	// bytes are those of a file that was archived, or left out as a duplicate.
	bytes    string
	rank     int    // the hour at which it first had the loaded bytes
	original string // of a duplicate
	sent     bool   // a copy was
}

// A row is one of a table, or a whole copy.
type row struct {
	table, name, values string
	from                string // the bytes of its file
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
	s.rows, s.superseded, s.archive = slices.Clone(s.rows), slices.Clone(s.superseded), slices.Clone(s.archive)
	return s
}

func (s state) due(name string) bool {
	r := s.records[name]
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
	selected := j.selection(s.source)
	if limit := j.number("maxObjects"); limit > 0 && len(selected) > limit {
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
		if j.has("mirror") {
			var partly []state
			ended[i], partly = j.mirror(s)
			stopped = append(stopped, partly...)
		} else if j.has("archiveTo") {
			ended[i] = j.moveAway(s, selected)
		}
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
			missing := j.has("repair") && s.records[name].current == s.source[name] && !s.setAside(name) &&
				!slices.ContainsFunc(s.rows, func(r row) bool { return r.name == name })
			if !s.due(name) && !missing || slices.Contains(tried, name) || j.waits(s.source, name) {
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
			if !j.stopped && j.get("mode") != "upsert" && !j.has("skipDuplicates") && !j.has("replaceBy") {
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
	changed := r.current != (file{}) && r.current != f
	upserts := j.get("mode") == "upsert"
	switch {
	case j.has("markDelivered"):
		s := before.with(name, "marked")
		r = s.records[name]
		r.current = f
		s.records[name] = r
		return []state{s}
	case before.upserted[table] && !upserts, changed && j.get("onChange") == "fail":
		return []state{before.with(name, "failed")}
	case changed && j.get("onChange") == "ignore":
		return []state{before.with(name, "skipped")}
	case j.to.takesRows && f.badRows() > j.number("maxBadRows"):
		return []state{before.with(name, "failed")}
	case j.get("schema") == "strict" && j.shapesDiffer:
		outcomes = append(outcomes, before.with(name, "failed"))
	}

	s, bytes := before.with(name, "delivered"), j.bytes(f)
	includes := r.loaded != (file{}) && strings.HasPrefix(bytes, j.bytes(r.loaded))
	switch {
	case upserts:
	case !includes && changed && j.get("onChange") == "keep":
		s.keep(name)
	default:
		s.retire(name, !includes, j.to.isDatabase())
	}
	if r.loaded.rows != f.rows || r.loaded == (file{}) {
		r.rank = f.hour
	}
	s.records[name] = record{state: "delivered", seen: f, current: f, loaded: f, rank: r.rank, sent: true}

	if j.has("skipDuplicates") && !upserts {
		// A file is surely known by its present bytes. The ledger may have forgotten earlier ones.
		known := false
		for _, other := range s.rows {
			if other.table == table && strings.HasPrefix(other.from, bytes) {
				theirs := before.records[other.name]
				known = known || other.from == bytes && (theirs.state == "archived" && theirs.bytes == bytes || !other.kept)
				duplicate := s.clone()
				duplicate.records[name] = record{state: "duplicate", seen: f, current: f, bytes: bytes, original: other.name}
				outcomes = append(outcomes, duplicate)
			}
		}
		if known {
			return outcomes
		}
	}
	for _, incoming := range j.rows(name, f) {
		if incoming.rank = r.rank; upserts {
			s.upsert(incoming, j)
		} else {
			s.rows = append(s.rows, incoming)
		}
	}
	s.upserted[table] = s.upserted[table] || upserts
	return append(outcomes, s)
}

func (s *state) keep(name string) {
	for i := range s.rows {
		s.rows[i].kept = s.rows[i].kept || s.rows[i].name == name
	}
}

// retire takes a file's rows out. If they are lost to the table, its duplicates are due.
func (s *state) retire(name string, lost, setAside bool) {
	s.rows = slices.DeleteFunc(s.rows, func(r row) bool {
		gone := r.name == name && !r.kept
		if gone && lost && setAside && !r.deleted {
			s.superseded = append(s.superseded, r.String())
		}
		for other, theirs := range s.records {
			if gone && lost && theirs.state == "duplicate" && theirs.original == name && strings.HasPrefix(r.from, theirs.bytes) {
				s.records[other] = record{state: "forgotten", seen: theirs.seen}
			}
		}
		return gone
	})
}

// upsert lets a row take its key, unless a newer one has it.
func (s *state) upsert(incoming row, j job) {
	sameKey := func(r row) bool { return r.table == incoming.table && r.key == incoming.key }
	for _, r := range s.rows {
		byFile := cmp.Or(cmp.Compare(r.rank, incoming.rank), strings.Compare(r.name, incoming.name))
		if j.get("orderBy") == "name" {
			byFile = strings.Compare(r.name, incoming.name)
		}
		if r.name == incoming.name && !r.kept { // a file's latest version speaks for it
			byFile = 0
		}
		if sameKey(r) && r.ranked && cmp.Or(cmp.Compare(r.sequence, incoming.sequence), byFile) > 0 {
			return
		}
	}
	incoming.ranked = true
	s.rows = append(slices.DeleteFunc(s.rows, sameKey), incoming)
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
	empty.failed, empty.upserted[table] = false, false
	empty.rows = slices.DeleteFunc(empty.rows, func(r row) bool { return r.table == table })
	for name, r := range before.records {
		if delete(empty.records, name); j.table(name) != table {
			empty.records[name] = r
		} else if r.state == "skipped" || r.state == "unloaded" {
			empty.records[name] = record{state: r.state, seen: r.seen}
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

// mirror deletes the copies whose source is gone, unless that is all of them.
func (j job) mirror(s state) (ended state, partly []state) {
	var copies int
	var orphans []string
	for name, r := range s.records {
		if !r.sent || !j.matches(name) {
			continue
		}
		if _, present := s.source[name]; !present {
			orphans = append(orphans, name)
		}
		copies++
	}
	if len(orphans) == copies && copies > 0 && !j.has("force") {
		s.failed = true
		return s, nil
	}
	partly = []state{s}
	for _, name := range orphans {
		for _, s := range partly {
			ended = s.clone()
			ended.retire(name, false, false)
			delete(ended.records, name)
			partly = append(partly, ended)
		}
	}
	return partly[len(partly)-1], partly
}

// moveAway archives the files that were received and are old enough. A replace moves all of a table's or none.
func (j job) moveAway(s state, selected []string) state {
	s = s.clone()
	for _, names := range j.byTable(selected) {
		names = slices.DeleteFunc(names, s.setAside)
		ready := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return s.due(name) || s.source[name].isYoung() || !slices.Contains([]string{"delivered", "duplicate", "superseded"}, s.records[name].state)
		})
		if j.get("mode") == "replace" && (len(ready) < len(names) || slices.ContainsFunc(names, func(name string) bool { return j.waits(s.source, name) })) {
			continue
		}
		for _, name := range ready {
			if j.to.takesRows { // a later copy takes this one's place
				s.keep(name)
			}
			s.archive = append(s.archive, j.bytes(s.source[name]))
			s.records[name] = record{state: "archived", bytes: j.bytes(s.source[name])}
			delete(s.source, name)
		}
	}
	return s
}

func (s *state) forget(name string) {
	if r := s.records[name]; r.state != "" && r.state != "archived" {
		r.state, r.current = "forgotten", file{}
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
	parts := slices.Clone(s.superseded)
	for _, r := range s.rows {
		parts = append(parts, fmt.Sprint(r.name, r.values, len(r.from), r.kept, r.rank, r.ranked))
	}
	for name, r := range s.records {
		parts = append(parts, fmt.Sprint(name, r.state, r.seen.hour, r.current.hour, r.loaded.hour, len(r.bytes), r.rank, r.original, r.sent))
	}
	slices.Sort(parts)
	return fmt.Sprint(parts, len(s.source), s.upserted, s.failed)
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
