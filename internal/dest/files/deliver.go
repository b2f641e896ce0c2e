package files

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

const (
	// remoteTransfers hides the round trips of small files: at 25 ms each, it
	// moves 10,000 a second. The stores send fewer when they are throttled.
	remoteTransfers = 256
	// diskTransfers keeps a disk busy without threads fighting over its folders.
	diskTransfers = 8
	// claimBatch is how many files one transaction claims, and how many wait
	// between two stages.
	claimBatch = 1000
	// maxGroup is how many files one transaction records.
	maxGroup = 4000
	// busyPoll is how often a file that another worker has claimed is tried again.
	busyPoll = 50 * time.Millisecond
)

// A job is a claimed file on its way through a delivery.
type job struct {
	file     dest.File
	id, path string
	earlier  ledger.Entry
	// replaces says that the destination holds another version of the file.
	replaces bool
	// repair says that the file is wanted only if its copy is gone.
	repair bool
	// maybeSent says that a run was stopped while it may have been sending the file.
	maybeSent bool
	// caseCollision is another file whose path some file systems take for this one's.
	caseCollision *ledger.Entry

	// The rest is filled in by send.
	outcome dest.Outcome // empty if the delivery stopped first
	err     error
	staged  *local.Staged
	// hash is the ledger's, if the bytes passed through this machine. checksum is a manifest's.
	hash, checksum string
	// found says that the destination had the file already.
	found bool
	// leave gives up its room.
	leave func()
}

// A delivery is one call of Deliver: files are claimed in batches, sent in
// parallel, and recorded in groups. Every claimed file reaches the last stage,
// even after a stop, so that its claim is released.
type delivery struct {
	*Sink
	held     *session
	observer dest.Observer
	stop     context.CancelCauseFunc
	// refused counts the files that the destination has failed since it last took one.
	refused atomic.Int64
}

// Deliver implements [dest.Sink]. It takes the lock when the first file comes.
func (s *Sink) Deliver(ctx context.Context, files iter.Seq[dest.File], observer dest.Observer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	offered := make(chan dest.File, claimBatch)
	var stages sync.WaitGroup
	start := sync.OnceFunc(func() {
		stages.Go(func() {
			err := s.locked(ctx, func(text string) { observer.Note(remedy.Message{Text: text}) }, func(held *session) error {
				d := &delivery{Sink: s, held: held, observer: observer, stop: stop}
				err := d.listOnce(ctx)
				if err == nil {
					d.run(ctx, offered)
				}
				return err
			})
			if err != nil {
				stop(err)
			}
		})
	})
	for file := range files {
		start()
		select {
		case offered <- file:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			break
		}
	}
	close(offered)
	stages.Wait()
	return context.Cause(ctx)
}

func (d *delivery) listOnce(ctx context.Context) (err error) {
	if err := d.listing.Enter(ctx); err != nil {
		return err
	}
	defer d.listing.Leave()
	if !d.listed {
		d.existing, err = d.findExisting(ctx, d.held)
		d.listed = err == nil
	}
	return err
}

func (d *delivery) run(ctx context.Context, offered <-chan dest.File) {
	claimed, sent := make(chan *job, claimBatch), make(chan *job, maxGroup)
	if d.Disk == nil {
		// Each file that waits here has appeared and is not yet recorded.
		sent = make(chan *job, remoteTransfers)
	}
	go func() {
		defer close(claimed)
		if err := d.claimAll(ctx, offered, claimed); err != nil {
			d.stop(err)
		}
	}()
	go func() {
		defer close(sent)
		d.sendAll(ctx, claimed, sent)
	}()
	d.recordAll(sent)
}

func (d *delivery) sendAll(ctx context.Context, claimed <-chan *job, sent chan<- *job) {
	sending := ctx
	if d.Disk == nil { // nothing is staged there
		var release func()
		sending, release = WithGrace(ctx, StopGrace)
		defer release()
	}
	ready := make(chan *job)
	var workers sync.WaitGroup
	for j := range claimed {
		var err error
		if j.leave, err = d.limiter.Enter(ctx, d.weighedSize(j)); err != nil {
			sent <- j
			continue
		}
		// Workers are reused, since a new goroutine has to grow its stack.
		select {
		case ready <- j:
		default:
			workers.Go(func() {
				for more := true; more; j, more = <-ready {
					d.send(sending, j)
					sent <- j
					j.leave()
				}
			})
		}
	}
	close(ready)
	workers.Wait()
}

// weighedSize is the size by which a file takes room. From disk to disk, all count as large.
func (d *delivery) weighedSize(j *job) int64 {
	if _, fromDisk := store.Driver(j.file.Source).(*local.Store); fromDisk && d.Disk != nil {
		return maxWeight << 20
	}
	return j.file.Size
}

// gather appends what is waiting in a channel, up to limit in all, and reports
// whether the channel is still open. It waits for more until patience is ready;
// if that is nil, it does not wait.
func gather[T any](from <-chan T, into []T, limit int, linger <-chan time.Time) (_ []T, open bool) {
	for open = true; open && len(into) < limit; {
		var next T
		select {
		case next, open = <-from:
		default:
			if linger == nil {
				return into, true
			}
			select {
			case next, open = <-from:
			case <-linger:
				return into, true
			}
		}
		if open {
			into = append(into, next)
		}
	}
	return into, open
}
