package load

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// A chain looks for a good place to end once it has lasted for groupWait. It takes no
// further group after maxChainTime or maxChainBytes, which bound what a failure wastes.
const (
	maxChainTime  = 4 * groupWait
	maxChainBytes = 16 * groupBytes
)

// chains reports whether the table gains from transactions of several groups. DuckDB
// does: it logs a transaction of less than a row group before it compresses it, and
// a group of wide rows is only a part of one.
func (d *delivery) chains() bool { return d.traits.RowGroup > 0 && d.Options.Mode != ledger.Upsert }

// goesOn reports whether another group is worth waiting for. Tiny files would keep
// a transaction open for long, with few rows to show for it.
func (g group) goesOn() bool { return g.full && len(g.jobs) < groupFiles/4 }

// A chain is one transaction that loads group after group. Each group's rows are
// freed once they are written, so it takes no more memory than a transaction of one.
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
		for _, j := range c.jobs() {
			if j.converter == nil {
				j.reset()
			}
		}
	} else if err == nil {
		err = d.committed(ctx, stagedGroup{pending, c.jobs(), c.txn.notes}, c.loaded)
	}
	for i := 0; i < len(separate) && err == nil; i++ {
		err = d.commitGroup(ctx, separate[i])
	}
	return err
}

func (c *chain) jobs() (all []*job) {
	for _, g := range c.groups {
		all = append(all, g.jobs...)
	}
	return all
}

func (c *chain) load(t *txn) (err error) {
	if c.txn != nil { // the rows of the first attempt are gone
		return errAgain
	}
	c.txn = t
	for last, began := c.groups[0], time.Now(); ; {
		if c.loaded, err = t.load(last.jobs, c.loaded); err != nil {
			return err
		}
		for _, j := range last.jobs {
			if j.err == nil { // a file that failed keeps its error, and has no rows
				c.free(j)
			}
		}
		ends, elapsed := never, time.Since(began)
		if !last.goesOn() || last.size >= maxChainBytes || elapsed > maxChainTime {
			return nil
		} else if elapsed > groupWait || last.size >= maxChainBytes/2 {
			ends = beforeRowGroup(c.traits.RowGroup, c.traits.RowGroup)
		}
		// It holds the table's lock, for which whoever supplies the files may be waiting.
		if last = c.source.next(last, time.After(groupWait/2), ends); !c.takes(last) {
			c.left = last
			return nil
		}
		c.groups = append(c.groups, last)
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
