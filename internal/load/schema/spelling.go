package schema

import (
	"cmp"
	"slices"
	"strings"
)

// identify returns the name and key under which s has, or would add, the column
// of findings[i].
//
// A file with both Env and env has numbered whichever came second, so its names
// depend on the order of its columns. A column of the very same spelling therefore
// comes first, and the file's other such columns take the numbers that are left.
func (s Schema) identify(findings []finding, i int) (name, key string) {
	f := findings[i]
	if at := s.spelled(f.spelling, i); at >= 0 {
		return s.Columns[at].Name, s.Columns[at].Key
	}
	if !f.alike {
		return f.name, f.key
	}
	var group []finding
	var taken []string
	rank := 0 // among those of the group that are yet to be placed
	for n, other := range findings {
		if other.stem != f.stem || !other.alike {
			continue
		}
		group = append(group, other)
		if at := s.spelled(other.spelling, n); at >= 0 {
			taken = append(taken, s.Columns[at].Key)
		} else if n < i {
			rank++
		}
	}
	place := slices.DeleteFunc(group, func(other finding) bool { return slices.Contains(taken, other.key) })[rank]
	return f.spelling + strings.TrimPrefix(place.name, place.spelling), place.key
}

// spelled returns the index of the column that files spell exactly so, or -1.
func (s Schema) spelled(spelling string, likely int) int {
	if likely < len(s.Columns) && s.Columns[likely].Spelling == "" && s.Columns[likely].Name == spelling {
		return likely
	}
	for i := range s.Columns {
		if c := &s.Columns[i]; cmp.Or(c.Spelling, c.Name) == spelling {
			return i
		}
	}
	return -1
}

// place returns the index in s of the column of findings[i], or -1.
func (s Schema) place(findings []finding, i int) int {
	name, key := s.identify(findings, i)
	return s.find(name, key, i)
}
