package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"example.com/sluice/discover"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A table in mode replace becomes whatever is left in the source. So its files are
// archived all together or not at all: every one is copied, then every one is
// recorded, and only then is any deleted. A run that finds a recorded one still
// there completes the job before it looks at what is new.

// errHalfArchived keeps a table from being replaced by what is left of its files.
var errHalfArchived = errors.New("delivered, but not archived with the rest of its table's files, so the table is left as it is until it can be")

func selectedByReplace(parts []*part, o store.Object) bool {
	return slices.ContainsFunc(parts, func(p *part) bool { return p.replaces() && p.selects(o) })
}

// A tableSet marks tables of mode replace. Those that share a file share their mark.
type tableSet struct {
	mu     sync.Mutex
	joined map[*target]*target
	marked map[*target]bool
}

func (s *tableSet) head(t *target) *target {
	for s.joined[t] != nil {
		t = s.joined[t]
	}
	return t
}

// add joins a file's tables, marks them if mark is set, and reports whether they are marked.
func (s *tableSet) add(m *move, mark bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	var first *target
	for _, t := range m.targets {
		if head := s.head(t); t.replaces && first == nil {
			first = head
		} else if t.replaces && head != first {
			s.joined[head], mark = first, mark || s.marked[head]
		}
	}
	s.marked[first] = s.marked[first] || mark
	return s.marked[first]
}

// archiveReplaced archives the selection of each table in mode replace whose every
// file is ready. Without the run's total, it only completes what an earlier run began.
func (r *Run) archiveReplaced(ctx context.Context, total *Summary) error {
	if len(r.archives) == 0 || !r.transfer.anyEntity(Entity.replaces) {
		return nil
	}
	newSet := func() *tableSet { return &tableSet{joined: map[*target]*target{}, marked: map[*target]bool{}} }
	waiting, begun := newSet(), newSet()
	files := newSpool()
	defer func() { files.discard() }()
	resume := total == nil
	if resume {
		r.resumedArchive.Store(true)
	}
	lacksMarker := func(t *target) bool { return t.replaces && total.Of(t.table).Waiting > 0 }
	err := r.eachReplaced(ctx, func(m *move) error {
		// What was begun has had its try in this run.
		waiting.add(m, !resume && (!m.ready() || m.begun || slices.ContainsFunc(m.targets, lacksMarker)))
		if begun.add(m, m.begun); !m.ready() {
			if m.begun {
				r.resumedArchive.Store(false)
			}
			return nil
		}
		return files.addOne(m.Object)
	})
	if err = errors.Join(err, files.flush()); err != nil {
		return err
	}
	// A failure while resuming is counted when discovery meets the file.
	report := func(ctx context.Context, m *move, failure error) error {
		if resume && failure != nil && ctx.Err() == nil {
			r.resumedArchive.Store(false)
			r.note(remedy.Sprintf("%v", failure))
			return nil
		}
		return r.reportMove(ctx, m, failure)
	}
	for _, step := range []func(context.Context, *move) error{
		func(ctx context.Context, m *move) error {
			copies, err := r.copyOut(ctx, m)
			if waiting.add(m, err != nil); err != nil {
				return report(ctx, m, err)
			}
			return r.recordEverywhere(ctx, m, copies...)
		},
		func(ctx context.Context, m *move) error { return r.recordMove(ctx, m) },
		func(ctx context.Context, m *move) error { return r.remove(ctx, m, report) },
	} {
		files.end()
		rest := newSpool()
		for batch := range files.batches() {
			var moves []*move
			if moves, err = r.movesOf(ctx, batch.Objects); err == nil {
				moves = slices.DeleteFunc(moves, func(m *move) bool {
					return !m.received || waiting.add(m, false) || resume && !begun.add(m, false)
				})
				err = errors.Join(eachMove(ctx, moves, step), rest.add(batch))
			}
			if err != nil {
				break
			}
		}
		err = errors.Join(err, files.err())
		files.discard()
		if files = rest; err != nil {
			return err
		}
	}
	return nil
}

// eachReplaced visits each file that a table in mode replace is to hold. It needs a complete listing.
func (r *Run) eachReplaced(ctx context.Context, visit func(*move) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for i, p := range r.parts {
		if !p.replaces() {
			continue
		}
		for objects := range inBatches(discover.Files(ctx, r.source.Store, p.whole, discover.Options{Stats: &r.listing}), fail) {
			shares, err := r.route(ctx, p, slices.DeleteFunc(objects, func(o store.Object) bool {
				return p.isMarker(o.Key) || selectedByReplace(r.parts[:i], o)
			}), nil)
			if err != nil {
				return err
			}
			for _, s := range shares {
				moves, err := r.movesOf(ctx, r.withoutLinks(p, s.target, s.objects))
				for _, m := range moves {
					if err == nil && !m.setAside {
						err = visit(m)
					}
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return context.Cause(ctx)
}
