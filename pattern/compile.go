package pattern

import (
	"fmt"
	"unicode"
	"unicode/utf8"
)

// A compiler turns nodes into instructions. Its methods take the instruction to go on at, and return the one to
// start at.
type compiler struct {
	program
	ignoreCase bool
	classes    map[string]int32  // steps of the decoder
	inners     map[nodeKey]int32 // what each !(…) or lookaround runs; those that read alike share their states

	limit    int // on instructions and overhead together
	overhead int // work that leaves no instructions
}

func newCompiler(opts Options) compiler {
	return compiler{
		program:    program{insts: []inst{{op: opFail}}, decoder: newDecoder(), noDot: opts.NoDot, hours: opts.Window.hours()},
		ignoreCase: opts.IgnoreCase, classes: map[string]int32{}, inners: map[nodeKey]int32{}, limit: maxProgram,
	}
}

func (c *compiler) tooLarge() bool { return len(c.insts)+c.overhead > c.limit }

func (c *compiler) emit(in inst) int32 {
	inherit := func(from inst) {
		in.lastRule, in.canSelect = max(in.lastRule, from.lastRule), in.canSelect || from.canSelect
	}
	if inherit(c.insts[in.next]); in.op == opFork {
		inherit(c.insts[in.arg])
	}
	c.insts = append(c.insts, in)
	return int32(len(c.insts) - 1)
}

func (c *compiler) either(a, b int32) int32 {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return c.emit(inst{op: opFork, next: a, arg: b})
}

// loop compiles a body that repeats. It returns where to start for any number of rounds, and for at least one.
func (c *compiler) loop(body func(next int32) int32, next int32) (fork, once int32) {
	fork = c.emit(inst{op: opFork, next: next})
	once = body(fork)
	c.insts[fork].arg = once
	return fork, once
}

// finish returns the program, without what only compiling needs.
func (c *compiler) finish() *program {
	p := c.program
	p.decoder.known = nil
	p.assignColumns()
	return &p
}

func (c *compiler) node(n *node, next int32) int32 {
	if c.tooLarge() {
		return 0
	}
	switch n.kind {
	case kindByte:
		return c.bytes(n.text, next)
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
	case kindOpen:
		return c.mark(opOpen, n.name, next)
	case kindClose:
		return c.mark(opClose, n.name, next)
	case kindNot:
		key := nodeKey{n.kind, n.text}
		if c.needsCharacters = true; c.inners[key] == 0 {
			c.inners[key] = c.choices(n.choices, c.emit(inst{op: opMatch}))
		}
		return c.emit(inst{op: opNot, arg: c.inners[key], next: next})
	case kindAhead:
		return c.lookahead(n, next)
	case kindBehind:
		return c.lookbehind(n, next)
	}
	if find((*node).isSlash, n.choices...) != nil {
		return c.repeat(n, c.emit(inst{op: opWideGroup, next: next}))
	}
	return c.emit(inst{op: opGroup, next: c.repeat(n, c.emit(inst{op: opGroup, next: next}))})
}

func (c *compiler) mark(op op, name string, next int32) int32 {
	c.markNames = append(c.markNames, name)
	return c.emit(inst{op: op, arg: int32(len(c.markNames) - 1), next: next})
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
		var once int32
		entry, once = c.loop(func(next int32) int32 { return c.choices(group.choices, next) }, next)
		if required > 0 { // the loop's body serves as one copy, or nested groups would double at each level
			entry, required = once, required-1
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
