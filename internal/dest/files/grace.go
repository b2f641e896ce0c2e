package files

import (
	"context"
	"time"
)

// StopGrace is how long writes in flight may go on after a stop, since one that
// is cut off may still take effect unrecorded.
const StopGrace = 2 * time.Second

// WithGrace returns a context that ends a while after ctx does.
func WithGrace(ctx context.Context, grace time.Duration) (_ context.Context, release func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { unwatch(); cancel() }
}
