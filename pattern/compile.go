package pattern

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A compiler builds a program. Its methods take the instruction to go on at, and return the one to start at.
//
// Paths and globs are laid out as trees, in which those that begin alike share instructions. A thousand globs that
// start with "**/" then cost a state one thread, not a thousand. A tree's joints are forks, which link adds to.
type compiler struct {
	program
	ignoreCase bool

	relative int32 // the joint where globs start from a source path; those for the whole key start at start
	limbs    map[limbKey]limb
	classes  map[string]int32
	overhead int // work that counts towards maxProgram without leaving instructions
}

// A limb is one element of a path or glob: the instructions from the joint at its far end up to end.
type limb struct{ joint, end int32 }

type limbKey struct {
	from int32
	text string
}

var errTooLarge = errors.New("the selection is too large: its paths and globs may hold about 2 million characters in all; " +
	"use ranges and wildcards, or split it into several runs")

func newCompiler(opts Options) *compiler {
	c := &compiler{ignoreCase: opts.IgnoreCase, limbs: map[limbKey]limb{}, classes: map[string]int32{}}
	c.program = program{insts: []inst{{op: opFail}}, decoder: newDecoder(), noDot: opts.NoDot, hours: opts.Window.hours()}
	return c
}

func (c *compiler) tooLarge() bool { return len(c.insts)+c.overhead > maxProgram }

func (c *compiler) emit(in inst) int32 {
	c.insts = append(c.insts, in)
	return int32(len(c.insts) - 1)
}

func (c *compiler) joint() int32 { return c.emit(inst{op: opFork}) }

func (c *compiler) either(a, b int32) int32 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return c.emit(inst{op: opFork, next: a, arg: b})
}

// link adds a way on from a fork.
func (c *compiler) link(fork, to int32) {
	others := c.either(c.insts[fork].next, c.insts[fork].arg)
	c.insts[fork].next, c.insts[fork].arg = to, others
}

// reaches records that the instructions from first up to end lead to a rule.
func (c *compiler) reaches(first, end, rule int32, selects bool) {
	for pc := first; pc < end; pc++ {
		c.insts[pc].lastRule = rule
		c.insts[pc].canSelect = c.insts[pc].canSelect || selects
	}
}

// grow returns the limb for text at a joint, compiling it if it is new.
func (c *compiler) grow(from int32, text string, compile func(next int32) int32) limb {
	key := limbKey{from, text}
	l, ok := c.limbs[key]
	if !ok {
		l.joint = c.joint()
		c.link(from, compile(l.joint))
		l.end = int32(len(c.insts))
		c.limbs[key] = l
	}
	return l
}

// addPaths comes first. Where a path may name a file, that file is matched by the first rule.
func (c *compiler) addPaths(paths []string, mayNameFiles bool) error {
	root, begin := c.joint(), c.emit(inst{op: opBegin})
	inside := c.emit(inst{op: opAnything, arg: pathRule})
	for _, path := range paths {
		at := root
		for i := 0; i < len(path) && !c.tooLarge(); i++ {
			at = c.grow(at, path[i:i+1], func(next int32) int32 { return c.bytes(path[i:i+1], next) }).joint
		}
		if folder := folderOf(path); folder != path {
			if mayNameFiles {
				c.link(at, c.either(c.emit(inst{op: opMatch, arg: pathRule}), c.emit(inst{op: opMatch})))
			}
			at = c.grow(at, "/", func(next int32) int32 { return c.bytes("/", next) }).joint
		}
		c.link(at, c.either(inside, begin))
		if c.tooLarge() {
			return errTooLarge
		}
	}
	c.pathsEnd = int32(len(c.insts))
	c.reaches(root, c.pathsEnd, pathRule, true)
	c.insts[inside].canSelect = false

	c.relative, c.start = c.joint(), c.joint()
	c.insts[begin].next = c.relative
	c.link(c.start, root)
	return nil
}

// folderOf spells a source path as the prefix of the keys beneath it.
func folderOf(path string) string {
	if path == "" || strings.HasSuffix(path, "/") {
		return path
	}
	return path + "/"
}

func (c *compiler) addRule(r rule) int32 {
	c.rules = append(c.rules, r)
	return int32(len(c.rules) - 1)
}

func (c *compiler) addGlob(g glob, kind ruleKind) error {
	number := c.addRule(rule{kind: kind, text: g.text, index: g.index, selects: !g.negated, dated: find((*node).isDate, g.nodes) != nil})
	at := c.relative
	if g.anchored {
		at = c.start
	}
	nodes, last := g.nodes, len(g.nodes)-1
	endsInGlobstar := nodes[last].kind == kindGlobstar && (last == 0 || nodes[last-1].isSlash())
	if endsInGlobstar {
		nodes = nodes[:last]
	}
	for i := range nodes {
		l := c.grow(at, nodes[i].text, func(next int32) int32 { return c.node(&nodes[i], next) })
		c.reaches(l.joint, l.end, number, !g.negated)
		at = l.joint
	}
	contents := inst{op: opAnything, arg: number}
	if c.noDot {
		contents.op = opContents
	}
	first := c.emit(contents)
	end := first
	if !endsInGlobstar {
		end = c.emit(inst{op: opEnd, arg: number, next: first})
	}
	c.reaches(first, end+1, number, !g.negated)
	c.link(at, end)
	if c.tooLarge() {
		return errTooLarge
	}
	return nil
}

// addExclude comes last, so that no glob overrides it.
func (c *compiler) addExclude(prefix string) {
	number := c.addRule(rule{kind: ruleExclude, text: prefix})
	first := c.emit(inst{op: opAnything, arg: number})
	c.link(c.start, c.bytes(prefix, first))
	c.reaches(first, int32(len(c.insts)), number, false)
}

// finish returns the program, without what only compiling needs.
func (c *compiler) finish() *program {
	p := c.program
	p.insts[p.start].lastRule, p.insts[p.start].canSelect = pathRule, true
	p.decoder.known = nil
	p.assignColumns()
	return &p
}

func (c *compiler) node(n *node, next int32) int32 {
	if c.tooLarge() {
		return 0
	}
	switch n.kind {
	case kindLiteral:
		return c.literal(n.char, next)
	case kindClass:
		return c.emit(inst{op: opClass, arg: c.class(n.class), next: next})
	case kindStar:
		return c.emit(inst{op: opStar, next: next})
	case kindGlobstar:
		segments := c.emit(inst{op: opSegments, next: next})
		return c.either(c.emit(inst{op: opGlobstar, next: next, arg: segments}), c.emit(inst{op: opStar, next: next}))
	case kindBraces:
		return c.choices(n.choices, next)
	case kindNumbers:
		return c.numbers(n.numbers, next)
	case kindDate:
		for place := n.field.end() - 1; place >= n.field.start(); place-- {
			next = c.emit(inst{op: opDate, arg: int32(place), next: next})
		}
		return next
	case kindNot:
		c.hasNot = true
		return c.emit(inst{op: opNot, arg: c.choices(n.choices, c.emit(inst{op: opMatch})), next: next})
	}
	if find((*node).isSlash, n.choices...) != nil {
		return c.repeat(n, c.emit(inst{op: opWideGroup, next: next}))
	}
	return c.emit(inst{op: opGroup, next: c.repeat(n, c.emit(inst{op: opGroup, next: next}))})
}

func (c *compiler) choices(choices [][]node, next int32) int32 {
	var entry int32
	for _, sequence := range choices {
		at := next
		for i := len(sequence) - 1; i >= 0; i-- {
			at = c.node(&sequence[i], at)
		}
		entry = c.either(entry, at)
	}
	return entry
}

func (c *compiler) repeat(group *node, next int32) int32 {
	entry, required := next, group.min
	if group.max == unbounded {
		entry = c.emit(inst{op: opFork, next: next})
		body := c.choices(group.choices, entry)
		c.link(entry, body)
		if required > 0 { // the loop's body serves as one copy, or nested groups would double at each level
			entry, required = body, required-1
		}
	}
	for range group.max - group.min {
		entry = c.either(next, c.choices(group.choices, entry))
	}
	for range required {
		entry = c.choices(group.choices, entry)
	}
	return entry
}

func (c *compiler) literal(char string, next int32) int32 {
	if char == "/" {
		return c.emit(inst{op: opSlash, next: next})
	}
	if r, _ := utf8.DecodeRuneInString(char); c.ignoreCase && unicode.SimpleFold(r) != r {
		return c.emit(inst{op: opLetter, arg: c.class(class{spans: []span{{r, r}}}), next: next})
	}
	return c.bytes(char, next)
}

func (c *compiler) bytes(text string, next int32) int32 {
	for i := len(text) - 1; i >= 0; i-- {
		next = c.emit(inst{op: opByte, lo: text[i], next: next})
	}
	return next
}

// class returns the decoder's first step for cl.
func (c *compiler) class(cl class) int32 {
	const cost = 200 // folding and encoding a class takes about as long as this many instructions
	key := fmt.Sprint(cl)
	step, ok := c.classes[key]
	if !ok {
		step = c.decoder.add(cl.members(c.ignoreCase))
		c.classes[key] = step
		c.overhead += cost
	}
	return step
}
