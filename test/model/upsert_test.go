package model_test

import (
	"cmp"
	"slices"
)

// This file has the model's rules for upserts, and for undoing a load.

// upsert merges a file's rows. It reports false if that may need a file which cannot be read again.
func (j job) upsert(s *state, next load, earlier record, includes bool) (readable bool) {
	var vacated []row
	wentBack := earlier.loaded != none && next.rank < earlier.rank && j.get("orderBy") != "name"
	if j.get("onChange") == "replace" && (!includes || earlier.current == none) {
		vacated = j.retire(s, next.name, true)
	}
	for i, r := range s.rows {
		if wentBack && r.ranked && r.name == next.name && !r.kept {
			vacated, s.rows[i].rank, s.rows[i].sequence = append(vacated, r), next.rank, 0
		}
	}
	s.loads = slices.DeleteFunc(s.loads, func(l load) bool { return l.name == next.name && !l.kept })
	if next.file.rows != earlier.loaded.rows {
		j.revive(s, next.name)
	}
	readable = j.giveBack(s, vacated)
	for i, r := range s.rows {
		s.rows[i].ranked = r.ranked && (!wentBack || r.name != next.name || r.kept)
	}
	for _, r := range next.rows {
		j.offer(s, r, next)
	}
	s.loads, s.upserted[j.table(next.name)] = append(s.loads, next), j.settings
	return readable
}

// giveBack offers some keys to every file that has them.
func (j job) giveBack(s *state, vacated []row) (readable bool) {
	readable, vacated = true, slices.DeleteFunc(vacated, func(r row) bool { return !r.ranked })
	for _, l := range s.loads {
		for _, r := range l.rows {
			if slices.ContainsFunc(vacated, r.sameKey) {
				j.offer(s, r, l)
			}
		}
		readable = readable && (len(vacated) == 0 || l.upserted && s.source[l.name].rows == l.file.rows)
	}
	return readable
}

func (r row) sameKey(other row) bool { return r.table == other.table && r.key == other.key }

// offer lets a row take its key, unless a newer one has it.
func (j job) offer(s *state, incoming row, from load) {
	incoming.rank, incoming.ranked, incoming.kept = from.rank, true, from.kept
	for _, r := range s.rows {
		byFile := j.compare(r.name, r.rank, incoming.name, incoming.rank)
		if r.name == incoming.name && r.kept == incoming.kept && !r.kept { // a file's latest version speaks for it
			byFile = 0
		}
		if r.sameKey(incoming) && r.ranked && cmp.Or(r.sequence-incoming.sequence, byFile) > 0 {
			return
		}
	}
	s.rows = append(slices.DeleteFunc(s.rows, incoming.sameKey), incoming)
}

// unload returns what may come of that command.
func (j job) unload(before state, name string) (outcomes []state) {
	s, r := before.clone(), before.records[name]
	wasSuperseded := j.has("replaceBy") && !slices.ContainsFunc(s.loads, func(l load) bool { return l.name == name })
	if r.current == none && (r.loaded == none || r.original != "" || wasSuperseded) {
		return []state{before}
	}
	if r.seen == r.current || r.state == "archived" || r.state == "forgotten" {
		r.state, r.seen = "unloaded", cmp.Or(r.current, r.seen)
	}
	s.records[name] = record{state: r.state, seen: r.seen, unloaded: cmp.Or(r.loaded, r.unloaded)}
	if j.has("replaceBy") && r.loaded != none {
		j.reconsider(&s, name, func(string, record) bool { return true })
	}
	vacated := j.retire(&s, name, true)
	if j.settings = s.upserted[j.table(name)]; j.settings != nil && !j.giveBack(&s, vacated) {
		outcomes = append(outcomes, before)
	}
	return append(outcomes, s)
}
