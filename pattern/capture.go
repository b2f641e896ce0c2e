package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// A Capture is the text that {name:GLOB} took from a key.
type Capture struct{ Name, Text string }

// Captures returns what the captures of the deciding glob take from key, in the glob's order. One that lies in an
// alternative that the key does not take is left out.
//
// Where the key fits in several ways, the date tokens lie where Date finds them. Each capture from the left then
// takes the most, and of equal texts the leftmost.
func (p *Pattern) Captures(key string) []Capture { return p.fit(key).captures() }

// CaptureNames returns the names of the captures in the globs that select, each once, in order.
func (p *Pattern) CaptureNames() []string {
	var names []string
	seen := map[string]bool{}
	for _, r := range p.m.rules {
		for _, name := range r.captures {
			if r.selects && !seen[name] {
				names, seen[name] = append(names, name), true
			}
		}
	}
	return names
}

// A capture is parsed to a mark at each end, with its contents between them in the same sequence. So it cannot change
// what they match.
func captureMarks(name string, start, end int) (opening, closing node) {
	return node{kind: kindOpen, name: name, text: "{" + name + ":", at: start}, node{kind: kindClose, name: name, text: name + "}", at: end}
}

func (n *node) isMark() bool { return n.kind == kindOpen || n.kind == kindClose }

// withoutMarks returns the sequence as it would be with no captures.
func withoutMarks(sequence []node) []node {
	isMark := func(n node) bool { return n.isMark() }
	if !slices.ContainsFunc(sequence, isMark) {
		return sequence
	}
	return slices.DeleteFunc(slices.Clone(sequence), isMark)
}

// leadingName returns the [a-z][a-z0-9_]* that text starts with.
func leadingName(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return ""
	}
	return text[:len(text)-len(strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz0123456789_"))]
}

// captureNameAt returns the name in a "{name:" at start, or "".
func (s *scanner) captureNameAt(start int) string {
	name := leadingName(s.text[start+1:])
	if !strings.HasPrefix(s.text[start+1+len(name):], ":") {
		return ""
	}
	return name
}

// countCapture refuses one capture too many.
func (s *scanner) countCapture(at int) error {
	if s.captures++; s.captures > maxCaptures {
		return s.fail(at, fmt.Sprintf("it has more than %d captures", maxCaptures), "Name only the parts that you use.")
	}
	return nil
}

// captureNames returns the names in the sequence, in order. It refuses one that a key could meet twice.
func (s *scanner) captureNames(sequence []node) ([]string, error) {
	var names []string
	for i := range sequence {
		n := &sequence[i]
		var added []string
		if n.kind == kindOpen {
			added = []string{n.name}
		}
		for _, choice := range n.choices {
			inner, err := s.captureNames(choice)
			if err != nil {
				return nil, err
			}
			added = append(added, slices.DeleteFunc(inner, func(name string) bool { return slices.Contains(added, name) })...)
		}
		if again := find(func(n *node) bool { return n.kind == kindOpen && slices.Contains(names, n.name) }, sequence[i:i+1]); again != nil {
			return nil, s.fail(again.at, "there is already a capture named "+again.name, "Give each capture a name of its own.")
		}
		names = append(names, added...)
	}
	return names, nil
}

// onlyText returns the one text that the sequence matches, or false if it can match several.
func onlyText(sequence []node) (string, bool) {
	var text strings.Builder
	for i := range sequence {
		part, ok := sequence[i].onlyText()
		if !ok {
			return "", false
		}
		text.WriteString(part)
	}
	return text.String(), true
}

func (n *node) onlyText() (string, bool) {
	switch n.kind {
	case kindLiteral, kindOpen, kindClose, kindAhead, kindBehind:
		return n.char, true
	case kindClass:
		members := n.class.members(false)
		if len(members) == 1 && members[0].lo == members[0].hi {
			return string(members[0].lo), true
		}
	case kindNumbers:
		r := n.numbers
		return fmt.Sprintf("%0*d", r.width, r.origin), !r.open && r.hi-r.lo < r.step
	case kindBraces, kindGroup:
		text, ok := onlyText(n.choices[0])
		for _, choice := range n.choices[1:] {
			other, single := onlyText(choice)
			ok = ok && single && other == text
		}
		if n.kind == kindGroup {
			return strings.Repeat(text, n.min), ok && (n.min == n.max || text == "")
		}
		return text, ok
	}
	return "", false
}
