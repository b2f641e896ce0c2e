package store

import (
	"context"

	"golang.org/x/time/rate"
)

// A Bandwidth is a number of bytes per second that some reads share.
type Bandwidth struct{ limiter *rate.Limiter }

// NewBandwidth returns one of this many bytes per second.
func NewBandwidth(bytesPerSecond int64) *Bandwidth {
	// Each read takes a small turn, so that none of many connections lies idle for long.
	turn := int(min(max(bytesPerSecond/100, 1), 256<<10))
	return &Bandwidth{rate.NewLimiter(rate.Limit(bytesPerSecond), turn)}
}

type bandwidthKey struct{}

// Limit returns a context under which the files of [Retrying] stores are read
// within b, which may be nil. A copy within a service is not slowed.
func (b *Bandwidth) Limit(ctx context.Context) context.Context {
	if b == nil {
		return ctx
	}
	return context.WithValue(ctx, bandwidthKey{}, b)
}

// limited calls read within the bandwidth of ctx.
func limited(ctx context.Context, p []byte, read func([]byte) (int, error)) (int, error) {
	b, ok := ctx.Value(bandwidthKey{}).(*Bandwidth)
	if !ok {
		return read(p)
	}
	n, err := read(p[:min(len(p), b.limiter.Burst())])
	if stopped := b.limiter.WaitN(ctx, n); stopped != nil {
		return 0, stopped
	}
	return n, err
}
