// Package eof tells the end of a stream from a break in it.
package eof

import "io"

// Reached reports whether err is io.EOF itself. [errors.Is] would be wrong: the
// error of a broken connection can wrap io.EOF, and half a file would pass for whole.
func Reached(err error) bool {
	return err == io.EOF //nolint:errorlint // the point of this function
}
