package pattern

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A tree holds sequences of nodes so that those which begin alike share a trunk, and compiling it shares the ends
// that are alike too. A thousand globs such as **/app17/*.csv then need hardly more threads and states than one.
type tree struct {
	node     *node
	children []*tree
	exits    []int32 // where the sequences that end here go on
}

// A planter lays a selection out as trees, and compiles them.
type planter struct {
	compiler

	// joins lets neighbouring globs that decide alike be one rule, which is what makes their ends alike.
	// The program then selects the same keys, but cannot say which of those globs decided.
	joins bool

	relative, anchored tree  // the globs that start from a source path, and from the start of the key
	begin              int32 // leads from the paths to the relative globs
	end, contents      int32 // the exits of the latest rule

	nodes map[nodeKey]*node
	limbs map[limbKey]limb
	forks map[[2]int32]int32
}

type nodeKey struct {
	kind kind
	text string
}

// A limb is a node as compiled before some instruction.
type limb struct{ entry, size int32 }

type limbKey struct {
	node *node
	next int32
}

var errTooLarge = errors.New("the selection is too large: its paths and globs may hold 2 MiB in all, or less if most of " +
	"that is ranges and classes; use wildcards, or split it into several runs")

// newProgram compiles a selection. Unless it joins rules, it assumes that the selection has passed the limits.
func newProgram(opts Options, joins bool) (*program, error) {
	p := planter{
		compiler: newCompiler(opts), joins: joins,
		nodes: map[nodeKey]*node{}, limbs: map[limbKey]limb{}, forks: map[[2]int32]int32{},
	}
	if !joins {
		p.limit *= 2
	}
	paths := p.compilePaths(opts.Paths, opts.selectsEverything())
	if opts.selectsEverything() {
		p.plantGlob(glob{nodes: []node{{kind: kindGlobstar}}}, ruleEverything)
	}
	for g, err := range opts.parsed {
		if err != nil {
			return nil, err
		}
		p.plantGlob(g, ruleGlob)
	}
	for _, prefix := range opts.Exclude { // last, so that no glob overrides them
		p.rules = append(p.rules, rule{kind: ruleExclude})
		t := p.growBytes(&p.anchored, prefix)
		t.exits = append(t.exits, p.verdict(opAnything, 0))
	}
	relative := p.compileTree(&p.relative)
	p.insts[p.begin].next = relative
	p.start = p.either(paths, p.compileTree(&p.anchored))
	if p.tooLarge() {
		return nil, errTooLarge
	}
	return p.finish(), nil
}

// compilePaths comes first. Where a path may name a file, that file is matched by the first rule.
func (p *planter) compilePaths(paths []string, mayNameFiles bool) int32 {
	p.begin = p.emit(inst{op: opBegin, lastRule: pathRule, canSelect: true})
	folder := p.either(p.begin, p.emit(inst{op: opAnything, arg: pathRule, lastRule: pathRule}))
	file := p.either(p.emit(inst{op: opMatch, canSelect: true}), p.emit(inst{op: opMatch, arg: pathRule, lastRule: pathRule}))
	var root tree
	for _, path := range paths {
		p.growBytes(&root, folderOf(path)).exits = []int32{folder}
		if mayNameFiles && path != folderOf(path) {
			p.growBytes(&root, path).exits = []int32{file}
		}
	}
	entry := p.compileTree(&root)
	p.pathsEnd = int32(len(p.insts))
	return entry
}

// folderOf spells a source path as the prefix of the keys beneath it.
func folderOf(path string) string {
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	return path + "/"
}

func (p *planter) plantGlob(g glob, kind ruleKind) {
	r := rule{
		kind: kind, text: g.text, index: g.index, selects: !g.negated, captures: g.captures,
		dated: find((*node).isDate, g.nodes) != nil, namesYear: always((*node).isYear, g.nodes),
	}
	if last := len(p.rules) - 1; p.joins && last >= 0 && p.rules[last].selects == r.selects && !p.rules[last].hasFields() && !r.hasFields() {
		p.joined = true
	} else {
		contents := opAnything
		if p.noDot {
			contents = opContents
		}
		p.rules = append(p.rules, r)
		p.contents = p.verdict(contents, 0)
		p.end = p.verdict(opEnd, p.contents)
	}
	p.overhead += g.cost
	if r.selects {
		p.addEndings(withoutMarks(g.nodes))
	}
	t, nodes, exit := &p.relative, g.nodes, p.end
	if g.anchored {
		t = &p.anchored
	}
	if last := len(nodes) - 1; nodes[last].kind == kindGlobstar && (last == 0 || nodes[last-1].isSlash()) {
		nodes, exit = nodes[:last], p.contents
	}
	for _, n := range nodes {
		t = p.grow(t, n)
	}
	t.exits = append(t.exits, exit)
}

// addEndings allows the last bytes of the keys that a glob matches. They are known
// only where text follows a wildcard, since a plain name may be a folder's.
func (p *planter) addEndings(nodes []node) {
	last, wild := len(nodes)-1, len(nodes)-1
	for wild >= 0 && nodes[wild].kind == kindLiteral && !nodes[wild].isSlash() {
		wild--
	}
	if wild < 0 || wild == last || nodes[wild].kind != kindStar && nodes[wild].kind != kindClass {
		p.endsFreely = true
		return
	}
	allow := func(char string) { p.endings[char[len(char)-1]] = true }
	allow(nodes[last].char)
	r, _ := utf8.DecodeRuneInString(nodes[last].char)
	for other := unicode.SimpleFold(r); p.ignoreCase && other != r; other = unicode.SimpleFold(other) {
		allow(string(other))
	}
}

// verdict emits an instruction at which the latest rule matches.
func (p *planter) verdict(op op, next int32) int32 {
	number := int32(len(p.rules) - 1)
	return p.emit(inst{op: op, arg: number, next: next, lastRule: number, canSelect: p.rules[number].selects})
}

// grow returns the child of t for n, adding it if it is new.
func (p *planter) grow(t *tree, n node) *tree {
	key := nodeKey{n.kind, n.text}
	shared, ok := p.nodes[key]
	if !ok {
		shared = new(n)
		p.nodes[key] = shared
	}
	i := slices.IndexFunc(t.children, func(child *tree) bool { return child.node == shared })
	if i < 0 {
		i, t.children = len(t.children), append(t.children, &tree{node: shared})
	}
	return t.children[i]
}

func (p *planter) growBytes(t *tree, text string) *tree {
	for i := range len(text) {
		t = p.grow(t, node{kind: kindByte, text: text[i : i+1]})
	}
	return t
}

func (p *planter) compileTree(t *tree) int32 {
	ways := t.exits
	for _, child := range t.children {
		ways = append(ways, p.limb(child.node, p.compileTree(child)))
	}
	slices.Sort(ways)
	var entry int32
	for _, way := range slices.Compact(ways) {
		entry = p.sharedEither(entry, way)
	}
	return entry
}

func (p *planter) limb(n *node, next int32) int32 {
	if !p.joins { // no two globs end alike
		return p.node(n, next)
	}
	key := limbKey{n, next}
	l, ok := p.limbs[key]
	if ok {
		p.overhead += int(l.size) // as if unshared, so that the limit also holds with rules not joined
		return l.entry
	}
	before := len(p.insts)
	l.entry = p.node(n, next)
	l.size = int32(len(p.insts) - before)
	p.limbs[key] = l
	return l.entry
}

func (p *planter) sharedEither(a, b int32) int32 {
	if a == 0 {
		return b
	}
	key := [2]int32{a, b}
	if p.forks[key] == 0 {
		p.forks[key] = p.either(a, b)
	}
	return p.forks[key]
}
