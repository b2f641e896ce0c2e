package store

import (
	"context"
	"io"
)

const (
	// rangeSize is small enough for a dozen ranges to fit the memory for reading,
	// which is what it takes to fill a fast link.
	rangeSize = 4 << 20
	// minAhead is the size below which one connection is as quick as several.
	minAhead = 4 * rangeSize
)

// OpenAhead reads a whole file like s.Open. If the file is large and s is a
// [Retrying] bucket, it fetches the ranges ahead of the reader in parallel,
// within the memory that all readers of the process share. It never waits for
// that memory, so a reader that lies idle cannot block another.
func OpenAhead(ctx context.Context, s Store, version Object) (io.ReadCloser, error) {
	bucket, ok := s.(retryingBucket)
	if !ok || version.Size < minAhead {
		return s.Open(ctx, version, 0, version.Size)
	}
	ctx, cancel := context.WithCancel(ctx)
	// Services give a checksum only with the whole file, so that is asked for and
	// read until it meets the first range that was fetched ahead.
	stream, err := bucket.open(ctx, version, 0, version.Size)
	if err != nil {
		cancel()
		return nil, err
	}
	r := &aheadReader{ctx: ctx, cancel: cancel, store: bucket.retrying, version: version, stream: stream}
	return bucket.seal(r, stream), nil
}

// An aheadReader reads from ranges that were fetched ahead where it has them,
// and from a plain stream where there was no memory to do so.
type aheadReader struct {
	ctx     context.Context
	cancel  context.CancelFunc
	store   *retrying
	version Object

	offset int64    // of the next byte to return
	stream *resumed // nil, or open at offset
	ranges []*fetch // adjacent, in order, and not yet read to their end
}

// A fetch is a range on its way into memory.
type fetch struct {
	offset int64
	data   []byte
	done   chan struct{}
	err    error
}

func (f *fetch) end() int64 { return f.offset + int64(len(f.data)) }

func (r *aheadReader) Read(p []byte) (int, error) {
	if r.offset == r.version.Size {
		return 0, io.EOF
	}
	r.fetchAhead()
	if len(r.ranges) == 0 || r.offset < r.ranges[0].offset {
		return r.readStream(p)
	}
	r.closeStream()
	next := r.ranges[0]
	if <-next.done; next.err != nil {
		return 0, next.err
	}
	n := copy(p, next.data[r.offset-next.offset:])
	if r.offset += int64(n); r.offset == next.end() {
		r.ranges = r.ranges[1:]
		readBuffers.put(next.data)
	}
	return n, nil
}

func (r *aheadReader) fetchAhead() {
	offset := r.offset
	if len(r.ranges) > 0 {
		offset = r.ranges[len(r.ranges)-1].end()
	} else if r.stream != nil {
		offset += rangeSize // the stream has that much to do while the first fetch starts
	}
	for offset < r.version.Size {
		data := readBuffers.tryGet(min(rangeSize, r.version.Size-offset))
		if data == nil {
			return
		}
		f := &fetch{offset: offset, data: data, done: make(chan struct{})}
		go func() {
			defer close(f.done)
			f.err = r.fetch(f)
		}()
		r.ranges = append(r.ranges, f)
		offset = f.end()
	}
}

func (r *aheadReader) fetch(f *fetch) error {
	body := r.store.resumable(r.ctx, r.version, f.offset, int64(len(f.data)))
	defer body.Close()
	if err := fill(body, f.data); err != nil {
		return err
	}
	return expectEnd(body, r.version.Size)
}

func (r *aheadReader) readStream(p []byte) (int, error) {
	if r.stream == nil {
		r.stream = r.store.resumable(r.ctx, r.version, r.offset, r.version.Size-r.offset)
	}
	if len(r.ranges) > 0 {
		p = p[:min(int64(len(p)), r.ranges[0].offset-r.offset)]
	}
	n, err := r.stream.Read(p)
	r.offset += int64(n)
	return n, err
}

func (r *aheadReader) closeStream() {
	if r.stream != nil {
		_ = r.stream.Close() // it was only read
		r.stream = nil
	}
}

func (r *aheadReader) Close() error {
	r.cancel()
	r.closeStream()
	for _, f := range r.ranges {
		<-f.done
		readBuffers.put(f.data)
	}
	r.ranges = nil
	return nil
}
