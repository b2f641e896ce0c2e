package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/store/internal/progress"
)

var errStalled = errors.New("no answer")

// A watchdog cancels a request that makes no progress.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	limit  time.Duration
}

// watch returns a running watchdog. The request uses its ctx.
func watch(ctx context.Context, limit time.Duration) *watchdog {
	w := &watchdog{limit: limit}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.ctx = progress.With(w.ctx, w)
	w.timer = time.AfterFunc(limit, func() { w.cancel(errStalled) })
	return w
}

func (w *watchdog) Restart() { w.timer.Reset(w.limit) }
func (w *watchdog) Pause()   { w.timer.Stop() }

// stop ends the request.
func (w *watchdog) stop() {
	w.Pause()
	w.cancel(nil)
}

// explain replaces an error that the watchdog brought about.
func (w *watchdog) explain(err error) error {
	if err != nil && errors.Is(context.Cause(w.ctx), errStalled) {
		return fmt.Errorf("%w for %v", errStalled, w.limit)
	}
	return err
}
