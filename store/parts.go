package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"
)

// minPartSize is above S3's minimum of 5 MiB, and large enough for a
// request's latency to be small beside its transfer.
const minPartSize = 8 << 20

// A Split cuts a file into parts. All but the last have the same size.
type Split struct{ Size, PartSize int64 }

// SplitInto cuts size bytes into no more parts than a service allows.
func SplitInto(size int64, maxParts int) Split {
	split := Split{Size: size, PartSize: minPartSize}
	for split.Count() > maxParts {
		split.PartSize *= 2
	}
	return split
}

// Count returns the number of parts. An empty file has one.
func (s Split) Count() int { return int(max(s.Size-1, 0)/s.PartSize) + 1 }

// Range returns where a part lies in the file.
func (s Split) Range(index int) (offset, length int64) {
	offset = int64(index) * s.PartSize
	return offset, min(s.PartSize, s.Size-offset)
}

// A Part is a piece of a file that is being written.
type Part struct {
	// Index counts from zero.
	Index int
	// Data is for checksums. It is valid until the attempt ends.
	Data []byte
	// Body reads Data. Send this, so that a slow upload is not taken for a stall.
	Body io.ReadSeeker
}

// PutParts reads body and calls put for each part, several at a time, within
// the memory that all uploads of the process share. Under [Retrying] each part
// is retried by itself. The last part is put only once body has ended cleanly
// at split.Size, so a file of one part can be written in one request.
func PutParts(ctx context.Context, body io.Reader, split Split, put func(context.Context, Part) error) error {
	if split.Count() == 1 {
		data, err := readPart(ctx, body, split, 0)
		if err != nil {
			return err
		}
		return putPart(ctx, 0, data, put)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for index := range split.Count() {
			data, err := readPart(ctx, body, split, index)
			if err != nil {
				return err
			}
			group.Go(func() error { return putPart(ctx, index, data, put) })
		}
		return nil
	})
	return group.Wait()
}

func readPart(ctx context.Context, body io.Reader, split Split, index int) ([]byte, error) {
	_, length := split.Range(index)
	data, err := writeBuffers.get(ctx, length)
	if err != nil {
		return nil, err
	}
	switch err = fill(body, data); {
	case errors.Is(err, errShort):
		err = fmt.Errorf("the body is shorter than its stated %d bytes", split.Size)
	case err == nil && index == split.Count()-1:
		err = expectEnd(body, split.Size)
	}
	if err != nil {
		writeBuffers.put(data)
		return nil, err
	}
	return data, nil
}

var errShort = errors.New("the file ends early")

// fill is io.ReadFull, but keeps an error that comes with the last bytes and
// does not make a short source look like a cut connection.
func fill(r io.Reader, p []byte) error {
	for len(p) > 0 {
		n, err := r.Read(p)
		p = p[n:]
		switch {
		case err == io.EOF && len(p) > 0:
			return errShort
		case err != nil && err != io.EOF:
			return err
		}
	}
	return nil
}

func expectEnd(body io.Reader, size int64) error {
	n, err := io.CopyN(io.Discard, body, 1)
	switch {
	case n > 0:
		return fmt.Errorf("the body is longer than its stated %d bytes", size)
	case err == io.EOF: //nolint:errorlint // a broken connection can wrap io.EOF
		return nil
	}
	return err
}

func putPart(ctx context.Context, index int, data []byte, put func(context.Context, Part) error) error {
	release := writeBuffers.put
	defer func() { release(data) }()
	return step(ctx, func(w *watchdog) error {
		err := put(w.ctx, Part{Index: index, Data: data, Body: watchedBody{bytes.NewReader(data), w}})
		if err != nil {
			release = writeBuffers.forget // an HTTP transport may go on reading a failed request
		}
		return err
	})
}

// A watchedBody counts each read as progress.
type watchedBody struct {
	io.ReadSeeker
	watchdog *watchdog
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.watchdog.Restart()
	return b.ReadSeeker.Read(p)
}
