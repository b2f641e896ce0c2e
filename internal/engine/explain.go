package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// An Explanation says what a selection would list, and what decides some keys.
type Explanation struct {
	Prefixes []string `json:"prefixes"`
	// Coarse says that the exact prefixes are too many to show, so these cover more than will be listed.
	Coarse bool      `json:"coarse"`
	Keys   []Verdict `json:"keys"`
	Advice []string  `json:"advice"`
}

// A Verdict is the decision on one key.
type Verdict struct {
	Key string `json:"key"`
	// Selected is nil if it turns on a modification time that could not be read.
	Selected *bool          `json:"selected"`
	Reason   pattern.Reason `json:"reason"`
	Glob     string         `json:"glob,omitempty"`
	Text     string         `json:"text"`
	// Diagnosis says what a run would do with it, if a destination was given.
	Diagnosis string `json:"fate,omitempty"`
	// Captures holds what that glob's captures take from the key.
	Captures map[string]string `json:"captures,omitempty"`
}

const (
	// An explanation shows up to exactPrefixes prefixes. Past that, a few short ones read better than a sample.
	exactPrefixes, coarsePrefixes = 100, 8

	// statTimeout bounds the wait for a store that an explanation can do without.
	statTimeout = 5 * time.Second

	reasonTimeUnknown pattern.Reason = "timeUnknown"
)

// An explainer opens its datastore only when it must.
type explainer struct {
	scope
	datastore Datastore
	source    *Source
	failure   error // why source is nil, once opening it has been tried
}

// Explain lists nothing. It asks a remote store only for the modification times that a verdict turns on.
func Explain(ctx context.Context, d Datastore, sel Selection, keys []string) (Explanation, error) {
	e := explainer{datastore: d}
	defer e.close()
	var err error
	if e.scope, err = d.scope(); err != nil {
		return Explanation{}, invalid.Under("datastore.url", err)
	}
	if e.local { // only the disk knows whether the path is a file
		if err := e.open(ctx); err != nil {
			return Explanation{}, err
		}
		e.scope = e.source.scope
	}
	p, err := e.Compile(sel, time.Now())
	if err != nil {
		return Explanation{}, err
	}
	result := Explanation{Prefixes: []string{}, Keys: []Verdict{}, Advice: append([]string{}, p.Advice()...)}
	prefixes := p.Prefixes("", 10*exactPrefixes)
	if result.Coarse = len(prefixes) > exactPrefixes || !slices.Equal(prefixes, p.Prefixes("", exactPrefixes)); result.Coarse {
		prefixes = p.Prefixes("", coarsePrefixes)
	}
	for _, prefix := range prefixes {
		result.Prefixes = append(result.Prefixes, e.url(prefix))
	}
	if e.scansWholeStore(sel, prefixes) && len(result.Advice) == 0 {
		result.Advice = append(result.Advice, fmt.Sprintf("A leading ** forces a full scan of %s. "+
			"If the files lie under known folders, put those in the source, or before the **.", e.url("")))
	}
	for _, name := range keys {
		result.Keys = append(result.Keys, e.verdict(ctx, p, e.keyOf(ctx, name)))
	}
	return result, ctx.Err()
}

func (e *explainer) open(ctx context.Context) error {
	if e.source == nil && e.failure == nil {
		e.source, e.failure = OpenSource(ctx, e.datastore)
	}
	return e.failure
}

func (e *explainer) close() {
	if e.source != nil {
		_ = e.source.Close() // nothing was written
	}
}

func (e *explainer) url(key string) string {
	if e.local {
		return e.source.Store.URL(key)
	}
	return e.roots[0] + key
}

func (e *explainer) scansWholeStore(sel Selection, prefixes []string) bool {
	return !e.local && slices.Equal(prefixes, []string{""}) &&
		slices.ContainsFunc(append([]string{e.glob}, sel.Globs...), func(glob string) bool { return strings.HasPrefix(glob, "**/") })
}

// keyOf takes a key, or a file's URL or path as ls prints it.
func (e *explainer) keyOf(ctx context.Context, name string) string {
	if e.local {
		if _, err := e.modTime(ctx, name); err == nil { // in/a.csv may well lie inside the source in/
			return name
		}
	}
	for _, root := range append([]string{e.url("")}, e.roots...) {
		if key, ok := strings.CutPrefix(name, root); ok && root != "" {
			return key
		}
	}
	return name
}

func (e *explainer) modTime(ctx context.Context, key string) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, statTimeout)
	defer cancel()
	if err := e.open(ctx); err != nil {
		return time.Time{}, err
	}
	object, err := e.source.Store.Stat(ctx, key)
	if ctx.Err() != nil { // do not wait again for each further key
		e.failure = fmt.Errorf("%s did not answer within %s", e.url(""), statTimeout)
		return time.Time{}, e.failure
	}
	return object.ModTime, err
}

func (e *explainer) verdict(ctx context.Context, p *pattern.Pattern, key string) Verdict {
	d := p.Decide(key, time.Time{})
	if d.ByModTime {
		modTime, err := e.modTime(ctx, key)
		if err != nil {
			return Verdict{Key: key, Reason: reasonTimeUnknown, Glob: d.Glob, Captures: capturesByName(d), Text: fmt.Sprintf(
				"matched by %s, so the window decides by its modification time, which could not be read: %v", d.By(), err)}
		}
		d = p.Decide(key, modTime)
	}
	v := Verdict{Key: key, Selected: &d.Selected, Reason: d.Reason, Glob: d.Glob, Text: d.String(), Captures: capturesByName(d)}
	if d.Reason == pattern.OutsidePaths && !strings.HasPrefix(key, e.folder()) && !strings.Contains(key, "://") {
		v.Text += fmt.Sprintf(" (a key starts at the root of the store, as in %s)", e.folder()+key)
	}
	return v
}

func capturesByName(d pattern.Decision) map[string]string {
	captures := map[string]string{}
	for _, c := range d.Captures {
		captures[c.Name] = c.Text
	}
	return captures
}
