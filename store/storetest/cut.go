package storetest

import (
	"context"
	"io"
	"net/url"
	"testing/iotest"

	"example.com/sluice/store"
)

// CutOff is a store whose reads break after some bytes. They fail as net/http
// does when a server hangs up, with an error that wraps io.EOF.
type CutOff struct {
	store.Store
	After int64
}

// Open implements [store.Store].
func (c CutOff) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	body, err := c.Store.Open(ctx, version, offset, length)
	if err != nil {
		return nil, err
	}
	hungUp := iotest.ErrReader(&url.Error{Op: "Get", URL: c.URL(version.Key), Err: io.EOF})
	return struct {
		io.Reader
		io.Closer
	}{io.MultiReader(io.LimitReader(body, c.After-offset), hungUp), body}, nil
}
