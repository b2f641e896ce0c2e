// Package fault names the steps between listing a file and committing it, so
// that crash tests can stop or break a run at each of them.
package fault

import "sync/atomic"

var hook atomic.Pointer[func(point string) error]

// At marks a step. It returns nil unless a test has called [Inject].
func At(point string) error {
	if f := hook.Load(); f != nil {
		return (*f)(point)
	}
	return nil
}

// Inject has f called at every step, from any goroutine, until undo is called.
// Only tests call it: nothing in the product can turn it on.
func Inject(f func(point string) error) (undo func()) {
	hook.Store(&f)
	return func() { hook.Store(nil) }
}
