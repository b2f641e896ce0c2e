package pattern

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A machine is the deterministic automaton of a program, built as it is used. Following a known transition takes
// no lock.
type machine struct {
	*program
	initial *state
	atName  position // at the start of a name

	// Every selected key starts with lead, which one comparison gets past.
	lead      string
	afterLead *state

	mu       sync.Mutex // guards the rest, and the building of transitions
	states   map[string]*state
	size     int // bytes held by states
	budget   int
	serial   uint64
	work     int // instructions executed, which searches budget by
	patience int // the work that the next search may do
	round    uint64
	visits   []*visit // by instruction
}

// nearColumns is how many transitions a state holds inline, where following one is a single load.
const nearColumns = 64

// A state is the threads that run after some prefix. Only its transitions and life ever change.
type state struct {
	near [nearColumns]atomic.Pointer[state]

	settled bool   // no further byte changes the verdict
	selects bool   // the globs select a key that ends here
	timing  timing // what the window makes of that key
	rule    int32  // what decides that key, or noRule
	life    atomic.Int32

	certain bool    // innerState: it matches, whatever follows
	matches []int32 // behindState: the opMatch of each lookbehind that holds here, sorted

	far     []atomic.Pointer[state]
	id      uint64
	role    role
	at      position
	threads []thread
}

// A role tells the states of the selection from those that run inside it.
type role uint8

const (
	selectionState role = iota
	innerState          // of a !(…) or a veto
	behindState
)

func newMachine(p *program) *machine {
	m := &machine{program: p, states: map[string]*state{}, budget: cacheBytes, patience: searchWork, visits: make([]*visit, len(p.insts))}
	m.atName.nameStart = p.noDot
	if len(p.lookbehinds) > 0 {
		m.atName.behind = m.intern(slices.Clone(p.lookbehinds), position{}, behindState)
	}
	m.initial = m.intern([]thread{{pc: p.start}}, m.atName, selectionState)
	m.findLead()
	return m
}

// findLead follows the automaton while only one byte can lead to a selected key.
func (m *machine) findLead() {
	const longest = 64 // since each byte builds a state for every column
	canSelect := func(t thread) bool { return m.insts[t.pc].canSelect }
	for m.afterLead = m.initial; !m.afterLead.selects && len(m.lead) < longest; {
		var ways []byte
		for b := 0; b <= 0xFF && len(ways) < 2; b++ {
			if slices.ContainsFunc(m.step(m.afterLead, byte(b)).threads, canSelect) {
				ways = append(ways, byte(b))
			}
		}
		if len(ways) != 1 {
			return
		}
		m.lead, m.afterLead = m.lead+string(ways), m.step(m.afterLead, ways[0])
	}
}

// maySelect makes the checks that cost less than a walk. Only false is certain.
func (m *machine) maySelect(key string) bool {
	return key != "" && (m.endsFreely || m.endings[key[len(key)-1]]) &&
		(m.lead == "" || key[0] == m.lead[0] && strings.HasPrefix(key, m.lead)) // the first byte mostly saves the call
}

func (s *state) slot(column uint8) *atomic.Pointer[state] {
	if column < nearColumns {
		return &s.near[column]
	}
	return &s.far[column-nearColumns]
}

// walk returns the state after text. This loop is the whole cost of matching a key.
func (m *machine) walk(s *state, text string) *state {
	column := &m.column
	for i := 0; i < len(text) && !s.settled; i++ {
		next := s.slot(column[text[i]]).Load()
		if next == nil {
			next = m.build(s, text[i])
		}
		s = next
	}
	return s
}

func (m *machine) step(s *state, b byte) *state {
	if next := s.slot(m.column[b]).Load(); next != nil {
		return next
	}
	return m.build(s, b)
}

func (m *machine) build(s *state, b byte) *state {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trim()
	return m.transition(s, b)
}

// trim empties a full cache. States that callers still hold stay valid: they lose only their transitions, which
// would keep all the others alive.
func (m *machine) trim() {
	if m.size <= m.budget {
		return
	}
	forget := func(s *state) {
		for column := range m.firsts {
			s.slot(uint8(column)).Store(nil)
		}
	}
	forget(m.initial)
	forget(m.afterLead)
	if m.atName.behind != nil {
		forget(m.atName.behind)
	}
	for _, s := range m.states {
		forget(s)
	}
	m.states, m.size = map[string]*state{}, 0
}

// transition is step, for callers that hold m.mu.
func (m *machine) transition(s *state, b byte) *state {
	slot := s.slot(m.column[b])
	if next := slot.Load(); next != nil {
		return next
	}
	threads := m.advance(s, int(b))
	if s.role == selectionState {
		threads = m.withoutOverridden(threads)
	}
	next := m.intern(threads, m.after(s.at, b), s.role)
	slot.Store(next)
	return next
}

func (m *machine) advance(s *state, input int) []thread {
	stepper := m.stepper(s.at, input)
	for _, t := range s.threads {
		stepper.run(t)
	}
	return stepper.out
}

// withoutOverridden drops the threads that can no longer decide a key: all of them outside the source paths, and
// those of the rules before one that matches whatever follows.
func (m *machine) withoutOverridden(threads []thread) []thread {
	onPath, certain := false, noRule
	for _, t := range threads {
		if in := &m.insts[t.pc]; t.pc < m.pathsEnd {
			onPath = true
		} else if in.op == opAnything {
			certain = max(certain, in.arg)
		}
	}
	return slices.DeleteFunc(threads, func(t thread) bool { return !onPath || m.insts[t.pc].lastRule < certain })
}

// intern returns the one state that has these threads.
func (m *machine) intern(threads []thread, at position, role role) *state {
	slices.SortFunc(threads, compareThreads)
	threads = slices.Compact(threads)
	if len(threads) == 0 {
		at = position{}
	}
	key := append(make([]byte, 0, 256), byte(role), at.pending, bit(at.nameStart))
	key = binary.AppendUvarint(key, at.behind.idOrZero())
	for _, t := range threads {
		for _, word := range t.words() {
			key = binary.AppendUvarint(key, word)
		}
	}
	if s, ok := m.states[string(key)]; ok {
		return s
	}
	m.serial++
	s := &state{id: m.serial, role: role, at: at, threads: slices.Clone(threads)}
	s.far = make([]atomic.Pointer[state], max(len(m.firsts)-nearColumns, 0))
	m.judge(s)
	m.states[string(key)] = s
	m.size += int(unsafe.Sizeof(*s)) + 8*len(s.far) + 4*len(s.matches) + len(threads)*int(unsafe.Sizeof(thread{})) + len(key)
	return s
}

// judge works out the verdict on a key that ends in s.
func (m *machine) judge(s *state) {
	s.rule = noRule
	ended := m.advance(s, endOfKey)
	if s.role != selectionState {
		m.judgeInner(s, ended)
		return
	}
	onPath := false
	for _, t := range ended {
		switch rule, timing := m.insts[t.pc].arg, t.date.timing(m.hours); {
		case rule == pathRule:
			onPath = true
		case rule > s.rule:
			s.rule, s.timing = rule, timing
		case rule == s.rule && timing != s.timing:
			s.timing.kind = ambiguous
		}
	}
	if !onPath {
		s.rule = noRule
	}
	s.selects = s.rule != noRule && m.rules[s.rule].selects
	s.settled = !slices.ContainsFunc(s.threads, func(t thread) bool { return m.insts[t.pc].op != opAnything })
	if !slices.ContainsFunc(s.threads, func(t thread) bool { return m.insts[t.pc].canSelect && !t.date.outside() }) {
		s.life.Store(dead)
	}
}

// judgeInner works out what the threads that run s will ask of it.
func (m *machine) judgeInner(s *state, ended []thread) {
	if len(ended) > 0 {
		s.rule = 0
	}
	s.certain = slices.ContainsFunc(s.threads, func(t thread) bool { return m.insts[t.pc].op == opAnything && t.veto == nil })
	if s.role == behindState {
		for _, t := range ended {
			s.matches = append(s.matches, t.pc)
		}
		slices.Sort(s.matches)
	}
}

func (s *state) idOrZero() uint64 {
	if s == nil {
		return 0
	}
	return s.id
}

// words encodes a thread, for sorting and as part of a state's key.
func (t thread) words() [5]uint64 {
	d := t.date
	small := [8]byte{byte(t.place), bit(t.wild), d.read, d.leap, d.monthLength, d.day, byte(d.toFirst), byte(d.toLast)}
	return [5]uint64{uint64(t.pc), uint64(t.partial), t.inner.idOrZero(), t.veto.idOrZero(), binary.LittleEndian.Uint64(small[:])}
}

func compareThreads(a, b thread) int {
	if a.pc != b.pc {
		return cmp.Compare(a.pc, b.pc)
	}
	x, y := a.words(), b.words()
	return slices.Compare(x[:], y[:])
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
