package jobs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/connect/s3url"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/events"
	"example.com/sluice/internal/wait"
)

const (
	// receiveWait is also how long a listener may take to notice an edit.
	receiveWait = 10 * time.Second
	// gatherTime is how long a burst of messages is collected into one run.
	gatherTime = 500 * time.Millisecond
	// maxHeld bounds the messages that wait in memory for their runs. The rest
	// wait in the queue.
	maxHeld = 20_000

	ackInterval    = 100 * time.Millisecond
	queueRetryWait = 5 * time.Second
)

// A listenJob turns one queue's messages into runs, for every transfer that
// names the queue, until none does. There is one for each queue.
type listenJob struct {
	Queue string `json:"queue"`
}

func (listenJob) Kind() string { return "listen" }

func (r *Runner) startListeners(ctx context.Context) error {
	queues, err := catalog.Queues(ctx, r.Catalog.Reader())
	for _, queue := range queues {
		_, failure := r.river.Insert(ctx, listenJob{queue}, &river.InsertOpts{Queue: queueListen, UniqueOpts: river.UniqueOpts{
			ByArgs: true,
			ByState: []rivertype.JobState{
				rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable,
				rivertype.JobStateRunning, rivertype.JobStateScheduled,
			},
		}})
		err = errors.Join(err, failure)
	}
	return err
}

// A listener reads one queue.
type listener struct {
	*Runner
	url   string
	queue *events.Queue

	mu   sync.Mutex
	held map[string]heldMessage // by ID
}

// listen ends after an error too, and the next tick starts another listener.
func (r *Runner) listen(ctx context.Context, job *river.Job[listenJob]) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.stopping, cancel)() // it has nothing to finish
	l := &listener{Runner: r, url: job.Args.Queue, held: map[string]heldMessage{}}
	err := watched(ctx, ackInterval, l.receive, func() error { l.acknowledge(ctx); return nil })
	if err != nil && ctx.Err() == nil {
		l.report(ctx, err)
		wait.For(ctx, queueRetryWait)
	}
	l.release(context.WithoutCancel(ctx))
	return nil
}

func (l *listener) receive(ctx context.Context) error {
	var connected catalog.Datastore
	for patience := time.Second; ; patience = receiveWait { // the first answer clears an old error
		transfers, err := l.transfers(ctx)
		if err != nil || len(transfers) == 0 {
			return err
		}
		route, err := catalog.RouteOf(ctx, l.Catalog.Reader(), transfers[0].Share)
		if err != nil {
			return err
		}
		if d := route.Datastore; d.URL != connected.URL || !slices.Equal(d.Sealed, connected.Sealed) {
			if err := l.connect(ctx, d); err != nil {
				return err
			}
			connected = d
		}
		messages, err := l.gather(ctx, patience)
		if err = errors.Join(err, l.dispatch(ctx, messages)); err != nil {
			return err
		}
		if slices.ContainsFunc(transfers, func(t catalog.Transfer) bool { return t.QueueError != "" }) {
			l.report(ctx, nil)
		}
		for len(l.holding()) >= maxHeld && wait.For(ctx, time.Second) {
		}
	}
}

func (l *listener) transfers(ctx context.Context) ([]catalog.Transfer, error) {
	return catalog.Transfers.All(ctx, l.Catalog.Reader(), catalog.ListeningTo(l.url))
}

func (l *listener) connect(ctx context.Context, d catalog.Datastore) error {
	address, err := connect.Parse(d.URL)
	if err != nil {
		return err
	}
	credentials, err := l.Key.Open(d.Sealed, d.URL)
	if err != nil {
		return err
	}
	queue, err := events.Open(ctx, l.url, s3url.Options(address, credentials))
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.queue = queue
	}
	return err
}

// gather waits for messages, and goes on while they come in full pages.
func (l *listener) gather(ctx context.Context, patience time.Duration) ([]events.Message, error) {
	all, err := l.queue.Receive(ctx, patience)
	// A wait of 0 would be left out of the request, and the queue's own would apply.
	for page, until := all, time.Now().Add(gatherTime); len(page) == events.PageSize && time.Now().Before(until); {
		page, err = l.queue.Receive(ctx, time.Second)
		all = append(all, page...)
	}
	return all, err
}

// dispatch queues a run for each transfer that wants any of the messages' files.
func (l *listener) dispatch(ctx context.Context, messages []events.Message) error {
	if len(messages) == 0 {
		return nil
	}
	transfers, err := l.transfers(ctx)
	if err != nil || len(transfers) == 0 { // they are left in the queue
		return errors.Join(err, l.queue.Hide(ctx, messages, time.Second))
	}
	news := make([][]events.Event, len(messages))
	for i, m := range messages {
		kind := "notification"
		if news[i], err = events.Parse(m.Body); err != nil {
			kind = "unreadable"
			l.Log.Warn("dropping a message that cannot be read", "queue", l.url, "message", m.ID, "error", err)
		}
		l.metrics.messages.WithLabelValues(kind).Inc()
	}
	runs := make([][]string, len(messages))
	for _, t := range transfers {
		if err := l.offer(ctx, t, news, runs); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, m := range messages {
		l.held[m.ID] = heldMessage{Message: m, runs: runs[i], hidden: time.Now()}
	}
	return nil
}

// offer queues a run for the events that a transfer wants, and adds it to the
// runs of their messages.
func (l *listener) offer(ctx context.Context, t catalog.Transfer, news [][]events.Event, runs [][]string) error {
	route, err := catalog.RouteOf(ctx, l.Catalog.Reader(), t.Share)
	if err != nil {
		return err
	}
	address, err := connect.Parse(route.Datastore.URL)
	if err != nil {
		return err
	}
	wants, err := route.Define(t).Wants()
	if err != nil {
		return err
	}
	order := Order{Trigger: catalog.Event}
	var wanted []int
	for i := range news {
		for _, event := range news[i] {
			if event.Bucket == address.Host && wants(event.Key) {
				order.Keys, wanted = append(order.Keys, event.Key), append(wanted, i)
			}
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	run, err := l.Queue(ctx, t.ID, order)
	if errors.Is(err, errPaused) || errors.Is(err, catalog.ErrNotFound) {
		return nil // resuming starts a sweep
	}
	for _, i := range slices.Compact(wanted) {
		runs[i] = append(runs[i], run.ID)
	}
	return err
}

// report shows on the queue's transfers why it cannot be read, or with nil that it can.
func (l *listener) report(ctx context.Context, failure error) {
	problem := ""
	if failure != nil {
		problem = failure.Error()
		l.Log.Error("the queue cannot be read", "queue", l.url, "error", failure)
	}
	transfers, _ := l.transfers(ctx) // the next report makes up for this one
	for _, t := range transfers {
		_ = l.changeTransfer(ctx, t.ID, func(c *change) error {
			isNew := c.transfer.QueueError == "" && problem != ""
			if c.transfer.QueueError, c.edited = problem, true; isNew {
				return c.alert(ctx, Alert{Event: "queue.failed", Error: problem}, "its queue cannot be read: "+problem)
			}
			return nil
		})
	}
}
