package format

import (
	"bytes"
	"fmt"
	"strconv"

	"example.com/sluice/internal/remedy"
)

// matchTrailer returns line, without trailing space if it must be, if it is the
// trailer, and nil if it is not.
func (s *settings) matchTrailer(line []byte) []byte {
	for _, candidate := range [...][]byte{line, bytes.TrimRight(line, " \t\r\n")} {
		if len(candidate) > 0 && s.trailer.Match(candidate) {
			return candidate
		}
	}
	return nil
}

func (s *settings) missingTrailer(last []byte) error {
	return remedy.Errorf("the last line, %.60q, is not a trailer like %s; the file may be cut short, so send it again or correct %v", last, s.trailer, remedy.Option("trailer"))
}

// checkRowCount compares the number of rows with the trailer's, if it has one.
func (s *settings) checkRowCount(trailer []byte, rows int64) error {
	group := s.trailer.SubexpIndex("rows")
	if group < 0 {
		return nil
	}
	count := bytes.TrimSpace(s.trailer.FindSubmatch(trailer)[group])
	promised, err := strconv.ParseInt(string(count), 10, 64)
	if err != nil {
		return remedy.Errorf("the trailer's row count, %.60q, is not a number; correct the rows group of %v", count, remedy.Option("trailer"))
	}
	if promised != rows {
		return fmt.Errorf("the trailer counts %d rows but the file has %d; send the file again", promised, rows)
	}
	return nil
}
