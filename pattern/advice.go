package pattern

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxAdvice keeps the advice on a generated list readable.
const maxAdvice = 10

// Advice points out, in whole sentences, what is probably not meant or needlessly slow in the selection. It is for
// previews and for runs that select nothing: it may take some tens of milliseconds.
func (p *Pattern) Advice() []string {
	var advice []string
	if p.opts.Window.isEmpty() {
		advice = append(advice, "The window is empty: its start is not before its end, and the end is exclusive.")
	}
	if !slices.ContainsFunc(p.m.rules, func(r rule) bool { return r.selects }) {
		return append(advice, negationsAlone(p.opts.Globs))
	}
	decides := p.explainer().decidingRules()
	number := int32(0)
	for g := range p.opts.parsed { // Compile has reported any error
		notes := p.notesOn(g)
		if decides != nil && !decides[number] {
			notes = append(notes, "can never decide anything: whatever it matches is overridden by a later glob, or lies outside the source path. The last glob that matches a key decides it.")
		}
		for _, note := range notes {
			name := describe(g.index, g.text)
			advice = append(advice, strings.ToUpper(name[:1])+name[1:]+" "+note)
		}
		if number++; len(advice) >= maxAdvice {
			return advice[:maxAdvice]
		}
	}
	return advice
}

func negationsAlone(globs []string) string {
	list := []string{"'**'"}
	for _, text := range globs[:min(len(globs), maxAdvice)] {
		list = append(list, "'"+string(printable(text))+"'")
	}
	if len(globs) > maxAdvice {
		list = append(list, "...")
	}
	return "Negations alone select nothing. To subtract from every file, put ** first: " + strings.Join(list, " ")
}

// decidingRules returns the rules that decide some key, or nil if there are too many states to tell.
func (m *machine) decidingRules() map[int32]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trim()
	limit := m.work + 5*searchWork
	decides, seen := map[int32]bool{}, map[*state]bool{}
	for queue := []*state{m.initial}; len(queue) > 0; queue = queue[1:] {
		for _, b := range m.firsts {
			if m.work++; m.work > limit {
				return nil
			}
			if next := m.transition(queue[0], b); !seen[next] {
				seen[next], decides[next.rule] = true, true
				queue = append(queue, next)
			}
		}
	}
	return decides
}

// notesOn returns the ends of sentences that begin with the glob's name.
func (p *Pattern) notesOn(g glob) []string {
	if g.index == WildcardIndex {
		return wildcardNotes(g.text)
	}
	g.nodes = withoutMarks(g.nodes)
	var notes []string
	if g.anchored && !g.negated && namesFolderAfterGlobstar(g.nodes) {
		notes = append(notes, "starts with **, which forces a full scan: the folder that it names could be anywhere. "+
			"Put the real path to that folder in place of **, with * for a level that varies, and only that part is listed.")
	}
	if i := slices.IndexFunc(g.nodes, func(n node) bool { return n.kind == kindGlobstar }); i >= 0 {
		if open := openRangeName(g.nodes[i:]); open != "" {
			notes = append(notes, fmt.Sprintf("has %s after **, so it also takes any folder with a larger number, such as 48213. "+
				"For dates, use {YYYY}/{MM}/{DD} with a time window.", open))
		}
	}
	body := strings.TrimLeft(g.text, "!")
	for _, path := range p.opts.Paths {
		if folder := folderOf(path); !g.anchored && folder != "" && strings.HasPrefix(body, folder) {
			notes = append(notes, fmt.Sprintf("is relative to the source path, so it looks in %[1]s%[1]s. Leave out its leading %[1]s.", string(printable(folder))))
		}
	}
	if !g.anchored && g.nodes[0].isSlash() {
		notes = append(notes, "starts with /, which keys seldom do. Globs are relative to the source, so leave the / out.")
	}
	return append(notes, slipNotes(g.nodes)...)
}

// namesFolderAfterGlobstar reports whether a glob starts with **/ and goes on to a folder that is no wildcard.
func namesFolderAfterGlobstar(nodes []node) bool {
	if len(nodes) < 3 || nodes[0].kind != kindGlobstar {
		return false
	}
	isFixed := func(n node) bool {
		return n.kind == kindLiteral || n.kind == kindBraces || n.kind == kindNumbers || n.kind == kindDate
	}
	return isFixed(nodes[2]) && (find((*node).isSlash, nodes[2:]) != nil || nodes[2].isDate())
}

// openRangeName returns the text of an open range that starts a name.
func openRangeName(nodes []node) string {
	for i := 1; i < len(nodes); i++ {
		if nodes[i-1].isSlash() {
			if open := find(func(n *node) bool { return n.numbers.open }, nodes[i:i+1]); open != nil {
				return open.text
			}
		}
	}
	return ""
}

// A slip is a habit from another notation that is valid here, and means something else.
type slip struct {
	shape func() *regexp.Regexp
	note  string
}

func newSlip(shape, note string) slip {
	return slip{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(shape) }), note}
}

// globSlips are looked for in a glob's outline: see slipNotes.
var globSlips = []slip{
	newSlip(`(?i)\{(yyyy|yy|mm|dd|hh|yyyy[-/_]?mm([-/_]?dd)?)\}`, "has braces that stand for themselves. The date tokens are {YYYY}, {MM}, {DD} and {HH}, in capitals and each in its own braces."),
	// A word of only y, m, d and h is a slip of the kind above.
	newSlip(`(?i)(^|[^$])\{\w*[abce-gi-ln-xz]\w*\}`, "has a word in braces, which stand for themselves. To capture that part of the key, write {name:*}."),
	newSlip(`\$\{\w+\}`, "has a variable, which stands for itself: none is filled in here. Write its value."),
	newSlip(`\?\{\d+\}`, "has a count such as {8}, which stands for itself in a glob. Repeat the class, write [0-9]+, or use a filename wildcard."),
	newSlip(`\*.*, ?!?\*`, "has a comma that stands for itself. Give each glob separately, or put alternatives in braces: *.{csv,json}."),
	newSlip(`^\^|\$$`, "looks like a regular expression, but ^ and $ stand for themselves in a glob. A glob always covers the whole key."),
	newSlip(`^'.*'$|^".*"$`, "has quotes that are part of it. The Windows command prompt removes only double quotes."),
}

// slipNotes looks at an outline of the glob, in which classes are ?, stars are *, and other constructs are _.
func slipNotes(nodes []node) []string {
	var outline strings.Builder
	for _, n := range nodes {
		switch {
		case n.kind == kindLiteral && n.text == n.char:
			outline.WriteString(n.char)
		case n.kind == kindClass:
			outline.WriteByte('?')
		case n.kind == kindStar || n.kind == kindGlobstar:
			outline.WriteByte('*')
		default:
			outline.WriteByte('_')
		}
	}
	var notes []string
	for _, s := range globSlips {
		if s.shape().MatchString(outline.String()) {
			notes = append(notes, s.note)
		}
	}
	return notes
}

// wildcardSlips are tried in order, since .* would also pass for a glob.
var wildcardSlips = []slip{
	newSlip(`\.[*+]|\][*+?]|\\[dws]|\(.*\|.*\)`, "looks like a full regular expression. A wildcard has only classes and counts, as in [0-9]{8} or [A-Za-z]{1,}; every other character stands for itself."),
	newSlip(`(^|[^\\])([*?]|\{([^{}]*[^\d{},][^{}]*,[^{}]*|\w+\.\.\w*)\})`, "looks like a glob, but in a wildcard *, ? and such braces stand for themselves. Give it as a glob, or use classes and counts, as in [0-9]{8}."),
}

func wildcardNotes(text string) []string {
	for _, s := range wildcardSlips {
		if s.shape().MatchString(text) {
			return []string{s.note}
		}
	}
	return nil
}
