// Package sized holds a streamed upload to the length that was stated for it.
package sized

import (
	"fmt"
	"io"
)

// Reader returns body, with an error in place of io.EOF unless it has size bytes.
func Reader(body io.Reader, size int64) io.Reader { return &reader{body: body, size: size} }

type reader struct {
	body       io.Reader
	size, read int64
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	switch r.read += int64(n); {
	case r.read > r.size:
		return 0, fmt.Errorf("the body is longer than its stated %d bytes", r.size)
	case err == io.EOF && r.read < r.size:
		return 0, fmt.Errorf("the body is shorter than its stated %d bytes", r.size)
	case err != nil && err != io.EOF:
		return 0, err // callers that fill a buffer drop an error that comes with its last bytes
	}
	return n, err
}
