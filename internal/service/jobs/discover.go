package jobs

import (
	"bytes"
	"context"
	"iter"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/service/catalog"
)

// A batch is large enough that its job costs little beside its files, and small
// enough that a run spreads over the workers. A few large files stay together,
// since a destination takes them in parallel.
const (
	batchFiles    = 2000
	batchBytes    = 256 << 20
	minBatchFiles = 8

	// checkpointInterval bounds the listing that a kill can waste, and how long
	// a due file waits for others to fill its batch.
	checkpointInterval = 500 * time.Millisecond
	// listingTurn is how long a listing keeps a worker that others may be waiting for.
	listingTurn = 5 * time.Second
)

// A discoverJob writes a run's due files to its manifest.
type discoverJob struct{ pass }

func (discoverJob) Kind() string { return "discover" }
func (discoverJob) name() string { return "discovery" }

func (discoverJob) needed(_ context.Context, _ *change, run *catalog.Run) error {
	if run.Work.Discovered {
		return errStale
	}
	return nil
}

func (discoverJob) do(ctx context.Context, s *step) error {
	s.onFile = func(engine.Report) {} // it belongs to no batch, and the summary has its failure
	m := manifest{step: s, saved: s.run.Work.Cursor, savedAt: time.Now()}
	for found, err := range s.dueFiles(ctx) {
		if err != nil {
			return err
		}
		m.add(found)
		if m.files >= batchFiles || len(m.batches) > 1 || time.Since(m.savedAt) > checkpointInterval {
			if err := m.checkpoint(ctx); err != nil {
				return err
			}
			if len(s.plan.Keys) == 0 && time.Since(s.began) > listingTurn && s.crew.full() {
				return errTurnOver
			}
		}
	}
	if err := context.Cause(ctx); err != nil || len(m.batches) == 0 && m.next.Latest == nil {
		return err
	}
	return m.checkpoint(ctx)
}

func (discoverJob) conclude(_ context.Context, _ *change, run *catalog.Run, _ *step) error {
	run.Work.Discovered, run.Status = true, catalog.Processing
	return nil
}

// dueFiles yields what is due from the run's cursor on, by listing or from its keys.
func (s *step) dueFiles(ctx context.Context) iter.Seq2[engine.Batch, error] {
	if len(s.plan.Keys) == 0 || s.run.Work.Number > 0 || s.plan.Definition.NeedsListing() {
		return s.engine.Discover(ctx, s.run.Work.Cursor)
	}
	return func(yield func(engine.Batch, error) bool) {
		// Keys are few, so there is no cursor: a second attempt checks them all.
		var keys []string
		for _, key := range s.plan.Keys {
			keys = append(keys, string(key))
		}
		if s.run.Trigger == catalog.Retry {
			if gone, err := s.engine.AccountFor(ctx, keys); err != nil {
				yield(engine.Batch{}, err)
				return
			} else if gone {
				s.engine.Discover(ctx, s.run.Work.Cursor)(yield)
				return
			}
		}
		batches, err := s.engine.Check(ctx, keys)
		if err != nil {
			yield(engine.Batch{}, err)
		}
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

// A manifest regroups what discovery finds into batches, and stores them.
type manifest struct {
	*step
	batches []engine.Batch
	// files and bytes measure the last batch.
	files int
	bytes int64
	// next follows the batches, and saved is the cursor that the catalog has.
	next, saved engine.Cursor
	savedAt     time.Time
}

func (m *manifest) add(found engine.Batch) {
	m.next = found.Next
	for _, object := range found.Objects {
		full := m.files >= batchFiles || m.bytes >= batchBytes && m.files >= minBatchFiles
		if len(m.batches) == 0 || full || m.batches[len(m.batches)-1].Entity != found.Entity {
			m.batches, m.files, m.bytes = append(m.batches, engine.Batch{Entity: found.Entity}), 0, 0
		}
		last := &m.batches[len(m.batches)-1]
		last.Objects, last.Listed = append(last.Objects, object), found.Listed
		m.files, m.bytes = m.files+1, m.bytes+object.Size
	}
}

// checkpoint commits the batches, the cursor after them and the counts up to it.
func (m *manifest) checkpoint(ctx context.Context) error {
	err := m.update(ctx, func(c *change, run *catalog.Run) error {
		w := &run.Work
		if w.Cursor.Entity != m.saved.Entity || !bytes.Equal(w.Cursor.After, m.saved.After) {
			return errTakenOver
		}
		for _, batch := range m.batches {
			if err := catalog.AddBatch(ctx, c.tx, run.ID, w.Batches, batch); err != nil {
				return err
			}
			w.Batches++
		}
		w.Cursor = m.next
		delete(w.Crashes, m.task.name()) // it is getting somewhere
		m.endWait(run)
		counts := m.engine.TakeSummary()
		m.showProgress(run)
		return c.count(ctx, run, counts)
	})
	if err != nil {
		return err
	}
	m.batches, m.files, m.saved, m.savedAt = nil, 0, m.next, time.Now()
	return fault.At("jobs.checkpoint")
}
