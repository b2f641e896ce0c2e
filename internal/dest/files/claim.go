package files

import (
	"cmp"
	"context"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/wait"
)

// claimAll claims the offered files that are still due. A file that another
// worker is sending is kept until its outcome is known.
func (d *delivery) claimAll(ctx context.Context, offered <-chan dest.File, claimed chan<- *job) error {
	var batch []dest.File
	for open := true; open || len(batch) > 0; {
		busy := len(batch)
		if busy == 0 {
			select {
			case file, ok := <-offered:
				if !ok {
					return nil
				}
				batch = append(batch, file)
			case <-ctx.Done():
				return nil
			}
		}
		if batch, open = gather(offered, batch, claimBatch, nil); len(batch) == busy {
			if err := d.awaitOthers(ctx); err != nil {
				return err
			}
		}
		var p plan
		err := d.held.Update(ctx, func(tx *ledger.Tx) (err error) {
			p = plan{Sink: d.Sink}
			return cmp.Or(p.make(tx, batch), fault.At("files.claim"))
		})
		if err != nil {
			return err
		}
		for _, j := range p.jobs {
			claimed <- j
		}
		for _, result := range p.finished {
			d.observer.Done(result)
		}
		batch = p.busy
	}
	return nil
}

// awaitOthers gives other workers time, and takes over from those that have died.
func (d *delivery) awaitOthers(ctx context.Context) error {
	wait.For(ctx, busyPoll)
	_, err := d.Recover(ctx, d.held.Writer)
	return cmp.Or(d.held.broken(), err)
}
