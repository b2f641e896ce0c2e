package load

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/load/schema"
)

// A chain takes no further group once it has lasted for chainWait, or has written
// chainBytes. It waits for each no longer than linkWait, since it holds the table's lock.
const (
	chainWait  = 4 * time.Second
	chainBytes = 16 * groupBytes
	linkWait   = groupWait / 2
)

// A chain is one transaction that loads group after group, because rows are so wide
// that one group fills only part of a row group. Each group's rows are freed once
// they are written, so it takes no more memory than a transaction of one.
type chain struct {
	*delivery
	source *gatherer
	groups []group
	// left was gathered, but needs a transaction of its own.
	left group

	txn    *txn
	loaded *view
}

// commitChain makes one attempt at a chain. If that fails for a reason that
// [delivery.commit] can deal with, each group is read again and committed by itself.
func (d *delivery) commitChain(ctx context.Context, first group, source *gatherer) error {
	c := &chain{delivery: d, source: source, groups: []group{first}}
	pending, err := d.update(ctx, c.load)
	separate := []group{c.left}
	if _, refused := errors.AsType[*Refusal](err); ctx.Err() == nil && (refused || errors.Is(err, errAgain)) {
		separate, err = append(c.groups, c.left), nil
	} else if err == nil {
		var jobs []*job
		for _, g := range c.groups {
			jobs = append(jobs, g.jobs...)
		}
		err = d.committed(ctx, stagedGroup{pending, jobs, c.txn.notes}, c.loaded)
	}
	for i := 0; i < len(separate) && err == nil; i++ {
		err = d.commitGroup(ctx, separate[i])
	}
	return err
}

func (c *chain) load(t *txn) (err error) {
	if c.txn != nil {
		return errAgain
	}
	c.txn = t
	for last, deadline := c.groups[0], time.Now().Add(chainWait); ; c.groups = append(c.groups, last) {
		if c.loaded, err = t.load(last.jobs, c.loaded); err != nil {
			return err
		}
		for _, j := range last.jobs {
			if j.err == nil { // a file that failed keeps its error, and has no rows
				c.free(j)
			}
		}
		if !last.unfilled || last.size >= chainBytes || time.Now().After(deadline) {
			return nil
		}
		if last = c.source.next(last, linkWait); !c.takes(last) {
			c.left = last
			return nil
		}
		if t.stage != nil { // the next group opens it afresh
			if err := t.save(); err != nil {
				return err
			}
		}
	}
}

// takes reports whether a group is likely to go in with the columns as they are.
func (c *chain) takes(g group) bool {
	return len(g.jobs) > 0 && g.isWhole() && len(schema.Changes(c.loaded.schema, c.latest.Load().schema)) == 0
}
