package pattern

// A State stands for a prefix of a key. States are small immutable values, safe for concurrent use.
// Equal states treat every continuation alike; unequal ones may too.
type State struct {
	m *machine
	s *state
}

// Start returns the state of the empty prefix.
func (p *Pattern) Start() State { return State{p.m, p.m.initial} }

// Step returns the state after one more byte.
func (s State) Step(b byte) State { return State{s.m, s.m.step(s.s, b)} }

// Walk returns the state after text.
func (s State) Walk(text string) State { return State{s.m, s.m.walk(s.s, text)} }

// Matches reports whether the prefix, as a whole key, passes Pattern.Match.
func (s State) Matches() bool { return s.s.selects }

// Accepts reports whether the prefix, as a whole key, is selected for some modification time.
func (s State) Accepts() bool { return s.s.accepts() }

// Dead reports whether no selected key starts with the prefix. True is certain. False means that one does, or,
// for an intricate selection, that a search within a budget did not rule it out.
func (s State) Dead() bool {
	if s.s.life.Load() == unknown {
		s.m.proveLive(s.s)
	}
	return s.s.life.Load() == dead
}

// NextLive returns the least byte, at or after from, that leads to a state that is not dead.
func (s State) NextLive(from byte) (byte, bool) {
	for _, first := range s.m.firsts[s.m.column[from]:] {
		if b := max(first, from); !s.Step(b).Dead() {
			return b, true
		}
	}
	return 0, false
}

// liveBytes yields, in order, each byte that leads to a state that is not dead.
func (s State) liveBytes(yield func(byte) bool) {
	for b, ok := s.NextLive(0); ok && yield(b) && b < 0xFF; {
		b, ok = s.NextLive(b + 1)
	}
}

func (s *state) accepts() bool { return s.selects && s.timing.kind != outOfWindow }

// The values of state.life.
const (
	unknown int32 = iota
	live
	dead
)

// proveLive searches from s for a state that accepts. If there is none, all that it visited are dead.
func (m *machine) proveLive(s *state) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trim()
	limit := m.work + m.patience
	visited := map[*state]bool{}
	var mayAccept func(*state) bool
	mayAccept = func(s *state) bool {
		if life := s.life.Load(); life != unknown || visited[s] {
			return life == live
		}
		visited[s] = true
		m.work += len(m.firsts)
		found := s.accepts() || m.work > limit
		for i := 0; !found && i < len(m.firsts); i++ {
			found = m.work > limit || mayAccept(m.transition(s, m.firsts[i]))
		}
		if found {
			s.life.Store(live)
		}
		return found
	}
	if !mayAccept(s) {
		for s := range visited {
			s.life.Store(dead)
		}
	} else if m.work > limit {
		m.patience = max(m.patience*7/8, minSearchWork)
	}
}
