package discover

import (
	"container/list"
	"context"

	"example.com/sluice/store"
)

const (
	// lookahead is how many files may wait for their turn before the jobs that come
	// after them pause. It lets most workers read a range of several pages.
	lookahead = 300_000
	// crowded is how many may wait in all before the lookahead shrinks, down to half.
	crowded = 100_000
	// readyWeight makes files that wait for the consumer count for more, since to run
	// further ahead of a slow one gains nothing.
	readyWeight = 6
	// Once packFrom files are waiting, others wait in packs of at least minPack. A pack
	// counts as so many files as would take its memory, at fileBytes each.
	packFrom, minPack, fileBytes = 20_000, 16, 128
)

// A job is one step of a listing, such as reading a page. It runs on a
// goroutine of its own.
type job interface {
	run(ctx context.Context) plan
}

// A plan says what takes a finished job's place, in key order, knowing how many
// workers are idle. Plans run one at a time.
type plan func(idle int) []part

// A part is some files, an error, or a job that stands for what it will find.
type part struct {
	files []store.Object
	pack  *pack // in place of files
	err   error
	key   string // of the one entry that err is about
	job   job
}

func (p part) fatal() bool { return p.err != nil && p.key == "" }

// just is the plan that does not depend on the workers.
func just(parts ...part) plan { return func(int) []part { return parts } }

// A scheduler keeps the unfinished jobs in key order, runs the first of them,
// and passes on the results that no job comes before.
type scheduler struct {
	workers            int
	unsorted, keysOnly bool
	out                chan<- part

	ready   results   // what may be sent now
	slots   list.List // of *slot
	held    int       // files in all the slots
	running int
	buffer  []byte // for packing
}

// A slot is a job, and the results that lie between it and the next one.
type slot struct {
	job     job
	started bool
	after   results
}

type reply struct {
	slot *list.Element
	plan plan
}

// run reports whether all results were sent. No job outlives it.
func (s *scheduler) run(ctx context.Context, first []part) bool {
	replies := make(chan reply, s.workers)
	defer func() {
		for range s.running {
			<-replies
		}
	}()
	s.replace(s.slots.PushBack(&slot{}), first)
	for s.slots.Len() > 0 || s.ready.first != nil {
		s.launch(ctx, replies)
		var out chan<- part
		var next part
		if s.ready.first != nil {
			out, next = s.out, s.ready.first.part
		}
		select {
		case out <- next:
			s.ready.dropFirst()
		case r := <-replies:
			s.running--
			s.replace(r.slot, r.plan(s.idle(r.slot)))
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// inReach yields the first slots, up to where too many results are waiting.
func (s *scheduler) inReach(yield func(*list.Element) bool) {
	// Results further on do not count, or the first job could starve. But when
	// they pile up, the reach shrinks.
	room := max(lookahead/2, lookahead-max(s.held-crowded, 0)) - readyWeight*s.ready.size
	for e := s.slots.Front(); e != nil && room > 0 && yield(e); e = e.Next() {
		room -= e.Value.(*slot).after.size
	}
}

func (s *scheduler) launch(ctx context.Context, replies chan<- reply) {
	for e := range s.inReach {
		if s.running == s.workers {
			return
		}
		if slot := e.Value.(*slot); !slot.started {
			slot.started = true
			s.running++
			go func() { replies <- reply{e, slot.job.run(ctx)} }()
		}
	}
}

// idle returns how many workers would have nothing to do unless a job splits.
func (s *scheduler) idle(finished *list.Element) int {
	idle, reached := s.workers, false
	for e := range s.inReach {
		reached = reached || e == finished
		if idle--; idle == 0 {
			break
		}
	}
	if !reached {
		return 0
	}
	return idle
}

// replace puts parts in the place of a finished job.
func (s *scheduler) replace(finished *list.Element, parts []part) {
	before := &s.ready
	if previous := finished.Prev(); previous != nil && !s.unsorted {
		before = &previous.Value.(*slot).after
	}
	readyBefore, added := s.ready.size, 0
	for _, p := range parts {
		if p.job == nil {
			if before != &s.ready && s.held > packFrom && len(p.files) >= minPack {
				if packed := newPack(p.files, s.keysOnly, &s.buffer); packed != nil {
					p = part{pack: packed}
				}
			}
			added += before.add(p)
			continue
		}
		next := &slot{job: p.job}
		s.slots.InsertBefore(next, finished)
		if !s.unsorted {
			before = &next.after
		}
	}
	before.join(s.slots.Remove(finished).(*slot).after)
	s.held += added - (s.ready.size - readyBefore)
}

// results is a queue of parts that are not jobs.
type results struct {
	first, last *result
	size        int
}

type result struct {
	part
	next *result
}

// weight is how much of the lookahead a result takes. Nothing after a fatal error is worth listing.
func (p part) weight() int {
	switch {
	case p.fatal():
		return lookahead
	case p.err != nil:
		return 1
	case p.pack != nil:
		return 1 + len(p.pack.data)/fileBytes
	}
	return len(p.files)
}

func (q *results) add(p part) (weight int) {
	if p.weight() > 0 {
		r := &result{part: p}
		q.join(results{r, r, p.weight()})
	}
	return p.weight()
}

func (q *results) join(more results) {
	switch {
	case more.first == nil:
	case q.first == nil:
		*q = more
	default:
		q.last.next, q.last, q.size = more.first, more.last, q.size+more.size
	}
}

func (q *results) dropFirst() {
	q.size -= q.first.weight()
	if q.first = q.first.next; q.first == nil {
		q.last = nil
	}
}
