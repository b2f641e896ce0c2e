package api

import (
	"os"
	"runtime"
)

// KeepResponsive tunes the process so that requests are answered promptly while
// a run keeps every core busy. Call release when it stops serving.
func KeepResponsive() (release func()) {
	// Go runs goroutines in turn, so a request waits behind the hundreds of a run,
	// whereas the kernel favours a thread that has just woken. Under a CPU quota,
	// more threads would only be throttled together.
	const threads = 8
	if cores := runtime.NumCPU(); cores < threads && cores == runtime.GOMAXPROCS(0) && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(threads)
	}
	// A run's heap is small and churns, so it would be collected many times a
	// second, pausing requests each time. This much untouched memory spaces the
	// collections out, without multiplying a large heap as GOGC would.
	ballast := make([]byte, 128<<20)
	return func() { runtime.KeepAlive(ballast) }
}
