package azure

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"example.com/sluice/store"
)

// Azure sorts names by their UTF-16. That is byte order but for one swap:
// characters beyond U+FFFF, such as emoji, come before U+E000 to U+FFFF, where
// the full-width forms are. The swap matters only where two names first differ
// in one character of each kind. This file finds those places and hides them,
// at no cost to names that hold neither kind.
const (
	firstLate   = '\uE000'
	firstAstral = '\U00010000'
	// lastPlain is the last letter that comes before both kinds.
	lastPlain = '\uD7A3'
)

func isLate(c rune) bool   { return firstLate <= c && c < firstAstral }
func isAstral(c rune) bool { return c >= firstAstral }

func compareUTF16(a, b string) int {
	return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b)))
}

// startFor returns a startFrom that leaves out no key after req.StartAfter.
func (s *Store) startFor(ctx context.Context, req store.ListRequest) (string, error) {
	from := req.StartAfter
	if known := s.server.Load(); from <= req.Prefix || known != nil && known.hierarchical {
		return "", nil
	}
	rest, _ := strings.CutPrefix(from, req.Prefix)
	for i, c := range rest {
		head := from[:len(from)-len(rest)+i]
		switch {
		case unicode.IsControl(c), c == '/' && req.Folders:
			return head, nil // the service refuses these, and a second level in a listing of one
		case unicode.Is(unicode.Noncharacter_Code_Point, c):
			return head + string(lastPlain), nil // the service may refuse these, and callers use U+10FFFF to pass a prefix
		case isLate(c):
			if next, err := s.nextCharacter(ctx, head, firstAstral); err != nil || isAstral(next) {
				return head + string(firstAstral), err
			}
		}
	}
	return from, nil
}

// nextCharacter returns the first character, at or after least in the service's
// order, that follows head in any name. It returns zero if there is none.
func (s *Store) nextCharacter(ctx context.Context, head string, least rune) (rune, error) {
	q := query{prefix: head, from: head + string(least), limit: 1}
	for {
		found, err := s.fetch(ctx, q)
		if err != nil {
			return 0, err
		}
		if found.last() != "" && compareUTF16(found.last(), q.from) < 0 {
			return least, nil // the server ignores startFrom, so assume the worst
		}
		for _, c := range strings.TrimPrefix(found.last(), head) {
			return c, nil
		}
		if q.marker = found.Next; q.marker == "" {
			return 0, nil
		}
	}
}

// fetchInByteOrder reads on past a page for as long as a later one could hold
// a name that belongs before one of its own.
func (s *Store) fetchInByteOrder(ctx context.Context, q query) (store.Page, error) {
	var page store.Page
	for more := true; more; {
		found, err := s.fetch(ctx, q)
		if err != nil {
			return store.Page{}, err
		}
		page = store.Page{Objects: append(page.Objects, found.Objects...), Folders: append(page.Folders, found.Folders...), Next: found.Next}
		slices.SortFunc(page.Objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
		slices.Sort(page.Folders)
		if q.marker = found.Next; q.marker == "" {
			break
		}
		if more, err = s.endsInsideSwap(ctx, q.prefix, greatest(page), found.last()); err != nil {
			return store.Page{}, err
		}
	}
	return page, nil
}

func (s *Store) endsInsideSwap(ctx context.Context, prefix, greatest, last string) (bool, error) {
	for i, c := range greatest {
		if head := greatest[:i]; isAstral(c) && i >= len(prefix) && (last == "" || strings.HasPrefix(last, head)) {
			if next, err := s.nextCharacter(ctx, head, firstLate); err != nil || isLate(next) {
				return true, err
			}
		}
	}
	return false, nil
}

func greatest(sorted store.Page) (name string) {
	if n := len(sorted.Objects); n > 0 {
		name = sorted.Objects[n-1].Key
	}
	if n := len(sorted.Folders); n > 0 {
		name = max(name, sorted.Folders[n-1])
	}
	return name
}
