// Package wait has the kinds of waiting that a context can cut short.
package wait

import (
	"context"
	"time"
)

// For waits for d, which may be negative, and returns false if ctx has ended.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// A Gate is a mutex that a context can stop waiting for.
type Gate chan struct{}

// NewGate returns an open gate.
func NewGate() Gate { return make(Gate, 1) }

// Enter waits until the gate is open, and shuts it.
func (g Gate) Enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Leave opens the gate.
func (g Gate) Leave() { <-g }
