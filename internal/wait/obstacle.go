package wait

import (
	"context"
	"time"
)

// An Obstacle is something outside a run that keeps it from going on.
type Obstacle struct {
	// What follows "waiting for", and holds no secret.
	What  string
	Since time.Time
	// Unreachable says that it is a server which cannot be reached. Any other is a lock.
	Unreachable bool
}

// ReportInterval is how often a wait that has nothing to poll reports its obstacle.
const ReportInterval = 200 * time.Millisecond

type listenerKey struct{}

// WithListener returns a context whose obstacles are reported to hear, from any
// goroutine. A listener that will wait no longer cancels the context.
func WithListener(ctx context.Context, hear func(Obstacle)) context.Context {
	return context.WithValue(ctx, listenerKey{}, hear)
}

// HasListener reports whether it is worth looking for obstacles.
func HasListener(ctx context.Context) bool { return ctx.Value(listenerKey{}) != nil }

// Report says that an obstacle is still there. Whoever waits calls it each time
// that it has tried in vain.
func Report(ctx context.Context, o Obstacle) {
	if hear, ok := ctx.Value(listenerKey{}).(func(Obstacle)); ok {
		hear(o)
	}
}

// Meanwhile calls check after a delay and then every [ReportInterval], if ctx has
// a listener. Stop ends the context of any call under way, and waits for it.
func Meanwhile(ctx context.Context, delay time.Duration, check func(context.Context)) (stop func()) {
	if !HasListener(ctx) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(stopped)
		for more := true; more; more = For(ctx, ReportInterval) {
			check(ctx)
		}
	})
	return func() {
		if cancel(); !timer.Stop() {
			<-stopped
		}
	}
}
