// Package progress lets a driver tell the retry loop that a slow request is not stuck.
package progress

import (
	"context"
	"io"
)

// A Timer gives up on a request that makes no progress.
type Timer interface {
	Restart()
	Pause()
}

type timerKey struct{}

// With returns the context for a request that t watches.
func With(ctx context.Context, t Timer) context.Context { return context.WithValue(ctx, timerKey{}, t) }

// Of returns a request's timer, or one that does nothing.
func Of(ctx context.Context) Timer {
	if t, ok := ctx.Value(timerKey{}).(Timer); ok {
		return t
	}
	return unwatched{}
}

type unwatched struct{}

func (unwatched) Restart() {}
func (unwatched) Pause()   {}

// Body counts each read of a reply as progress.
func Body(ctx context.Context, body io.ReadCloser) io.ReadCloser { return watched{body, Of(ctx)} }

type watched struct {
	io.ReadCloser
	timer Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.timer.Restart()
	return w.ReadCloser.Read(p)
}
