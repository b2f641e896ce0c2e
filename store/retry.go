package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/wait"
)

// A RetryPolicy says how long a failing store is borne with. All its fields
// must be positive.
type RetryPolicy struct {
	// FirstDelay is the mean wait after a first failure. Later waits double.
	FirstDelay time.Duration
	// Patience is how long a request is retried after its first failure. An
	// endpoint that has never answered gets a tenth of it.
	Patience time.Duration
	// Stall is how long a request may make no progress. It doubles each time
	// that it is reached, since some listings are slow rather than stuck.
	Stall time.Duration
}

// DefaultRetryPolicy returns the policy of [Retrying].
func DefaultRetryPolicy() RetryPolicy {
	return RetryPolicy{FirstDelay: 40 * time.Millisecond, Patience: 30 * time.Second, Stall: 15 * time.Second}
}

// minAttempts are made at a store that answers, however long each one takes.
// The last of them may stall for eight times the policy's Stall.
const minAttempts = 4

// A retrier holds what all requests to one store have learned about it.
type retrier struct {
	RetryPolicy
	gate *gate
	// answered is set by the first reply of any kind.
	answered atomic.Bool
	// down is set when a request runs out of attempts unanswered, and cleared by
	// any reply. Meanwhile requests get one attempt, so that a run with a million
	// files to go does not wait out its patience for each.
	down atomic.Bool
}

// attempts are the tries at one request.
type attempts struct {
	*retrier
	failures     int
	firstFailure time.Time
	stall        time.Duration
}

func (r *retrier) begin() attempts { return attempts{retrier: r, stall: r.Stall} }

// once sends a request through the gate. If it succeeds, the caller must stop
// the watchdog, which is paused.
func (a *attempts) once(ctx context.Context, request func(*watchdog) error) (*watchdog, error) {
	if err := a.gate.enter(ctx); err != nil {
		return nil, err
	}
	w := watch(ctx, a.stall)
	err := w.explain(request(w))
	w.Pause()
	a.gate.leave(errors.Is(err, ErrThrottled))
	if err != nil {
		w.stop()
	}
	return w, err
}

// again takes the outcome of an attempt. It waits and returns true if there is
// to be another; otherwise it returns the error to report.
func (a *attempts) again(ctx context.Context, err error) (bool, error) {
	if err != nil && ctx.Err() != nil {
		return false, ctx.Err()
	}
	silent := err != nil && Unanswered(err)
	if !silent {
		a.answered.Store(true)
		a.down.Store(false)
	}
	if err == nil || !retryable(err) {
		return false, err
	}
	if a.failures++; a.failures == 1 {
		a.firstFailure = time.Now()
	}
	if errors.Is(err, errStalled) {
		a.stall *= 2
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" && !a.answered.Load() {
		wait.Report(ctx, wait.Obstacle{What: fmt.Sprintf("a server that cannot be reached (%v)", dial), Since: a.firstFailure, Unreachable: true})
	}
	if a.exhausted() {
		a.down.Store(silent)
		if a.failures > 1 {
			err = fmt.Errorf("%w (tried %d times)", err, a.failures)
		}
		return false, finalError{err}
	}
	err = a.pause(ctx, a.failures)
	return err == nil, err
}

// pause waits after a failure: twice as long as after the one before, give or
// take half, so that requests which failed together do not return together.
func (p RetryPolicy) pause(ctx context.Context, failures int) error {
	mean := min(float64(p.FirstDelay)*math.Exp2(float64(failures-1)), float64(p.Patience/6))
	select {
	case <-time.After(time.Duration(mean * (0.5 + rand.Float64()))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *attempts) exhausted() bool {
	waited := time.Since(a.firstFailure)
	switch {
	case a.down.Load():
		return true
	case !a.answered.Load():
		return waited > a.Patience/10
	default:
		return waited > a.Patience && a.failures >= minAttempts
	}
}

// repeat calls operation until it succeeds or may not be tried again.
func (r *retrier) repeat(ctx context.Context, operation func(*attempts) error) error {
	a := r.begin()
	for {
		if again, err := a.again(ctx, operation(&a)); !again {
			return err
		}
	}
}

// request repeats one request, which is over when send returns.
func (r *retrier) request(ctx context.Context, send func(*watchdog) error) error {
	return r.repeat(ctx, func(a *attempts) error {
		w, err := a.once(ctx, send)
		if err == nil {
			w.stop()
		}
		return err
	})
}

type retrierKey struct{}

// Step runs one request of a driver's Put or Copy. Under [Retrying] it is
// retried by itself, so that one refusal does not undo a long upload. The
// service may take long over it, as when it copies or joins parts.
func Step(ctx context.Context, send func(context.Context) error) error {
	return step(ctx, func(w *watchdog) error {
		w.limit *= slowStep
		w.Restart()
		return send(w.ctx)
	})
}

// slowStep stretches the stall limit to the minutes that S3 says a step can take.
const slowStep = 20

func step(ctx context.Context, send func(*watchdog) error) error {
	if r, ok := ctx.Value(retrierKey{}).(*retrier); ok {
		return r.request(ctx, send)
	}
	w := watch(ctx, DefaultRetryPolicy().Stall)
	defer w.stop()
	return w.explain(send(w))
}
