package pattern

// A thread is one way of having matched a prefix of a key: an instruction, and what was learnt on the way there.
type thread struct {
	pc      int32
	partial int32  // progress within an instruction or number: a decoder's step, a remainder, a tens digit
	inner   *state // at opNot: the automaton of what is negated, over the bytes taken so far
	veto    *state // the automaton of the lookaheads that are pending: see lookaround.go
	place   place
	wild    bool // the glob's current segment has held a wildcard, class or group
	date    stamp
}

// A place is where a thread stands in its glob's segment. Since threads carry it, ** and named folders are judged
// as if braces had been expanded, though they never are.
type place uint8

const (
	atStart place = iota
	afterSlash
	inSegment
	needsSlash // ** took some segments, so the glob's segment must end here
	skipsSlash // ** took none, so the "/" after it takes nothing
)

// A position is what instructions need to know of the bytes already read.
type position struct {
	nameStart bool   // kept only under NoDot
	pending   uint8  // continuation bytes that the current character still needs; kept only under needsCharacters
	behind    *state // the lookbehinds over the name so far, if there are any
}

// after returns the position that follows b. m.mu must be held.
func (m *machine) after(at position, b byte) position {
	if b == '/' {
		return m.atName
	}
	var next position
	if at.behind != nil {
		next.behind = m.transition(at.behind, b)
	}
	switch {
	case !m.needsCharacters || b < 0x80:
	case b < 0xC0:
		next.pending = max(at.pending, 1) - 1
	case b < 0xE0:
		next.pending = 1
	case b < 0xF0:
		next.pending = 2
	case b < 0xF5:
		next.pending = 3
	}
	return next
}

// endOfKey is the input that follows a key's last byte.
const endOfKey = -1

// A stepper moves threads over one input: a byte, or endOfKey. Threads follow their forks only now, when that
// input is known, since NoDot and !(…) look ahead at it.
type stepper struct {
	*machine
	input        int
	at           position
	hiddenName   bool // the input is a leading dot that wildcards must not take
	midCharacter bool

	round   uint64
	crowded map[thread]struct{} // threads that met another at the same instruction in this round
	stack   []thread

	// out receives the threads that took the byte or, at endOfKey, stand at an instruction that matches.
	out []thread

	// With stopsAtMarks, atMarks receives the threads that reach the start or end of a capture.
	stopsAtMarks bool
	atMarks      []thread
}

// A visit is the first thread to have reached an instruction in some round.
type visit struct {
	round uint64
	first thread
}

// stepper starts a round. It uses the machine's scratch space, so m.mu must be held.
func (m *machine) stepper(at position, input int) stepper {
	m.round++
	return stepper{
		machine: m, input: input, at: at, round: m.round,
		hiddenName:   at.nameStart && input == '.',
		midCharacter: at.pending > 0 && 0x80 <= input && input < 0xC0,
	}
}

// run follows t until each of its branches has taken the input or failed.
func (s *stepper) run(t thread) {
	for {
		for t.pc != 0 {
			s.work++
			t = s.execute(t, &s.insts[t.pc])
		}
		if len(s.stack) == 0 {
			return
		}
		t, s.stack = s.stack[len(s.stack)-1], s.stack[:len(s.stack)-1]
	}
}

// stop is the thread that execute returns when there is nothing to go on with.
var stop thread

// execute runs the instructions that depend on the glob's segments, and returns the thread to go on with.
func (s *stepper) execute(t thread, in *inst) thread {
	switch in.op {
	case opFork:
		if !s.visited(t) {
			s.stack = append(s.stack, t.to(in.arg))
			return t.to(in.next)
		}
	case opBegin:
		return thread{pc: in.next}
	case opOpen, opClose:
		if !s.stopsAtMarks {
			return t.to(in.next)
		}
		s.atMarks = append(s.atMarks, t)
	case opWideGroup:
		t.wild = true
		return t.to(in.next)
	case opSlash:
		skips := t.place == skipsSlash
		t.place, t.wild = afterSlash, false
		if skips {
			return t.to(in.next)
		}
		s.takeIf(s.input == '/', t.to(in.next))
	case opGlobstar:
		if t.place <= afterSlash {
			t.place, t.wild = skipsSlash, true
			s.stack = append(s.stack, t.to(in.arg))
			return t.to(in.next)
		}
	case opSegments:
		t.place = needsSlash
		s.takeIf(s.input != endOfKey && !s.hiddenName, t)
		return t.to(in.next)
	case opEnd:
		if t.place == afterSlash {
			return t.to(in.next)
		}
		s.takeIf(s.input == endOfKey && (t.place == inSegment || t.place == needsSlash), t)
		s.takeIf(s.input == '/' && t.place == inSegment && !t.wild, thread{pc: in.next, date: t.date})
	case opMatch:
		s.takeIf(s.input == endOfKey, t)
	case opContents, opAnything:
		s.takeIf(in.op == opAnything || !s.hiddenName, thread{pc: t.pc, date: t.date, veto: t.veto})
	default:
		if t.place <= inSegment {
			t.place = inSegment
			return s.executeInSegment(t, in)
		}
	}
	return stop
}

// executeInSegment runs the instructions that make up a name.
func (s *stepper) executeInSegment(t thread, in *inst) thread {
	inName := s.input != '/' && s.input != endOfKey
	switch in.op {
	case opByte:
		s.takeIf(s.input == int(in.lo), t.to(in.next))
	case opLetter, opClass:
		t.wild = t.wild || in.op == opClass
		if inName && !s.hiddenName {
			s.decode(t, in)
		}
	case opDigit:
		if int(in.lo) <= s.input && s.input <= int(in.hi) {
			t.partial = int32((int64(t.partial)*10 + int64(s.input-'0')) % int64(in.arg))
			s.takeIf(true, t.to(in.next))
		}
	case opRemainder:
		if t.partial == in.arg {
			t.partial = 0
			return t.to(in.next)
		}
	case opDate:
		if '0' <= s.input && s.input <= '9' {
			valid := t.readDateDigit(int(in.arg), s.input-'0', s.hours)
			s.takeIf(valid, t.to(in.next))
		}
	case opGroup:
		t.wild = true
		return t.to(in.next)
	case opStar:
		if t.wild = true; !s.hiddenName && !s.visited(t) {
			s.takeIf(inName, t)
			return t.to(in.next)
		}
	case opNot:
		if t.wild = true; !s.hiddenName {
			return s.negate(t, in, inName)
		}
	case opVeto:
		if t.wild = true; !s.midCharacter {
			t.veto = s.addVeto(t, in.arg)
			return t.to(in.next)
		}
	case opBehind:
		if t.wild = true; !s.midCharacter && s.looksBehind(in) {
			return t.to(in.next)
		}
	}
	return stop
}

func (s *stepper) decode(t thread, in *inst) {
	if t.partial == 0 {
		t.partial = in.arg
	}
	if t.partial = s.decoder.next(t.partial, byte(s.input)); t.partial == isMember {
		t.pc, t.partial = in.next, 0
		s.takeIf(true, t)
		return
	}
	s.takeIf(t.partial != notMember, t)
}

// negate runs !(…), which starts and ends only between characters.
func (s *stepper) negate(t thread, in *inst, inName bool) thread {
	inner := t.inner
	if inner == nil {
		if s.midCharacter || s.visited(t) {
			return stop
		}
		inner = s.intern([]thread{{pc: in.arg, place: inSegment}}, s.at, innerState)
	}
	if inName {
		t.inner = s.transition(inner, byte(s.input))
		s.takeIf(true, t)
	}
	if s.midCharacter || inner.rule != noRule {
		return stop
	}
	t.inner = nil
	return t.to(in.next)
}

func (s *stepper) takeIf(takes bool, t thread) {
	if takes && t.veto != nil {
		t.veto, takes = s.stepVeto(t.veto)
	}
	if takes {
		s.out = append(s.out, t)
	}
}

// visited reports whether an equal thread has passed this instruction in this round. Every instruction that leads
// two ways asks, which keeps a round linear in the program.
func (s *stepper) visited(t thread) bool {
	if s.visits[t.pc] == nil {
		s.visits[t.pc] = new(visit)
	}
	v := s.visits[t.pc]
	if v.round != s.round {
		*v = visit{s.round, t}
		return false
	}
	if _, seen := s.crowded[t]; seen || v.first == t {
		return true
	}
	if s.crowded == nil {
		s.crowded = map[thread]struct{}{}
	}
	s.crowded[t] = struct{}{}
	return false
}

func (t thread) to(pc int32) thread {
	t.pc = pc
	return t
}
