package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

var repeatSyntax = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{(\d+)(,(\d*))?\}`) })

// parseWildcard parses a filename wildcard.
func parseWildcard(text string) (glob, error) {
	s := wildcardParser{scanner: scanner{text: text, index: WildcardIndex}}
	if err := s.checkLength(); err != nil {
		return glob{}, err
	}
	s.take("^")
	for total := 0; !s.done() && s.rest() != "^" && s.rest() != "$"; {
		start := s.pos
		n, err := s.element()
		if err != nil {
			return glob{}, err
		}
		if total += max(n.min, n.max, 1); total > maxGlobBytes {
			return glob{}, s.fail(start, fmt.Sprintf("its repeats add up to more than %d characters", maxGlobBytes), "Write {1,} for any number of characters.")
		}
		s.add(n, start)
	}
	if len(s.nodes) == 0 {
		return glob{}, s.fail(s.pos, "it is empty", "Describe a whole file name, as in ^Orders_[0-9]{8}.csv.")
	}
	// As a group, the name never brings the contents of a folder.
	name := node{kind: kindGroup, choices: [][]node{s.nodes}, min: 1, max: 1}
	captures, err := s.captureNames(s.nodes)
	return glob{text: text, index: WildcardIndex, nodes: []node{name}, captures: captures}, err
}

// A wildcardParser reads braces as characters, until one turns out to close a capture.
type wildcardParser struct {
	scanner
	nodes      []node
	openBraces []int // places in nodes
	variedAt   int   // the offset of the last element that can match several texts
}

func (s *wildcardParser) add(n node, start int) {
	if !n.isMark() {
		n.text, n.at = s.text[start:s.pos], start
	}
	if _, single := n.onlyText(); !single {
		s.variedAt = start
	}
	if n.text == "{" {
		s.openBraces = append(s.openBraces, len(s.nodes))
	}
	s.nodes = append(s.nodes, n)
}

// closeCapture pairs the } that comes next with its {. If they make a capture, it returns the closing mark.
func (s *wildcardParser) closeCapture() (node, bool) {
	last := len(s.openBraces) - 1
	if last < 0 {
		return node{}, false
	}
	i := s.openBraces[last]
	s.openBraces = s.openBraces[:last]
	start := s.nodes[i].at
	name := s.captureNameAt(start)
	opening, closing := captureMarks(name, start, s.pos)
	if name == "" || s.variedAt < start+len(opening.text) || s.nodes[i+len(name)+1].text != ":" { // a count may follow the colon
		return node{}, false
	}
	s.nodes = slices.Replace(s.nodes, i, i+len(opening.text), opening)
	return closing, true
}

// element takes a date token, the end of a capture, or a class or character with its repeat count.
func (s *wildcardParser) element() (n node, err error) {
	for f, token := range dateTokens {
		if s.take(token) {
			return node{kind: kindDate, field: field(f)}, nil
		}
	}
	if s.sees("}") {
		if closing, ok := s.closeCapture(); ok {
			s.take("}")
			return closing, s.countCapture(closing.at)
		}
	}
	switch start := s.pos; {
	case s.sees("{") && repeatSyntax().MatchString(s.rest()):
		return n, s.fail(start, "this count has nothing to repeat", `Put it after a class or character, as in [0-9]{8}, or write \{ for the brace itself.`)
	case s.sees("["):
		n.kind = kindClass
		n.class, err = s.class(wildcardClass)
	default:
		if n.char, err = s.char(); n.isSlash() {
			err = s.fail(start, "it describes a file's name, so it cannot hold /", "Put the folder in the source, or use a glob.")
		}
	}
	if err != nil || !s.sees("{") {
		return n, err
	}
	return s.repeat(n)
}

// repeat applies {8}, {1,3} or {2,} to n. Other braces are left to be read as characters.
func (s *scanner) repeat(n node) (node, error) {
	parts := repeatSyntax().FindStringSubmatch(s.rest())
	if parts == nil {
		return n, nil
	}
	least, _ := strconv.Atoi(parts[1]) // the largest int on overflow
	most := least
	if parts[3] != "" {
		most, _ = strconv.Atoi(parts[3])
	}
	switch {
	case most < least:
		return n, s.fail(s.pos, "this count runs backwards", "Put the smaller number first, as in {1,3}.")
	case most > maxKeyBytes:
		return n, s.fail(s.pos, fmt.Sprintf("a count may be at most %d", maxKeyBytes), `Write {1,} for any number, or \{ for the brace itself.`)
	case parts[2] == ",":
		most = unbounded
	}
	s.take(parts[0])
	return node{kind: kindGroup, choices: [][]node{{n}}, min: least, max: most}, nil
}
