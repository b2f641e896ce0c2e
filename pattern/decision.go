package pattern

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Reason is what settled a key.
type Reason string

// The reasons that a Decision gives. Only the first selects.
const (
	Selected     Reason = "selected"
	Unmatched    Reason = "unmatched"    // no glob matches
	Subtracted   Reason = "subtracted"   // the last glob that matches starts with "!"
	OutsidePaths Reason = "outsidePaths" // the key is under none of Options.Paths
	Excluded     Reason = "excluded"     // the key is under one of Options.Exclude
	TooEarly     Reason = "tooEarly"     // the globs select it, but its time is before the window
	TooLate      Reason = "tooLate"      // the globs select it, but its time is at or after the window's end
)

// A Decision says whether a file is selected, and why.
type Decision struct {
	Selected bool
	Reason   Reason

	// Glob is the glob or wildcard that matched last, or "" if none did. Index is then its place in Options.Globs,
	// or WildcardIndex.
	Glob  string
	Index int

	Period Period    // what that glob's date tokens name; zero without {YYYY}
	Time   time.Time // the modification time, clamped into Period

	Captures []Capture // of that glob, unless it subtracts

	// ByModTime is set if another modification time could change Selected.
	ByModTime bool

	window Window
}

// Decide is Select with its reasons. It is much slower.
func (p *Pattern) Decide(key string, modTime time.Time) Decision {
	d := Decision{Reason: Unmatched, Time: modTime, window: p.opts.Window}
	m := p.explainer()
	end := m.walk(m.initial, key)
	if end.rule == noRule || key == "" {
		if !slices.ContainsFunc(p.opts.Paths, func(path string) bool { return strings.HasPrefix(key, folderOf(path)) }) {
			d.Reason = OutsidePaths
		}
		return d
	}
	rule := m.rules[end.rule]
	if rule.kind == ruleExclude {
		d.Reason = Excluded
		return d
	}
	d.Glob, d.Index = rule.text, rule.index
	if !rule.selects {
		d.Reason = Subtracted
		return d
	}
	d.ByModTime = d.window.isSet()
	fit := p.fit(key)
	d.Captures = fit.captures()
	if period, ok := fit.period(d.window.location()); ok {
		d.Period, d.Time = period, period.clamp(modTime)
		first, last := period.Start, period.clamp(period.End)
		d.ByModTime = d.window.startsAfter(first) != d.window.startsAfter(last) || d.window.endsBefore(first) != d.window.endsBefore(last)
	}
	switch {
	case d.window.startsAfter(d.Time):
		d.Reason = TooEarly
	case d.window.endsBefore(d.Time):
		d.Reason = TooLate
	default:
		d.Selected, d.Reason = true, Selected
	}
	return d
}

// String gives the decision in words, such as: left out by glob 2 (!**/*.tmp).
func (d Decision) String() string {
	by := d.By()
	switch d.Reason {
	case Selected:
		if d.window.isSet() {
			by += fmt.Sprintf(", and %s is within the window", d.timeInWords())
		}
		return "selected by " + by + d.capturesInWords()
	case Subtracted:
		return "left out by " + by
	case OutsidePaths:
		return "left out: it is not under the source path"
	case Excluded:
		return "left out: it is in an excluded folder, such as the destination"
	case TooEarly:
		return fmt.Sprintf("left out by the window: %s matches, but %s is before %s", by, d.timeInWords(), d.format(d.window.After))
	case TooLate:
		return fmt.Sprintf("left out by the window: %s matches, but %s is not before %s", by, d.timeInWords(), d.format(d.window.Before))
	}
	return "left out: no glob or wildcard matches it"
}

// By names what matched last, such as: glob 2 (!**/*.tmp).
func (d Decision) By() string {
	if d.Glob == "" {
		return "the source path"
	}
	return describe(d.Index, d.Glob)
}

func (d Decision) capturesInWords() string {
	if len(d.Captures) == 0 {
		return ""
	}
	var pairs []string
	for _, c := range d.Captures {
		pairs = append(pairs, fmt.Sprintf("%s=%q", c.Name, c.Text))
	}
	return "; it captures " + strings.Join(pairs, ", ")
}

func (d Decision) timeInWords() string {
	if d.Period.Tokens == 0 || d.ByModTime {
		return "its time, " + d.format(d.Time) + ","
	}
	layout := [fields]string{"2006", "2006-01", "2006-01-02", "2006-01-02 15:00"}[d.Period.Tokens-1]
	return "the date in its key, " + d.Period.Start.Format(layout) + ","
}

func (d Decision) format(t time.Time) string { return t.In(d.window.location()).Format(time.RFC3339) }

// describe names a glob and shows it.
func describe(index int, text string) string {
	const most = 100 // characters
	shown := printable(text)
	if len(shown) > most {
		shown = append(shown[:most], []rune("...")...)
	}
	return fmt.Sprintf("%s (%s)", label(index), string(shown))
}
