package remote

import (
	"bytes"
	"context"
	"io"

	"example.com/sluice/internal/scratch"
	"example.com/sluice/store/internal/sized"
)

// A BodyError is the fault of what was being uploaded, not of the server.
type BodyError struct{ error }

func (e BodyError) Unwrap() error { return e.error }

// Body returns what to upload. It ends with ctx, must have size bytes, and fails with a [BodyError].
func Body(ctx context.Context, body io.Reader, size int64) io.Reader {
	return source{ctx, sized.Reader(body, size)}
}

type source struct {
	ctx  context.Context
	body io.Reader
}

func (s source) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.body.Read(p)
	if err != nil && err != io.EOF {
		err = BodyError{err}
	}
	return n, err
}

// maxInMemory is small enough for hundreds of files at once.
const maxInMemory = 128 << 10

// Whole reads a [Body] to its end and returns a copy of it, so that a source
// which fails leaves nothing under a file's final name.
func Whole(body io.Reader, size int64) (whole io.Reader, discard func(), err error) {
	if size <= maxInMemory {
		data, err := io.ReadAll(body)
		return bytes.NewReader(data), func() {}, err
	}
	file, err := scratch.New("upload")
	if err == nil {
		_, err = io.Copy(file, body)
	}
	if err != nil {
		file.Discard()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), file.Discard, nil
}
