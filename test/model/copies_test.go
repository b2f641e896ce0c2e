package model_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// This file has the model's rules for copies. A copy is a row whose key is its path.

func (j job) copyPath(name string) string {
	return strings.NewReplacer("{file}", path.Base(name), "{path}", name, "{YYYY}", "2026", "{MM}", "01", "{DD}", fmt.Sprint("0", day(name))).
		Replace(j.getOr("as", "{path}"))
}

func (s state) copyAt(path string) (body string, exists bool) {
	if at := slices.IndexFunc(s.rows, func(r row) bool { return r.key == path && !r.deleted }); at >= 0 {
		return s.rows[at].values, true
	}
	return "", false
}

// needsRepair reports whether a delivered file's copy is missing or of another size.
func (j job) needsRepair(s state, name string) bool {
	if !j.has("repair") || s.records[name].current != s.source[name] || s.records[name].moved || s.setAside(name) {
		return false
	}
	body, exists := s.copyAt(j.copyPath(name))
	return !exists || len(body) != len(j.bytes(s.source[name]))
}

// isOpen reports whether a selected file whose copy belongs in or beneath a marker's folder is still due.
func (j job) isOpen(s state, marker string) bool {
	folder, _ := path.Split(marker)
	return slices.ContainsFunc(j.selection(s), func(name string) bool {
		return j.copyPath(name) != marker && strings.HasPrefix(j.copyPath(name), folder) && s.due(name)
	})
}

// copy sends a file, unless another has its path. With latest, an older one gives it up.
func (j job) copy(before state, name string) []state {
	s, f, to := before.clone(), before.source[name], j.copyPath(name)
	for other, r := range s.records {
		if other != name && j.copyPath(other) == to {
			if j.has("latest") && r.current != none && !r.moved && j.matches(other) && j.isOlder(other, cmp.Or(r.seen, r.current), name, f) {
				if r.current = none; r.state == "delivered" || r.state == "marked" {
					r.state = "forgotten"
				}
			}
			if r.current != none {
				return []state{before.with(name, "failed")}
			}
			r.sent = false
			s.records[other] = r
		}
	}
	var outcomes []state
	if j.stopped && j.has("latest") { // it has the path, and is yet to arrive
		outcomes = append(outcomes, s.with(name, "failed"))
	}
	s.records[name] = record{state: "delivered", seen: f, current: f, loaded: f, sent: true}
	if body, _ := s.copyAt(to); body == j.bytes(f) && !before.records[name].sent { // it may be found there, and not sent
		outcomes = append(outcomes, s.clone())
	}
	s.rows = append(slices.DeleteFunc(s.rows, func(r row) bool { return r.key == to }), row{name: name, key: to, values: j.bytes(f)})
	if marker := path.Join(path.Dir(to), j.get("doneMarker")); j.has("doneMarker") && !slices.ContainsFunc(s.rows, func(r row) bool { return r.key == marker }) {
		s.rows = append(s.rows, row{key: marker, deleted: true}) // it is owed
	}
	if j.has("manifest") {
		s.unlisted = slices.DeleteFunc(s.unlisted, func(line string) bool { return strings.Contains(line, strconv.Quote(to)) })
		s.unlisted = append(s.unlisted, fmt.Sprintf(`{"path":%q,"size":%d,"checksum":"sha256:%x"}`, to, len(j.bytes(f)), sha256.Sum256([]byte(j.bytes(f)))))
	}
	return append(outcomes, s)
}

// markDone writes the done markers that are owed to complete folders.
func (j job) markDone(s state) (ended state, partly []state) {
	partly = []state{s}
	for i, r := range s.rows {
		if !r.deleted || j.isOpen(s, r.key) {
			continue
		}
		for _, s := range partly {
			s = s.clone()
			s.rows[i].deleted = false
			partly = append(partly, s)
		}
	}
	return partly[len(partly)-1], partly
}

// mirror deletes the copies whose source is gone, unless that is all of them.
func (j job) mirror(s state) (ended state, partly []state) {
	var copies int
	var orphans []string
	for name, r := range s.records {
		if !r.sent || r.moved || !j.matches(name) {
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
			j.retire(&ended, name, false)
			delete(ended.records, name)
			partly = append(partly, ended)
		}
	}
	return partly[len(partly)-1], partly
}

func (j job) isOlder(a string, fileA file, b string, fileB file) bool {
	if j.hasDates() {
		return day(a) < day(b)
	}
	return j.compare(a, fileA.hour, b, fileB.hour) < 0
}
