package format

import (
	"fmt"
	"runtime"
	"strings"
)

// FailOnPanic, when deferred, turns a panic into the error of one file, so that
// neither a fault of ours nor one of a library ends the process. It cannot see
// another goroutine's panic, so no reader may start one.
func FailOnPanic(err *error) {
	if cause := recover(); cause != nil {
		// The cause is not wrapped: it must not pass for the end of the file, or for a reason to try again.
		*err = fmt.Errorf("sluice could not read it (%v, in %s); if the file is sound, report this as a bug in sluice", cause, panicSite())
	}
}

// panicSite names the function that is panicking.
func panicSite() string {
	var callers [16]uintptr
	const ours = 3 // runtime.Callers, this function and FailOnPanic
	frames := runtime.CallersFrames(callers[:runtime.Callers(ours, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.Function[strings.LastIndexByte(frame.Function, '/')+1:], frame.Line)
		}
	}
}
