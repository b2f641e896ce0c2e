package load

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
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
	groups, chains, ends := &gatherer{ready: ready}, d.chains(), beforeRowGroup(d.traits.RowGroup, 0)
	if chains {
		ends, groups.headStart = never, groupBytes/3
	}
	for groups.wait() {
		g := groups.next(group{}, time.After(groupWait), ends)
		if err := errors.Join(context.Cause(ctx), fault.At("load.read")); err != nil {
			return err
		}
		var err error
		if chains && g.goesOn() && g.isWhole() {
			err = d.commitChain(ctx, g, groups)
		} else {
			err = d.commitGroup(ctx, g)
		}
		if err != nil {
			return err
		}
	}
	return d.report(ctx)
}

// commitGroup loads a group in as few transactions as its files allow.
func (d *delivery) commitGroup(ctx context.Context, g group) error {
	for jobs := g.jobs; len(jobs) > 0; {
		n := together(jobs)
		if err := d.commit(ctx, jobs[:n]); err != nil {
			return err
		}
		clear(jobs[:n])
		jobs = jobs[n:]
	}
	return nil
}
