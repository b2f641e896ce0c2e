package pattern

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A Proposal is a wildcard for a family of file names.
type Proposal struct {
	Wildcard string   // such as ^Orders_[0-9]{8}.csv
	Alias    string   // the name without its varying parts, such as Orders.csv; distinct among the proposals
	Names    []string // the family, sorted
}

// Propose groups names that differ only in their numbers, UUIDs and lone capitals (the A of List_20200301_A.csv),
// and returns a wildcard for each group, the largest first. A name by itself makes a group if it holds a date.
// Names that hold "/" are left out, since a wildcard applies within one folder.
func Propose(names []string) []Proposal {
	families := map[string]*family{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		parts := splitName(name)
		if strings.Contains(name, "/") || !slices.ContainsFunc(parts, func(p namePart) bool { return p.class == digitClass || p.class == uuidClass }) {
			continue
		}
		var shape strings.Builder
		for _, p := range parts {
			shape.WriteString(cmp.Or(p.class, p.text) + "/")
		}
		f := families[shape.String()]
		if f == nil {
			f = &family{parts: parts}
			families[shape.String()] = f
		}
		f.add(name, parts)
	}
	var proposals []Proposal
	for _, f := range families {
		if len(f.names) > 1 || dateInName().MatchString(f.names[0]) {
			proposals = append(proposals, f.proposal())
		}
	}
	slices.SortFunc(proposals, func(a, b Proposal) int {
		return cmp.Or(cmp.Compare(len(b.Names), len(a.Names)), cmp.Compare(a.Wildcard, b.Wildcard))
	})
	separateAliases(proposals)
	return proposals
}

const (
	digitClass   = "[0-9]"
	capitalClass = "[A-Z]"
	uuidClass    = "[0-9a-fA-F-]"
)

var (
	nameTokens = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|\d+|\pL+|(?s:.)`)
	})
	dateInName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(19|20)\d\d[-_.]?(0[1-9]|1[0-2])|\d\d[-_.]?\d\d[-_.]?(19|20)\d\d`)
	})
)

// A namePart is one token of a name. In a family it also records how that token varies.
type namePart struct {
	text              string
	class             string // "" if the token must be the same throughout a family
	shortest, longest int
	varies            bool
}

func splitName(name string) []namePart {
	var parts []namePart
	afterNumber := false
	for _, token := range nameTokens().FindAllString(name, -1) {
		part := namePart{text: token, shortest: len(token), longest: len(token)}
		switch first := token[0]; {
		case len(token) > 1 && strings.Contains(token, "-"):
			part.class = uuidClass
		case '0' <= first && first <= '9':
			part.class, afterNumber = digitClass, true
		case afterNumber && len(token) == 1 && 'A' <= first && first <= 'Z':
			part.class = capitalClass
		}
		parts = append(parts, part)
	}
	return parts
}

type family struct {
	parts []namePart
	names []string
}

func (f *family) add(name string, parts []namePart) {
	f.names = append(f.names, name)
	for i, part := range parts {
		p := &f.parts[i]
		p.shortest, p.longest = min(p.shortest, len(part.text)), max(p.longest, len(part.text))
		p.varies = p.varies || p.text != part.text
	}
}

// isConstant reports whether the i-th part belongs to the family's name. A number that has not varied yet, such as
// the year, will; but not a short one that ends a word, as in S3 or bz2.
func (f *family) isConstant(i int) bool {
	p := f.parts[i]
	endsWord := i > 0 && f.parts[i-1].isWord() && (f.parts[i-1].class == "" || i < 2 || f.parts[i-2].class == "")
	return p.class == "" || p.class == digitClass && !p.varies && p.longest < 4 && endsWord
}

func (p namePart) isWord() bool { return strings.IndexFunc(p.text, unicode.IsLetter) == 0 }

func (f *family) proposal() Proposal {
	wildcard, alias := "^", ""
	quote := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `{`, `\{`, `^`, `\^`, `$`, `\$`, `*`, `\*`, `?`, `\?`)
	afterGap, dated := false, dateInName().MatchString(f.names[0])
	for i, p := range f.parts {
		switch {
		case f.isConstant(i):
			wildcard += quote.Replace(p.text)
			if !afterGap || !strings.Contains(separators, p.text) {
				alias += p.text
			} else if alias = strings.TrimRight(alias, separators); alias != "" || p.text == "." {
				alias += p.text
			}
		case p.shortest == p.longest && (p.class != digitClass || dated && p.longest > 1):
			wildcard += fmt.Sprintf("%s{%d}", p.class, p.longest)
		default: // a counter, which will grow
			wildcard += fmt.Sprintf("%s{%d,}", p.class, p.shortest)
		}
		afterGap = !f.isConstant(i)
	}
	if alias = strings.TrimRight(alias, separators); alias == "" || alias[0] == '.' {
		alias = "files" + alias
	}
	return Proposal{Wildcard: wildcard, Alias: alias, Names: f.names}
}

// separators stand between the parts of a name. An alias keeps one where a varying part was dropped.
const separators = "_-.: "

// separateAliases numbers the aliases that would clash.
func separateAliases(proposals []Proposal) {
	taken, tried := map[string]bool{}, map[string]int{}
	for i := range proposals {
		p, plain := &proposals[i], proposals[i].Alias
		for stem, _, _ := strings.Cut(plain, "."); taken[p.Alias]; tried[plain]++ {
			p.Alias = fmt.Sprintf("%s_%d%s", stem, tried[plain]+2, plain[len(stem):])
		}
		taken[p.Alias] = true
	}
}
