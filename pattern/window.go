package pattern

import (
	"cmp"
	"sort"
	"time"
)

// A Window limits a selection by time. A zero After or Before leaves that side open.
type Window struct {
	After    time.Time      // inclusive
	Before   time.Time      // exclusive
	Location *time.Location // of the dates in keys; nil is UTC
}

func (w Window) isSet() bool { return !w.After.IsZero() || !w.Before.IsZero() }

func (w Window) isEmpty() bool {
	return !w.After.IsZero() && !w.Before.IsZero() && !w.After.Before(w.Before)
}

func (w Window) startsAfter(t time.Time) bool { return !w.After.IsZero() && t.Before(w.After) }
func (w Window) endsBefore(t time.Time) bool  { return !w.Before.IsZero() && !t.Before(w.Before) }
func (w Window) contains(t time.Time) bool    { return !w.startsAfter(t) && !w.endsBefore(t) }
func (w Window) location() *time.Location     { return cmp.Or(w.Location, time.UTC) }

// A Period is the year, month, day or hour that a key names.
type Period struct {
	Start, End time.Time // End is exclusive. They are equal for an hour that the clocks skipped.
	Tokens     int       // 1 for a year, up to 4 for an hour
}

// clamp returns the instant of the period that is nearest to t.
func (p Period) clamp(t time.Time) time.Time {
	if !t.Before(p.End) {
		t = p.End.Add(-time.Nanosecond)
	}
	if t.Before(p.Start) {
		return p.Start
	}
	return t
}

// periodOf returns the period around a clock reading. Readings are times in UTC that show the local date and time.
func periodOf(reading time.Time, tokens int, loc *time.Location) Period {
	y, m, d := reading.Date()
	var start, end time.Time
	switch field(tokens - 1) {
	case year:
		start = time.Date(y, time.January, 1, 0, 0, 0, 0, time.UTC)
		end = start.AddDate(1, 0, 0)
	case month:
		start = time.Date(y, m, 1, 0, 0, 0, 0, time.UTC)
		end = start.AddDate(0, 1, 0)
	case day:
		start = time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
		end = start.AddDate(0, 0, 1)
	default:
		start = reading.Truncate(time.Hour)
		end = start.Add(time.Hour)
	}
	return Period{firstInstant(start, loc), firstInstant(end, loc), tokens}
}

// firstInstant returns when the clocks of loc first reach or pass a reading. time.Date may pick either side of a
// clock change; this choice makes periods tile time, with no gap or overlap.
func firstInstant(reading time.Time, loc *time.Location) time.Time {
	const beyondAnyOffset = 26 * time.Hour
	for from := reading.Add(-beyondAnyOffset).In(loc); ; {
		_, offset := from.Zone()
		instant := reading.Add(-time.Duration(offset) * time.Second).In(loc)
		if instant.Before(from) {
			return from
		}
		_, change := from.ZoneBounds()
		if !change.After(from) || instant.Before(change) {
			return instant
		}
		from = change
	}
}

// An hourRange is a window in the terms of date tokens.
type hourRange struct {
	empty       bool
	first, last string // YYYYMMDDHH of the first and last hour that overlap it

	// The year, month, day and hour at each end, where they reach outside the window.
	cutFirst, cutLast [fields]*Period
}

// hours returns nil if no window is set.
func (w Window) hours() *hourRange {
	if !w.isSet() {
		return nil
	}
	const layout = "2006010215"
	loc := w.location()
	first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC)
	hoursBetween := int((last.Unix() - first.Unix()) / 3600)
	nth := func(n int) time.Time { return time.Unix(first.Unix()+int64(n)*3600, 0).UTC() }

	// A search, since clock changes make the hour that holds an instant differ from the hour that the clocks show.
	first, last = nth(sort.Search(hoursBetween, func(n int) bool {
		p := periodOf(nth(n), fields, loc)
		return !w.startsAfter(p.clamp(p.End))
	})), nth(sort.Search(hoursBetween, func(n int) bool {
		return w.endsBefore(firstInstant(nth(n+1), loc))
	}))
	r := &hourRange{empty: w.isEmpty(), first: first.Format(layout), last: last.Format(layout)}
	ifCut := func(p Period) *Period {
		if w.contains(p.Start) && w.contains(p.clamp(p.End)) {
			return nil
		}
		return &p
	}
	for f := range fields {
		r.cutFirst[f], r.cutLast[f] = ifCut(periodOf(first, f+1, loc)), ifCut(periodOf(last, f+1, loc))
	}
	return r
}
