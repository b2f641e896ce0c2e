package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// Window returns the selection's time window, with ages counted back from now.
func (s Selection) Window(now time.Time) (pattern.Window, error) {
	var w pattern.Window
	var err error
	if w.Location, err = time.LoadLocation(s.Timezone); err != nil {
		return w, invalid.Fieldf("timezone", "%q is not a time zone; use a name such as Europe/Paris", s.Timezone)
	}
	if s.ModifiedAfter != "" {
		if w.After, err = pattern.ParseTime(s.ModifiedAfter, now, w.Location); err != nil {
			return w, invalid.Under("modifiedAfter", err)
		}
	}
	if s.ModifiedBefore != "" {
		if w.Before, err = pattern.ParseTime(s.ModifiedBefore, now, w.Location); err != nil {
			return w, invalid.Under("modifiedBefore", err)
		}
		if !w.After.Before(w.Before) {
			return w, invalid.Fieldf("modifiedBefore", "the window is empty: it starts at %s and ends before %s",
				w.After.Format(time.RFC3339), w.Before.Format(time.RFC3339))
		}
	}
	return w, nil
}

// fieldOf names the field of a selection that pattern.Compile has refused.
func fieldOf(err error, sel Selection, opts pattern.Options) string {
	syntax, ok := errors.AsType[*pattern.SyntaxError](err)
	if !ok {
		return "globs"
	}
	if i := slices.Index(sel.Globs, syntax.Glob); i >= 0 {
		return fmt.Sprintf("globs[%d]", i)
	}
	if syntax.Glob == opts.Wildcard {
		return "wildcard"
	}
	return ""
}

// Compile returns the pattern of a selection by itself, for keys that come from no particular store.
func (s Selection) Compile(now time.Time) (*pattern.Pattern, error) { return scope{}.Compile(s, now) }
