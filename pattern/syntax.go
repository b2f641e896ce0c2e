package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A node is one element of a parsed glob or wildcard.
type node struct {
	kind kind
	text string // as written
	at   int    // byte offset of text

	char     string   // kindLiteral: one code point, or one byte that is not UTF-8
	class    class    // kindClass
	numbers  numbers  // kindNumbers
	field    field    // kindDate
	name     string   // kindOpen, kindClose
	choices  [][]node // kindBraces, kindGroup, kindNot, kindAhead, kindBehind
	negated  bool     // kindAhead, kindBehind
	min, max int      // kindGroup: how often it repeats
}

type kind uint8

const (
	kindLiteral  kind = iota
	kindByte          // one byte of a path, in which nothing is special
	kindClass         // ? [a-z] \d
	kindStar          // *
	kindGlobstar      // **, which is a star wherever it is not a whole segment
	kindBraces        // {a,b} {a..f}
	kindNumbers       // {01..31} {2024..}
	kindDate          // {YYYY}
	kindGroup         // @(a|b) ?(a) *(a) +(a) [0-9]+, and a wildcard's a{1,3}
	kindNot           // !(a|b)
	kindAhead         // (?=a) (?!a)
	kindBehind        // (?<=a) (?<!a)
	kindOpen          // the start of {name:…}
	kindClose         // its end
)

// unbounded is the max of a group that repeats any number of times.
const unbounded = -1

func literal(char string, at int) node {
	return node{kind: kindLiteral, text: char, at: at, char: char}
}

func (n *node) isSlash() bool { return n.char == "/" }
func (n *node) isDate() bool  { return n.kind == kindDate }
func (n *node) isYear() bool  { return n.isDate() && n.field == year }

// find returns the first node, at any depth, that passes the test.
func find(test func(*node) bool, sequences ...[]node) *node {
	for _, sequence := range sequences {
		for i := range sequence {
			if n := &sequence[i]; test(n) {
				return n
			}
			if n := find(test, sequence[i].choices...); n != nil {
				return n
			}
		}
	}
	return nil
}

// always reports whether every way through the sequence meets a node that passes the test.
func always(test func(*node) bool, sequence []node) bool {
	return slices.ContainsFunc(sequence, func(n node) bool {
		if n.kind == kindBraces || n.kind == kindGroup && n.min > 0 {
			return !slices.ContainsFunc(n.choices, func(choice []node) bool { return !always(test, choice) })
		}
		return test(&n)
	})
}

// A SyntaxError is a fault in one glob or in the wildcard.
type SyntaxError struct {
	Glob    string // the glob or wildcard, as given
	Index   int    // its place in Options.Globs, or WildcardIndex
	Offset  int    // byte offset of the fault in Glob
	Problem string
	Remedy  string
}

// WildcardIndex stands for Options.Wildcard where an index into Options.Globs is expected.
const WildcardIndex = -1

// Error gives the problem, the glob with a caret under the fault, and the remedy, on four lines.
func (e *SyntaxError) Error() string {
	const around = 60 // characters shown on each side, so that the caret's line does not wrap far
	before, after := printable(e.Glob[:e.Offset]), printable(e.Glob[e.Offset:])
	if len(before) > around {
		before = append([]rune("..."), before[len(before)-around:]...)
	}
	if len(after) > around {
		after = append(after[:around], []rune("...")...)
	}
	return fmt.Sprintf("%s: %s\n    %s%s\n    %s^\n%s",
		label(e.Index), e.Problem, string(before), string(after), strings.Repeat(" ", columns(before)), e.Remedy)
}

// label names a glob as users count them.
func label(index int) string {
	if index == WildcardIndex {
		return "the wildcard"
	}
	return fmt.Sprintf("glob %d", index+1)
}

// printable replaces the characters that a terminal would act on.
func printable(text string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, text))
}

// columns is the width of text in a terminal.
func columns(text []rune) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		case !unicode.Is(unicode.Mn, r):
			total++
		}
	}
	return total
}

// A scanner is a place in a glob or wildcard, with the steps that both parsers take.
type scanner struct {
	text  string
	index int // for errors
	pos   int

	captures int // so far
}

func (s *scanner) done() bool             { return s.pos == len(s.text) }
func (s *scanner) rest() string           { return s.text[s.pos:] }
func (s *scanner) sees(token string) bool { return strings.HasPrefix(s.rest(), token) }

// take passes over token if it comes next.
func (s *scanner) take(token string) bool {
	if !s.sees(token) {
		return false
	}
	s.pos += len(token)
	return true
}

// char takes one character, or a backslash and the character that it makes literal.
func (s *scanner) char() (string, error) {
	if s.take(`\`) && s.done() {
		return "", s.fail(s.pos-1, `nothing follows this \`, `Remove it, or write \\ for a backslash. Folders are separated by /.`)
	}
	_, size := utf8.DecodeRuneInString(s.rest())
	s.pos += size
	return s.text[s.pos-size : s.pos], nil
}

func (s *scanner) fail(at int, problem, remedy string) error {
	return &SyntaxError{Glob: s.text, Index: s.index, Offset: at, Problem: problem, Remedy: remedy}
}

func (s *scanner) unclosed(at int, closer string) error {
	opener := s.text[at : at+1]
	return s.fail(at, "this "+opener+" is never closed", fmt.Sprintf(`Close it with %s, or write \%s for the character itself.`, closer, opener))
}

// checkLength refuses text that is longer than any glob may be.
func (s *scanner) checkLength() error {
	if len(s.text) <= maxGlobBytes {
		return nil
	}
	return s.fail(maxGlobBytes, fmt.Sprintf("it is longer than %d KiB", maxGlobBytes>>10), "Split it into several globs, or use a range such as {1..5000}.")
}
