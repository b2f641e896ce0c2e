package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A glob is one parsed entry of the ordered list. The wildcard is one too.
type glob struct {
	text     string
	index    int
	negated  bool
	anchored bool // matched against the whole key, not from the source path
	nodes    []node
	captures []string // their names
	cost     int      // see lookaroundCost
}

var urlStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`) })

// parseGlob parses Options.Globs[index].
func parseGlob(text string, index int, roots []string) (glob, error) {
	p := globParser{scanner: scanner{text: text, index: index}}
	if err := p.checkLength(); err != nil {
		return glob{}, err
	}
	g := glob{text: text, index: index}
	for !p.seesExtglob() && p.take("!") {
		g.negated = !g.negated
	}
	if p.done() {
		return g, p.fail(p.pos, "it is empty", "Write ** for every file, or leave the glob out.")
	}
	switch {
	case p.takeRoot(roots), p.rest() == "**", p.sees("**/"):
		g.anchored = true
	case len(roots) > 0 && urlStart().MatchString(p.rest()):
		return g, p.fail(p.pos, "it names another store than the source", fmt.Sprintf("Start it with %s, or make it relative to the source.", roots[0]))
	default:
		for p.take("./") {
		}
	}
	if p.done() { // it names the root or the source folder, which brings its contents
		g.nodes = []node{{kind: kindGlobstar, text: "**"}}
		return g, nil
	}
	var err error
	if g.nodes, err = p.sequence(""); err == nil && p.captures > 0 {
		g.captures, err = p.captureNames(g.nodes)
	}
	if err == nil {
		g.cost, err = p.lookaroundCost(g.nodes)
	}
	return g, err
}

type globParser struct {
	scanner
	depth, notDepth int
}

// takeRoot passes over the store's URL.
func (p *globParser) takeRoot(roots []string) bool {
	for _, root := range roots {
		if p.take(root) || p.rest()+"/" == root && p.take(p.rest()) {
			return true
		}
	}
	return false
}

// sequence parses up to the end of the glob or one of the bytes in stops.
func (p *globParser) sequence(stops string) ([]node, error) {
	var nodes []node
	if stops == "" { // most of a glob is literals, a node each
		nodes = make([]node, 0, len(p.rest()))
	}
	for !p.done() && strings.IndexByte(stops, p.text[p.pos]) < 0 {
		start := p.pos
		n, err := p.element()
		if err != nil {
			return nil, err
		}
		if n.kind == kindBraces && len(n.choices) == 1 { // a capture, or brackets that turned out to be literal
			nodes = append(nodes, n.choices[0]...)
			continue
		}
		n.text, n.at = p.text[start:p.pos], start
		nodes = append(nodes, n)
	}
	return negateStarts(nodes), nil
}

// seesExtglob reports whether an extglob opens here. In *(?<!a), the parenthesis belongs to the lookbehind.
func (p *globParser) seesExtglob() bool {
	rest := p.rest()
	return len(rest) > 1 && rest[1] == '(' && strings.IndexByte("@?*+!", rest[0]) >= 0 && lookaroundOpener(rest[1:]) == ""
}

func (p *globParser) element() (node, error) {
	rest := p.rest()
	switch {
	case p.seesExtglob():
		return p.extglob()
	case lookaroundOpener(rest) != "":
		return p.lookaround()
	case rest[0] == '(':
		return p.parentheses()
	case rest[0] == '{':
		return p.braces()
	case rest[0] == '*':
		return p.stars(), nil
	case p.take("?"):
		return node{kind: kindClass, class: class{negated: true}}, nil
	case rest[0] == '[':
		c, err := p.class(globClass)
		if err != nil {
			return node{}, err
		}
		return p.plus(node{kind: kindClass, class: c})
	case len(rest) > 1 && rest[0] == '\\' && '1' <= rest[1] && rest[1] <= '9':
		return node{}, p.fail(p.pos, "backreferences are not supported", "Write the alternatives out, as in {a/a,b/b}. Folders are separated by /.")
	}
	if c, ok := p.shorthand(); ok {
		return p.plus(node{kind: kindClass, class: c})
	}
	char, err := p.char()
	return node{kind: kindLiteral, char: char}, err
}

// stars takes a run of stars, leaving one that opens an extglob.
func (p *globParser) stars() node {
	start := p.pos
	for !p.seesExtglob() && p.take("*") {
	}
	if p.pos-start == 2 {
		return node{kind: kindGlobstar}
	}
	return node{kind: kindStar}
}

// plus repeats the class or group n if a + follows it.
func (p *globParser) plus(n node) (node, error) {
	if p.seesExtglob() || !p.take("+") {
		return n, nil
	}
	repeated := node{kind: kindGroup, choices: [][]node{{n}}, min: 1, max: unbounded}
	return repeated, p.refuseFields(repeated)
}

func (p *globParser) extglob() (node, error) {
	operator := p.text[p.pos]
	if p.pos++; operator == '!' {
		choices, err := p.choicesInName("!(…)", p.pos-1, "(")
		if err != nil {
			return node{}, err
		}
		n := node{kind: kindNot, choices: choices}
		return n, p.refuseFields(n)
	}
	choices, err := p.choices("(", "|", ")")
	if err != nil {
		return node{}, err
	}
	n := node{kind: kindGroup, choices: choices, max: 1}
	switch operator {
	case '?':
		return n, nil
	case '@':
		n.min = 1
		return p.plus(n)
	case '*':
		n.max = unbounded
	case '+':
		n.min, n.max = 1, unbounded
	}
	return n, p.refuseFields(n)
}

// choicesInName parses the choices of the !(…) or lookaround at start.
func (p *globParser) choicesInName(what string, start int, opener string) ([][]node, error) {
	if p.notDepth++; p.notDepth > maxNotNesting {
		return nil, p.fail(start, fmt.Sprintf("%s is nested more than %d deep", what, maxNotNesting), "Use a list of globs, where a later one overrides an earlier one.")
	}
	defer func() { p.notDepth-- }()
	choices, err := p.choices(opener, "|", ")")
	if slash := find((*node).isSlash, choices...); slash != nil {
		return nil, p.fail(slash.at, what+" applies within one name, so it cannot hold /", "Subtract the path with a second glob, as in ** and then !a/b.")
	}
	return choices, err
}

// refuseFields refuses date tokens and captures in a group that does not take its text exactly once.
func (p *globParser) refuseFields(n node) error {
	if mark := find((*node).isMark, n.choices...); mark != nil {
		return p.fail(mark.at, "a capture cannot be repeated, negated or in a lookaround", "Put the capture around the group, as in {name:+([0-9])}.")
	}
	if token := find((*node).isDate, n.choices...); token != nil {
		return p.fail(token.at, "a date token cannot be repeated, negated or in a lookaround", "Move it out of the group, or write the digits as a class, such as [0-9].")
	}
	return nil
}

func (p *globParser) parentheses() (node, error) {
	start, opener := p.pos, "("
	if p.sees("(?:") {
		opener = "(?:"
	}
	choices, err := p.choices(opener, "|", ")")
	if err != nil {
		return node{}, err
	}
	if len(choices) == 1 && opener == "(" {
		return p.literalBrackets(start, choices[0]), nil
	}
	return p.plus(node{kind: kindGroup, choices: choices, min: 1, max: 1})
}

func (p *globParser) braces() (node, error) {
	start := p.pos
	choices, err := p.choices("{", ",", "}")
	if err != nil || len(choices) > 1 {
		return node{kind: kindBraces, choices: choices}, err
	}
	if f, ok := fieldOf(p.text[start:p.pos]); ok {
		return node{kind: kindDate, field: f}, nil
	}
	if n, ok, err := p.rangeAt(start); ok {
		return n, err
	}
	if name := p.captureNameAt(start); name != "" {
		contents := choices[0][len(name+":"):]
		if _, single := onlyText(contents); !single {
			opening, closing := captureMarks(name, start, p.pos-1)
			return node{kind: kindBraces, choices: [][]node{slices.Concat([]node{opening}, contents, []node{closing})}}, p.countCapture(start)
		}
	}
	return p.literalBrackets(start, choices[0]), nil
}

// literalBrackets puts the brackets just parsed back around their contents, as characters.
func (p *globParser) literalBrackets(start int, contents []node) node {
	nodes := append([]node{literal(p.text[start:start+1], start)}, contents...)
	nodes = append(nodes, literal(p.text[p.pos-1:p.pos], p.pos-1))
	return node{kind: kindBraces, choices: [][]node{nodes}}
}

// choices parses a bracketed list of sequences.
func (p *globParser) choices(opener, separator, closer string) ([][]node, error) {
	start := p.pos
	if p.depth++; p.depth > maxNesting {
		return nil, p.fail(start, fmt.Sprintf("brackets are nested more than %d deep", maxNesting), "List the alternatives side by side, or as several globs.")
	}
	defer func() { p.depth-- }()
	p.take(opener)
	var choices [][]node
	for {
		choice, err := p.sequence(separator + closer)
		if err != nil {
			return nil, err
		}
		choices = append(choices, choice)
		if p.take(closer) {
			return choices, nil
		}
		if !p.take(separator) {
			return nil, p.unclosed(start, closer)
		}
	}
}

// Quote returns a glob that stands for exactly the given key or name. Like any glob made of literals, it also
// selects what lies beneath a folder of that name.
func Quote(name string) string {
	var quoted strings.Builder
	if strings.HasPrefix(name, "!") || strings.HasPrefix(name, "./") {
		quoted.WriteByte('\\')
	}
	for i := range len(name) {
		if strings.IndexByte(`\*?[]{}()|,`, name[i]) >= 0 || strings.HasPrefix(name[i:], "://") {
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(name[i])
	}
	return quoted.String()
}
