package column

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Key returns what is left of a column's name without its case and spacing, so
// that order_id, OrderID and "Order Id" are one column. Leading underscores
// count, which keeps _id apart from id and _file apart from file.
func Key(name string) string {
	name = strings.TrimSpace(norm.NFKC.String(name))
	words := strings.TrimLeft(name, "_-")
	return name[:len(name)-len(words)] + strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, words)
}

// Summaries gathers the profiles of columns, which it matches by [Key].
type Summaries struct {
	// List is in order of first appearance.
	List  []Summary
	index map[string]int
}

// Add adds the columns of a batch.
func (s *Summaries) Add(b *Batch) {
	for i := range b.Columns {
		at := s.Index(b.Columns[i].Name)
		s.List[at].Profile.Add(&b.Columns[i])
	}
}

// Index returns the place in List of the column with this name, adding it if it is new.
func (s *Summaries) Index(name string) int {
	key := Key(name)
	i, ok := s.index[key]
	if !ok {
		if s.index == nil {
			s.index = map[string]int{}
		}
		i, s.index[key], s.List = len(s.List), len(s.List), append(s.List, Summary{Name: name})
	}
	return i
}
