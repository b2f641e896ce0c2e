package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Options describes a selection. The zero value selects every key.
type Options struct {
	// Globs is an ordered list: the last that matches a key decides it, and one that starts with "!" subtracts.
	Globs []string

	// Wildcard describes the names of files directly in the source paths. Globs apply after it.
	Wildcard string

	// Paths are the keys that are selected from. "" or none is the root, and "a/" is a folder. "a" is that folder
	// too or, with no globs and no wildcard, also the one file.
	Paths []string

	// Roots are spellings of the store's URL, each ending in "/". A glob that starts with one is matched against the
	// whole key, and one that starts with another URL is an error. Without Roots, a URL in a glob is ordinary text.
	Roots []string

	// Exclude holds key prefixes that are never selected or listed, such as a destination inside the source.
	Exclude []string

	NoDot      bool // only a literal dot matches a name's leading dot
	IgnoreCase bool // in globs and the wildcard; never in Paths or Exclude
	Window     Window
}

// A Pattern is a compiled selection. It is safe for concurrent use.
type Pattern struct {
	opts Options
	m    *machine

	// explainer has a rule for each glob, so it can say which one decided.
	explainer func() *machine
}

// Compile checks and compiles a selection. A fault in a glob or the wildcard is a *SyntaxError.
func Compile(opts Options) (*Pattern, error) {
	if len(opts.Globs) > maxGlobs {
		return nil, fmt.Errorf("a list may hold %d globs, and this one has %d: join some with braces, as in {a,b}, or use ranges", maxGlobs, len(opts.Globs))
	}
	opts.Globs, opts.Paths, opts.Roots = slices.Clone(opts.Globs), slices.Clone(opts.Paths), slices.Clone(opts.Roots)
	opts.Exclude = slices.Clone(opts.Exclude)
	if len(opts.Paths) == 0 {
		opts.Paths = []string{""}
	}
	size := len(opts.Wildcard)
	for _, text := range slices.Concat(opts.Globs, opts.Paths, opts.Exclude) {
		size += len(text)
	}
	if size > maxSelectionBytes {
		return nil, errTooLarge
	}
	prog, err := newProgram(opts, true)
	if err != nil {
		return nil, err
	}
	p := &Pattern{opts: opts, m: newMachine(prog)}
	p.explainer = sync.OnceValue(func() *machine {
		if !prog.joined {
			return p.m
		}
		separate, _ := newProgram(opts, false) // it compiled above
		return newMachine(separate)
	})
	return p, nil
}

func (o Options) selectsEverything() bool { return len(o.Globs) == 0 && o.Wildcard == "" }

// parsed yields the wildcard and then the globs, one at a time, since a long list's trees are large.
func (o Options) parsed(yield func(glob, error) bool) {
	if o.Wildcard != "" && !yield(parseWildcard(o.Wildcard)) {
		return
	}
	for i, text := range o.Globs {
		if !yield(parseGlob(text, i, o.Roots)) {
			return
		}
	}
}

// Match reports whether the paths and globs select key, whatever the window. Once the automaton has seen keys of
// the same shape, it takes no lock and allocates nothing.
func (p *Pattern) Match(key string) bool {
	return p.m.maySelect(key) && p.m.walk(p.m.afterLead, key[len(p.m.lead):]).selects
}

// Select reports whether a file is selected: by the globs, and then by the window. Where the deciding glob has date
// tokens, the file's time is modTime clamped into the period that the key names.
func (p *Pattern) Select(key string, modTime time.Time) bool {
	if !p.m.maySelect(key) {
		return false
	}
	end := p.m.walk(p.m.afterLead, key[len(p.m.lead):])
	if !end.accepts() {
		return false
	}
	switch end.timing.kind {
	case inWindow:
		return true
	case cutByWindow:
		modTime = end.timing.cut.clamp(modTime)
	case ambiguous:
		if period, ok := p.Date(key); ok {
			modTime = period.clamp(modTime)
		}
	}
	return p.opts.Window.contains(modTime)
}

// NeedsTime reports whether a window is set, so that Select may look at the modification time.
func (p *Pattern) NeedsTime() bool { return p.opts.Window.isSet() }

// HasDates reports whether every glob that selects has {YYYY}, so that a window narrows the listing.
func (p *Pattern) HasDates() bool {
	dated := false
	for _, r := range p.m.rules {
		if r.selects && !r.namesYear {
			return false
		}
		dated = dated || r.selects
	}
	return dated
}

// Paths returns the source paths, sorted, without those that lie inside another. The root is "" and a folder ends
// in "/". Any other stands for both the file of that name, which is selected, and the folder.
func (p *Pattern) Paths() []string {
	byFolder := slices.SortedFunc(slices.Values(p.opts.Paths), func(a, b string) int {
		return cmp.Or(cmp.Compare(folderOf(a), folderOf(b)), cmp.Compare(a, b))
	})
	var paths []string
	for _, path := range byFolder {
		if len(paths) > 0 && strings.HasPrefix(folderOf(path), folderOf(paths[len(paths)-1])) {
			continue
		}
		if !p.opts.selectsEverything() {
			path = folderOf(path)
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}
