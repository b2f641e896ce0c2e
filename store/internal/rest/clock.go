package rest

import (
	"net/http"
	"sync/atomic"
	"time"
)

// maxSkew is below the difference between clocks that any service lets pass.
const maxSkew = 4 * time.Minute

// A Clock tells a server's time, for signatures.
type Clock struct{ offset atomic.Int64 }

// Now returns the machine's time, with any correction.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// Correct sets the clock by the Date header of a refusal. It reports whether a
// wrong time may have been the cause.
func (c *Clock) Correct(date string) bool {
	theirs, err := http.ParseTime(date)
	if err != nil {
		return false
	}
	offset := time.Until(theirs)
	if offset.Abs() < maxSkew {
		offset = 0
	}
	return c.offset.Swap(int64(offset)) != 0 || offset != 0
}
