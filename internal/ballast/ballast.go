// Package ballast keeps the garbage collector from running often while the heap
// is small, as it would after every few pages of a listing. A main package
// imports it for that effect.
//
// Ballast is memory that is never touched, and so takes none. The collector counts
// it as live and allows that much more garbage, without multiplying a large heap
// as GOGC would.
package ballast

import (
	"runtime"
	"runtime/debug"
)

const size = 16 << 20

var ballast []byte //nolint:unused // it only has to be reachable

// Allocating ballast sets off a collection, which costs a short command a tenth of
// its time. So a high percentage puts off the first one, and the ballast follows it.
func init() {
	const leastHeap = 4 << 20 // at which the runtime first collects, at 100 percent
	runtime.AddCleanup(new(*byte), func(usual int) {
		ballast = make([]byte, size)
		debug.SetGCPercent(usual)
	}, debug.SetGCPercent(100*size/leastHeap))
}
