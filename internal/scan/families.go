package scan

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/pattern"
)

const (
	// maxShapes bounds the kinds of name that are told apart. A folder with more
	// has names that follow no pattern.
	maxShapes = 20_000
	// maxListed bounds the names that are kept, over all shapes.
	maxListed = 100_000
)

// families gathers the files that no alias claims. So as not to hold them all,
// it keeps for each shape of name only enough names to propose its wildcard.
type families struct {
	shapes map[string]*shape
	uuid   *regexp.Regexp
	listed int
	others int64 // files whose shapes did not fit
}

// A shape is the files whose names differ only in digits and UUIDs.
type shape struct {
	Group
	// examples differ from the first of them at every byte where any name does.
	examples []string
	varies   []bool
}

func newFamilies() *families {
	return &families{shapes: map[string]*shape{}, uuid: regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)}
}

func (f *families) add(file File) {
	name := path.Base(file.Path)
	key := []byte(name)
	if strings.Count(name, "-") >= 4 {
		key = f.uuid.ReplaceAllLiteral(key, []byte("/"))
	}
	for i, c := range key {
		if '0' <= c && c <= '9' {
			key[i] = '0'
		}
	}
	s := f.shapes[string(key)]
	if s == nil {
		if len(f.shapes) == maxShapes {
			f.others++
			return
		}
		s = &shape{examples: []string{name}, varies: make([]bool, len(name))}
		f.shapes[string(key)] = s
	}
	listed := s.Files == 0 || f.listed < maxListed && len(s.Names) < maxNames
	if s.add(file, listed); listed {
		f.listed++
	}
	telling := false
	for i := range len(name) {
		if name[i] != s.examples[0][i] && !s.varies[i] {
			s.varies[i], telling = true, true
		}
	}
	if telling {
		s.examples = append(s.examples, name)
	}
}

// report fills in a result's proposals and loose files.
func (f *families) report(r *Result) {
	var names []string
	unproposed := map[string]*shape{} // by first witness
	for _, s := range f.shapes {
		names, unproposed[s.examples[0]] = append(names, s.examples...), s
	}
	for _, proposal := range pattern.Propose(names) {
		g := Group{Name: proposal.Alias, Wildcard: proposal.Wildcard}
		for _, name := range proposal.Names {
			if s := unproposed[name]; s != nil {
				g.merge(&s.Group)
				delete(unproposed, name)
			}
		}
		if g.sortNames(); g.Files > 0 {
			r.Proposals = append(r.Proposals, g)
		}
	}
	for name, s := range unproposed {
		// Several folders may each have a file of this name.
		if s.Name = name; s.Files == 1 {
			s.Name, s.Names = s.Newest.Path, nil
		}
		r.Loose = append(r.Loose, s.Group)
	}
	slices.SortStableFunc(r.Proposals, func(a, b Group) int { return cmp.Compare(b.Files, a.Files) })
	slices.SortFunc(r.Loose, func(a, b Group) int { return cmp.Compare(a.Name, b.Name) })
	r.MoreLoose = f.others
	for _, list := range []*[]Group{&r.Proposals, &r.Loose} {
		kept := min(len(*list), maxGroups)
		for _, g := range (*list)[kept:] {
			r.MoreLoose += g.Files
		}
		*list = (*list)[:kept]
	}
}
