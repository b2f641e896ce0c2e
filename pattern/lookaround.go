package pattern

import (
	"fmt"
	"slices"
	"strings"
)

// Lookaround never goes back over a key. A thread that passes (?!a) takes along a veto: the automaton of a, which
// stops the thread if it comes to match. (?=a) is (?!(?!a)). The automaton of every lookbehind runs from the start of
// each name, as part of the position, so a thread has only to ask it.

// lookaroundOpener returns the (?= (?! (?<= or (?<! that text starts with, or "".
func lookaroundOpener(text string) string {
	for _, opener := range [...]string{"(?=", "(?!", "(?<=", "(?<!"} {
		if strings.HasPrefix(text, opener) {
			return opener
		}
	}
	return ""
}

func (n *node) isLookaround() bool { return n.kind == kindAhead || n.kind == kindBehind }

func (p *globParser) lookaround() (node, error) {
	opener := lookaroundOpener(p.rest())
	n := node{kind: kindAhead, negated: strings.HasSuffix(opener, "!")}
	var err error
	if n.choices, err = p.choicesInName("lookaround", p.pos, opener); err != nil {
		return n, err
	}
	if strings.Contains(opener, "<") {
		n.kind = kindBehind
		if inner := find((*node).isLookaround, n.choices...); inner != nil {
			return n, p.fail(inner.at, "a lookbehind cannot hold more lookaround", "Write them one after the other, as in (?<!a)(?<!b).")
		}
	}
	return n, p.refuseFields(n)
}

// negateStarts makes each !(a) that comes directly before a star mean (?!a)*. Read as in bash, the pair would take
// every name, since !(a) can take nothing.
func negateStarts(sequence []node) []node {
	if !slices.ContainsFunc(sequence, func(n node) bool { return n.kind == kindNot }) {
		return sequence
	}
	var rewritten []node
	for i, n := range sequence {
		if n.kind == kindNot && startsWithStar(sequence[i+1:]) {
			n.kind, n.negated = kindAhead, true
			rewritten = append(rewritten, n)
			n = node{kind: kindStar, text: "*", at: n.at}
		}
		rewritten = append(rewritten, n)
	}
	return rewritten
}

func startsWithStar(sequence []node) bool {
	i := slices.IndexFunc(sequence, func(n node) bool { return !n.isMark() })
	return i >= 0 && (sequence[i].kind == kindStar || sequence[i].kind == kindGlobstar)
}

// lookaroundCost returns how much a glob's lookarounds may add to a state, and refuses a glob for which that is too much.
func (p *globParser) lookaroundCost(nodes []node) (int, error) {
	count := 0
	if extra := find(func(n *node) bool { count += int(bit(n.isLookaround())); return count > maxLookarounds }, nodes); extra != nil {
		return 0, p.fail(extra.at, fmt.Sprintf("it has more than %d lookarounds", maxLookarounds), "Join them with |, as in (?!a|b).")
	}
	cost := (vetoes(nodes, fixedStart) - 1) * len(p.text)
	if cost <= maxLookaheadCost {
		return cost, nil
	}
	first := find(func(n *node) bool { return n.kind == kindAhead }, nodes)
	return 0, p.fail(first.at, fmt.Sprintf("its lookaheads, such as %s, can be pending in too many ways at once", string(printable(first.text[:min(len(first.text), 20)]))),
		"Put them at the start of the name, as in (?!*tmp)*, or subtract with a second glob that starts with !.")
}

// A start says at how many places of one name a thread can meet a node.
type start uint8

const (
	fixedStart    start = iota // one
	floatingStart              // any one of several
	repeatedStart              // any set of them
)

// vetoes estimates how many different vetoes the threads at one instruction of the sequence can hold.
func vetoes(sequence []node, from start) int {
	capped := func(n int) int { return min(n, 2*maxLookaheadCost) }
	times := func(a, b int) int { return int(min(int64(a)*int64(b), 2*maxLookaheadCost)) }
	worst, inName := 1, 1
	starts := 1 // counted since the last node of varying length: lookaheads that move together count as the longest
	for i := range sequence {
		n, ways := &sequence[i], 1
		inner := max(from, floatingStart)
		switch {
		case n.isSlash() && from != repeatedStart:
			inName, starts, from = 1, 1, fixedStart
		case n.kind == kindAhead:
			switch pending := reach(n.choices); from {
			case floatingStart:
				ways = pending/starts + 1
				starts *= ways
			case repeatedStart:
				ways = capped(2 << min(pending, 24))
			}
			inner = fixedStart
		case n.kind == kindGroup && n.max == unbounded:
			inner = repeatedStart
		}
		for _, choice := range n.choices {
			if more := vetoes(choice, inner); inner == floatingStart { // a thread takes one of the choices
				ways = capped(ways + more - 1)
			} else {
				ways = times(ways, more)
			}
		}
		if n.kind != kindLiteral && n.kind != kindClass && !n.isDate() && !n.isMark() && !n.isLookaround() {
			from, starts = max(from, floatingStart), 1
		}
		inName = times(inName, ways)
		worst = max(worst, inName)
	}
	return worst
}

// reach returns the most characters that any of the choices looks at, between 1 and about the length of a long name.
func reach(choices [][]node) int {
	const longName = 63
	longest := 1
	for _, sequence := range choices {
		length := 0
		for _, n := range sequence {
			switch {
			case n.kind == kindLiteral || n.kind == kindClass:
				length++
			case n.kind == kindNumbers && !n.numbers.open:
				length += len(n.text)
			case n.kind == kindBraces || n.isLookaround() || n.kind == kindGroup && n.max != unbounded:
				length += reach(n.choices)
			default:
				return longName
			}
		}
		longest = max(longest, length)
	}
	return min(longest, longName)
}

func (c *compiler) lookahead(n *node, next int32) int32 {
	c.needsCharacters = true
	key := nodeKey{n.kind, n.text}
	if c.inners[key] == 0 {
		found := c.emit(inst{op: opAnything})
		veto := c.choices(n.choices, found)
		if !n.negated {
			veto = c.emit(inst{op: opVeto, arg: veto, next: found})
		}
		c.inners[key] = veto
	}
	return c.emit(inst{op: opVeto, arg: c.inners[key], next: next})
}

func (c *compiler) lookbehind(n *node, next int32) int32 {
	c.needsCharacters = true
	key := nodeKey{n.kind, n.text}
	if c.inners[key] == 0 {
		found := c.emit(inst{op: opMatch})
		c.inners[key] = found
		c.lookbehinds = append(c.lookbehinds, thread{pc: c.emit(inst{op: opStar, next: c.choices(n.choices, found)}), place: inSegment})
	}
	return c.emit(inst{op: opBehind, lo: bit(n.negated), arg: c.inners[key], next: next})
}

// addVeto returns the veto of t, joined with the program at pc.
func (s *stepper) addVeto(t thread, pc int32) *state {
	threads := []thread{{pc: pc, place: inSegment}}
	if t.veto != nil {
		threads = append(threads, t.veto.threads...)
	}
	s.work += len(threads)
	at := s.at
	at.nameStart = false // looking at a leading dot does not take it
	return s.intern(threads, at, innerState)
}

// stepVeto moves a veto over the input. It returns what is left of it, and false if it stops its thread.
func (s *stepper) stepVeto(veto *state) (*state, bool) {
	if s.input == '/' || s.input == endOfKey {
		return nil, veto.rule == noRule
	}
	if veto = s.transition(veto, byte(s.input)); len(veto.threads) == 0 {
		return nil, true
	}
	return veto, !veto.certain
}

// looksBehind reports whether the name so far passes the lookbehind.
func (s *stepper) looksBehind(in *inst) bool {
	_, matches := slices.BinarySearch(s.at.behind.matches, in.arg)
	return bit(matches) != in.lo
}
