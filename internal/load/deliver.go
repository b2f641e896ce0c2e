package load

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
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
	*Loader
	observer dest.Observer
	memory   *budget
	// parsers leaves a core to the writer, which would otherwise wait its turn
	// behind every reader at each of its steps.
	parsers *semaphore.Weighted

	// staged has the groups that wait for a commit, and undone the files whose
	// commit met a conflict. Both belong to the writer.
	staged []stagedGroup
	undone []*job
}

// Deliver implements [dest.Sink].
func (l *Loader) Deliver(ctx context.Context, files iter.Seq[dest.File], observer dest.Observer) error {
	if l.ReadOnly {
		return errReadOnly
	}
	d := &delivery{Loader: l, observer: observer, memory: newBudget(), parsers: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)-1, 1)))}
	err := d.deliver(ctx, d.jobsOf(ctx, files))
	for err == nil && len(d.undone) > 0 && backOff(ctx) {
		again := d.undone
		d.undone = nil
		err = d.deliver(ctx, func(yield func(*job, error) bool) {
			for _, j := range again {
				if j.reset(); !yield(j, nil) {
					return
				}
			}
		})
	}
	return cmp.Or(err, context.Cause(ctx))
}

func (d *delivery) deliver(ctx context.Context, jobs iter.Seq2[*job, error]) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	ready := make(chan *job, groupFiles)
	var writer sync.WaitGroup
	writer.Go(func() {
		if err := d.writeAll(ctx, ready); err != nil {
			cancel(err)
		}
	})
	if err := d.readAll(ctx, jobs, ready); err != nil {
		cancel(err)
	}
	close(ready)
	writer.Wait()
	return context.Cause(ctx)
}

func (d *delivery) readAll(ctx context.Context, jobs iter.Seq2[*job, error], ready chan<- *job) error {
	var readers errgroup.Group
	readers.SetLimit(max(readsAtOnce, d.Parallel))
	defer func() { _ = readers.Wait() }() // they keep their errors in the jobs
	for j, err := range jobs {
		if err != nil {
			return err
		}
		if j.reserved = fileOverhead; !j.large {
			j.reserved = d.memory.estimate(j.Size)
		}
		if err := d.memory.reserve(ctx, j.reserved); err != nil {
			return err
		}
		readers.Go(func() error {
			if !j.large {
				d.readAhead(ctx, j)
			}
			send(ready, j, ctx.Done())
			return nil
		})
	}
	return nil
}

// jobsOf yields the files that have to be read, and reports the others.
func (d *delivery) jobsOf(ctx context.Context, files iter.Seq[dest.File]) iter.Seq2[*job, error] {
	jobs := func(yield func(*job, error) bool) {
		for f := range files {
			j := newJob(f, d.observer, f.Size > d.StreamAbove)
			if err := d.checkID(j.id); err != nil {
				j.result = dest.Result{Outcome: dest.Failed, Err: err}
				j.report()
			} else if !yield(j, nil) {
				return
			}
		}
	}
	if d.Options.Mode == ledger.Replace {
		return d.withoutCarried(ctx, jobs)
	}
	return jobs
}

// readAhead converts a small file, without the lock.
func (d *delivery) readAhead(ctx context.Context, j *job) {
	defer d.beginRead()()
	source, err := fetch(ctx, j.Source, j.Object)
	defer source.release()
	if err == nil {
		err = d.parsers.Acquire(ctx, 1)
	}
	if err != nil {
		j.refuse(err)
		return
	}
	defer d.parsers.Release(1)

	var need int64
	j.read(ctx, source, d.latest.Load, func(size int) bool {
		if len(j.rows) == 1 {
			need = fileOverhead
		}
		need += int64(size)
		return need <= groupBytes && d.memory.grow(&j.reserved, need)
	})
	switch {
	case errors.Is(j.err, errTooLarge):
		d.memory.learn(j.Size, groupBytes)
		j.discard()
		j.large, need = true, 0
	case j.err == nil:
		d.memory.learn(j.Size, need)
		// The next files will most likely need what this one did.
		seen := d.latest.Load()
		if next, err := seen.schema.Admit(j.converter, 0); err == nil && d.counts(j) && !next.ReadsLike(seen.schema) {
			d.latest.CompareAndSwap(seen, &view{schema: next, rules: seen.rules, policy: seen.policy, revision: seen.revision})
		}
	}
	d.memory.resize(&j.reserved, max(need, fileOverhead))
}

func (d *delivery) writeAll(ctx context.Context, ready <-chan *job) error {
	// DuckDB works on its caller's thread, and malloc keeps a heap for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	groups := gatherer{ready: ready, rowGroup: d.traits.RowGroup}
	for group := groups.next(); len(group) > 0; group = groups.next() {
		if err := errors.Join(context.Cause(ctx), fault.At("load.read")); err != nil {
			return err
		}
		// Rows then lie in the table in the order of their files.
		slices.SortStableFunc(group, func(a, b *job) int { return strings.Compare(a.file, b.file) })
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
	return d.report(ctx)
}

// A gatherer groups the files that are ready.
type gatherer struct {
	ready    <-chan *job
	rowGroup int
	// spare was taken from ready, but left for the next group.
	spare *job
}

// next returns no files once there are no more.
func (g *gatherer) next() (group []*job) {
	j := g.spare
	if g.spare = nil; j == nil {
		j = <-g.ready
	}
	enough := time.NewTimer(groupWait)
	defer enough.Stop()
	var size int64
	for rows := 0; j != nil; {
		// A few rows past a full row group would make the database write it twice.
		more := rows + j.rowCount()
		if g.rowGroup > 0 && more/g.rowGroup > rows/g.rowGroup && size > groupBytes*2/3 {
			g.spare = j
			break
		}
		if group, size, rows = append(group, j), size+j.reserved, more; size >= groupBytes || len(group) == groupFiles {
			break
		}
		select {
		case j = <-g.ready:
		case <-enough.C:
			j = nil
		}
	}
	return group
}
