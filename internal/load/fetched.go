package load

import (
	"bytes"
	"context"
	"io"
	"sync"

	"example.com/sluice/store"
)

// A fetched store serves one small file from memory, so that parsing it never
// waits for the network.
type fetched struct {
	store.Store
	body *bytes.Buffer
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// fetch reads a whole file. The result must be released even after an error.
func fetch(ctx context.Context, from store.Store, version store.Object) (fetched, error) {
	f := fetched{from, buffers.Get().(*bytes.Buffer)}
	stream, err := from.Open(ctx, version, 0, version.Size)
	if err != nil {
		return f, err
	}
	defer stream.Close()
	f.body.Grow(int(version.Size) + bytes.MinRead)
	_, err = f.body.ReadFrom(stream)
	return f, err
}

func (f fetched) Open(_ context.Context, _ store.Object, offset, length int64) (io.ReadCloser, error) {
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(f.body.Bytes()), offset, length)), nil
}

func (f fetched) release() {
	// Among files of mixed sizes, every pooled buffer would grow to the largest.
	const worthKeeping = 256 << 10
	if f.body.Cap() <= worthKeeping {
		f.body.Reset()
		buffers.Put(f.body)
	}
}
