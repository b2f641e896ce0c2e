package sql

import (
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/load/schema"
)

const (
	// readsAtOnce hides the latency of a store behind other files.
	readsAtOnce = 96

	// A transaction takes files until their rows have groupBytes of memory, until
	// there are groupFiles of them, or until the first has waited for groupWait.
	groupBytes = 24 << 20
	groupFiles = 16 << 10
	groupWait  = time.Second

	// A file is streamed if it has more than largeFile bytes, or turns out to need
	// more than groupBytes.
	largeFile = 8 << 20
	// fileOverhead is the memory that a file takes besides its rows.
	fileOverhead = 2 << 10
)

// A delivery is one call of Deliver: many readers, and one writer that commits
// their files in groups.
type delivery struct {
	*Sink
	observer dest.Observer
	memory   *budget
	// parsers leaves a core to the writer, which would otherwise wait its turn
	// behind every reader at each of its steps.
	parsers *semaphore.Weighted
}

// Deliver implements [dest.Sink].
func (s *Sink) Deliver(ctx context.Context, files iter.Seq[dest.File], observer dest.Observer) error {
	if s.readOnly {
		return errReadOnly
	}
	d := &delivery{Sink: s, observer: observer, memory: newBudget(), parsers: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)-1, 1)))}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ready := make(chan *load, groupFiles)
	var writer sync.WaitGroup
	writer.Go(func() {
		if err := d.writeAll(ctx, ready); err != nil {
			cancel(err)
		}
	})
	if err := d.readAll(ctx, files, ready); err != nil {
		cancel(err)
	}
	close(ready)
	writer.Wait()
	return context.Cause(ctx)
}

func (d *delivery) readAll(ctx context.Context, files iter.Seq[dest.File], ready chan<- *load) error {
	var readers errgroup.Group
	readers.SetLimit(readsAtOnce)
	defer func() { _ = readers.Wait() }() // they keep their errors in the loads
	for l, err := range d.loadsOf(ctx, files) {
		if err != nil {
			return err
		}
		if l.reserved = fileOverhead; !l.large {
			l.reserved = d.memory.estimate(l.Size)
		}
		if err := d.memory.reserve(ctx, l.reserved); err != nil {
			return err
		}
		readers.Go(func() error {
			if !l.large {
				d.readAhead(ctx, l)
			}
			send(ready, l, ctx.Done())
			return nil
		})
	}
	return nil
}

// loadsOf yields the files that have to be read, and reports the others.
func (d *delivery) loadsOf(ctx context.Context, files iter.Seq[dest.File]) iter.Seq2[*load, error] {
	loads := func(yield func(*load, error) bool) {
		for f := range files {
			l := &load{File: f, file: Escape(f.ID()), observer: d.observer, converter: schema.NewConverter(f.Labels), large: f.Size > d.streamAbove}
			if err := checkID(l.file); err != nil {
				l.result = dest.Result{Outcome: dest.Failed, Err: err}
				l.report()
			} else if !yield(l, nil) {
				return
			}
		}
	}
	if d.options.Mode == Replace {
		return d.withoutCarried(ctx, loads)
	}
	return loads
}

// readAhead converts a small file, without the lock.
func (d *delivery) readAhead(ctx context.Context, l *load) {
	source, err := fetch(ctx, l.Source, l.Object)
	defer source.release()
	if err == nil {
		err = d.parsers.Acquire(ctx, 1)
	}
	if err != nil {
		l.refuse(err)
		return
	}
	defer d.parsers.Release(1)

	var need int64
	l.read(ctx, source, d.latest.Load, func(size int) bool {
		if len(l.rows) == 1 {
			need = fileOverhead
		}
		need += int64(size)
		return need <= groupBytes && d.memory.grow(&l.reserved, need)
	})
	switch {
	case errors.Is(l.err, errTooLarge):
		d.memory.learn(l.Size, groupBytes)
		l.discard()
		l.large, need = true, 0
	case l.err == nil:
		d.memory.learn(l.Size, need)
		// The next files will most likely need what this one did.
		seen := d.latest.Load()
		if next, err := seen.schema.Admit(l.converter, 0); err == nil && !next.ReadsLike(seen.schema) {
			d.latest.CompareAndSwap(seen, &view{schema: next, rules: seen.rules, revision: seen.revision})
		}
	}
	d.memory.resize(&l.reserved, max(need, fileOverhead))
}

func (d *delivery) writeAll(ctx context.Context, ready <-chan *load) error {
	// DuckDB works on its caller's thread, and malloc keeps a heap for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	groups := gatherer{ready: ready, rowGroup: d.db.traits.RowGroup}
	for group := groups.next(); len(group) > 0; group = groups.next() {
		if err := errors.Join(context.Cause(ctx), fault.At("table.read")); err != nil {
			return err
		}
		// Rows then lie in the table in the order of their files.
		slices.SortStableFunc(group, func(a, b *load) int { return compareFiles(a, b, ByName) })
		for len(group) > 0 {
			n := 1
			for n < len(group) && !group[0].large && !group[n].large && group[n].file != group[n-1].file {
				n++
			}
			if err := d.commit(ctx, group[:n]); err != nil {
				return err
			}
			clear(group[:n])
			group = group[n:]
		}
	}
	return nil
}

// A gatherer groups the files that are ready.
type gatherer struct {
	ready    <-chan *load
	rowGroup int
	// spare was taken from ready, but left for the next group.
	spare *load
}

// next returns no files once there are no more.
func (g *gatherer) next() (group []*load) {
	l := g.spare
	if g.spare = nil; l == nil {
		l = <-g.ready
	}
	enough := time.NewTimer(groupWait)
	defer enough.Stop()
	var size int64
	for rows := 0; l != nil; {
		// A few rows past a full row group would make the database write it twice.
		more := rows + l.rowCount()
		if g.rowGroup > 0 && more/g.rowGroup > rows/g.rowGroup && size > groupBytes*2/3 {
			g.spare = l
			break
		}
		if group, size, rows = append(group, l), size+l.reserved, more; size >= groupBytes || len(group) == groupFiles {
			break
		}
		select {
		case l = <-g.ready:
		case <-enough.C:
			l = nil
		}
	}
	return group
}
