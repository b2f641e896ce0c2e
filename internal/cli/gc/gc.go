// Package gc keeps the garbage collector from running often while the heap is small,
// as it would after every few pages of a listing. It is the only tuning of the runtime,
// and only the command has it: a library leaves that to its program.
//
// Ballast is memory that is never touched, and so takes none. The collector counts
// it as live and allows that much more garbage, without multiplying a large heap
// as GOGC would.
package gc

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// The garbage that may gather. A command stays small. A service can spend more,
// since each collection holds up its requests.
const forCommand, forService = 16 << 20, 144 << 20

var (
	mu      sync.Mutex
	ballast []byte
)

// Allocating ballast sets off a collection, which costs a short command a tenth of
// its time. So a high percentage puts off the first one, and the ballast follows it.
func init() {
	const minHeap = 4 << 20 // at which the runtime first collects, at 100 percent
	runtime.AddCleanup(new(*byte), func(usual int) {
		allow(forCommand)
		debug.SetGCPercent(usual)
	}, debug.SetGCPercent(100*forCommand/minHeap))
}

// Serve says that the process answers requests from now on.
func Serve() { allow(forService) }

func allow(garbage int) {
	mu.Lock()
	defer mu.Unlock()
	if len(ballast) < garbage {
		ballast = make([]byte, garbage)
	}
}
