package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// namedTables is how many tables a summary's line names before it only counts them.
const namedTables = 8

// Count writes a number of things: "1 file", "12,000 files".
func Count(n int64, noun string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// Size writes a number of bytes: "1.2 MB".
func Size(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// Line says in one line what a run did, or with dryRun what it would do.
func (s Summary) Line(dryRun bool) string {
	verb, done := "copy", "copied"
	if len(s.Tables) > 0 {
		verb, done = "load", "loaded"
	}
	var parts []string
	say := func(n int64, noun, format string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf(format, Count(n, noun)))
		}
	}
	earlier := s.Selected - s.Delivered - s.Marked - s.Duplicates - s.Ignored - s.Outdated -
		s.Waiting - s.Skipped - s.Vanished - s.Unsettled - s.Failed

	heldFrom := s.tablesWith(func(t Tally) int64 { return t.HeldBack })
	s = s.withoutDeliveries(heldFrom)

	if s.Delivered > 0 {
		lead := done
		if dryRun {
			lead = "would " + verb
		}
		parts = append(parts, fmt.Sprintf("%s %s (%s)%s", lead, Count(s.Delivered, "file"), s.amount(dryRun), s.into()))
	}
	say(s.Replaced, "file", "%s had changed")
	say(s.Superseded, "earlier row", "%s moved to "+s.sideTables("_superseded", func(t Tally) int64 { return t.Superseded }))
	say(s.Removed, "row", tense(dryRun, "would remove", "removed")+" %s from "+s.sideTables("", func(t Tally) int64 { return t.Removed }))
	say(s.Rejected, "bad row", "%s kept in "+s.sideTables("_rejects", func(t Tally) int64 { return t.Rejected }))
	say(s.SameContent, "file", "%s with the same content as another")
	say(s.HeldBack, "file", "%s held back from "+strings.ReplaceAll(strings.Join(heldFrom, ", "), "%", "%%"))
	say(s.Marked, "file", tense(dryRun, "would mark", "marked")+" %s as delivered")
	say(s.Failed, "file", "%s failed")
	say(s.Unlisted, "error", "the listing is incomplete after %s")
	say(s.Unsettled, "file", "%s still being written")
	say(earlier, "file", "%s already "+done)
	say(s.Duplicates, "duplicate", "%s left out")
	say(s.Outdated, "file", "%s left out for a newer one")
	say(s.Ignored, "changed file", "%s ignored")
	say(s.Skipped, "file", "%s skipped")
	say(s.Waiting, "file", "%s waiting for a marker")
	say(s.Vanished, "file", "%s gone since the listing")
	say(s.Deleted, "copy", tense(dryRun, "would delete", "deleted")+" %s")
	say(s.Archived, "file", tense(dryRun, "would archive", "archived")+" %s")

	line := strings.Join(parts, "; ")
	switch {
	case line == "":
		return "nothing new"
	case s.Idle() && s.Deleted+s.Removed+s.HeldBack == 0:
		return "nothing new: " + line
	}
	return line
}

// withoutDeliveries takes back what was delivered to these tables.
func (s Summary) withoutDeliveries(tables []string) Summary {
	s = s.clone()
	for _, name := range tables {
		t := s.Tables[name]
		undo := Tally{Delivered: -t.Delivered, Bytes: -t.Bytes, Rows: -t.Rows, Replaced: -t.Replaced, SameContent: -t.SameContent}
		s.add(undo)
		s.addToTable(name, undo)
	}
	return s
}

func (s Summary) amount(dryRun bool) string {
	if len(s.Tables) > 0 && !dryRun {
		return Count(s.Rows, "row")
	}
	return Size(s.Bytes)
}

func (s Summary) into() string {
	if names := s.tablesWith(func(t Tally) int64 { return t.Delivered }); len(names) > 0 {
		return " into " + someOf(names)
	}
	return ""
}

// someOf names a few tables, or counts many.
func someOf(tables []string) string {
	if len(tables) > namedTables {
		return Count(int64(len(tables)), "table")
	}
	return strings.Join(tables, ", ")
}

// sideTables names the tables that took a kind of row, ready for a format string.
func (s Summary) sideTables(suffix string, rows func(Tally) int64) string {
	return strings.ReplaceAll(strings.Join(s.tablesWith(rows), suffix+", ")+suffix, "%", "%%")
}

func (s Summary) tablesWith(count func(Tally) int64) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Tables)), func(name string) bool {
		return count(s.Tables[name]) == 0
	})
}

func tense(dryRun bool, would, did string) string {
	if dryRun {
		return would
	}
	return did
}
