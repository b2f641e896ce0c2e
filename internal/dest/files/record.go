package files

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store/local"
)

// groupLinger is how long a staged file waits for others to share its syncs.
const groupLinger = 200 * time.Millisecond

// recordAll records files as they are sent, each group in one transaction.
func (d *delivery) recordAll(sent <-chan *job) {
	for first := range sent {
		// A file that is not staged has appeared already, so it waits for nothing.
		var linger <-chan time.Time
		if first.staged != nil {
			linger = time.After(groupLinger)
		}
		group, _ := gather(sent, []*job{first}, maxGroup, linger)
		slices.SortFunc(group, func(a, b *job) int { return cmp.Compare(a.id, b.id) })
		if err := d.held.failOn(d.publish(group)); err != nil {
			d.stop(err)
			continue
		}
		for _, j := range group {
			if j.outcome != "" {
				d.observer.Done(j.result())
			}
		}
	}
}

// publish gives the group's staged files their names, and records the group.
func (d *delivery) publish(group []*job) error {
	var staged []*local.Staged
	var jobs []*job
	for _, j := range group {
		if j.staged != nil {
			staged, jobs = append(staged, j.staged), append(jobs, j)
		}
	}
	if len(staged) == 0 {
		return d.record(group)
	}
	receipts, err := encodeReceipts(jobs)
	if err := cmp.Or(d.held.broken(), err); err != nil {
		return err
	}
	return d.held.staging.Publish(staged, receipts, func() error { return d.record(group) })
}

func (d *delivery) record(group []*job) error {
	var entries []ledger.Entry
	var items []ledger.Item
	var unconfirmed []ledger.Claim
	ids := make([]string, len(group))
	for i, j := range group {
		ids[i] = j.id
		if j.staged != nil && j.staged.Err != nil {
			j.outcome, j.err = dest.Failed, asDestinationError(j.staged.Err)
		}
		switch {
		case j.outcome == dest.Delivered:
			entries, items = append(entries, j.entry()), append(items, j.items()...)
		case j.outcome == dest.Failed && !dest.MovedOn(j.err):
			entries = append(entries, j.entry())
		case j.outcome == "" && j.maybeSent:
			unconfirmed = append(unconfirmed, ledger.Claim{ID: j.id, Path: j.path})
		}
	}
	if err := fault.At("files.record"); err != nil {
		return err
	}
	// What has been sent is recorded even if the run has been told to stop.
	err := d.held.Update(context.Background(), func(tx *ledger.Tx) error {
		return inOrder(
			func() error { return tx.Put(entries) },
			func() error { return tx.Enqueue(items) },
			func() error { return markMaybeSent(tx, unconfirmed) },
			func() error { return tx.Release(d.held.ID, ids) })
	})
	return cmp.Or(err, fault.At("files.recorded"))
}

// entry returns what the ledger is to hold once the job's outcome is final.
func (j *job) entry() ledger.Entry {
	e := j.file.Entry(ledger.Skipped)
	switch j.outcome {
	case dest.Delivered:
		e.State, e.Held, e.HeldSize, e.Archivals = ledger.Delivered, e.Version, e.Size, j.earlier.Archivals
		e.Copy, e.CopySize, e.Hash = j.path, e.Size, j.hash
		return e
	case dest.Failed:
		e = e.Fail(j.err)
	}
	return e.After(j.earlier)
}

func (j *job) result() dest.Result {
	if j.found {
		return dest.Result{File: j.file, Outcome: dest.Unchanged}
	}
	return dest.Result{File: j.file, Outcome: j.outcome, Err: j.err, Replaced: j.replaces && j.outcome == dest.Delivered}
}
