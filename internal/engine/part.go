package engine

import (
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// A part is an entity that is ready to run.
type part struct {
	Entity
	// It has one target, or a template that names each file's.
	target   *target
	template *pattern.Template
	format   *format.Options
	reading  *dest.Reading // nil for copies
	copying  *dest.Copying // nil for tables
	// manifests and bandwidth are nil unless the entity asks for them.
	manifests *connect.Place
	bandwidth *store.Bandwidth
	options   pattern.Options
	// whole is the entity's selection, and polled is as much of it as this run lists.
	whole, polled *pattern.Pattern
}

func (p *part) compile(source *Source, exclude []string, opts Options) (err error) {
	if p.options, err = source.PatternOptions(p.Selection, opts.Now); err != nil {
		return err
	}
	p.options.Exclude = exclude
	if p.whole, err = pattern.Compile(p.options); err != nil {
		return err
	}
	if p.polled = p.whole; p.whole.HasDates() && !p.replaces() && !p.Latest {
		p.polled, err = p.since(opts.Since)
	}
	return err
}

// since returns as much of the part's selection as lies from a time on.
func (p *part) since(start time.Time) (*pattern.Pattern, error) {
	if !start.After(p.options.Window.After) {
		return p.whole, nil
	}
	recent := p.options
	recent.Window.After = start
	if end := recent.Window.Before; !end.IsZero() && !start.Before(end) {
		recent.Window.After = end.Add(-time.Nanosecond) // the window has closed
	}
	return pattern.Compile(recent)
}
