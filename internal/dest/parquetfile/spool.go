package parquetfile

import (
	"bytes"
	"io"

	"example.com/sluice/internal/scratch"
)

// spoolMemory is the size above which a file waits on disk to be put.
const spoolMemory = 4 << 20

// A spool holds bytes in memory, or in a temporary file once they are many.
type spool struct {
	memory []byte
	file   *scratch.File
	size   int64
	// err is kept here, since the Parquet writer panics on some failures.
	err error
}

func (s *spool) Write(p []byte) (int, error) {
	if s.err != nil {
		return len(p), nil
	}
	s.size += int64(len(p))
	if s.file == nil && s.size > spoolMemory {
		if s.file, s.err = scratch.New("parquet"); s.err == nil {
			_, s.err = s.file.Write(s.memory)
		}
		s.memory = nil
	}
	if s.file == nil {
		s.memory = append(s.memory, p...)
	} else if s.err == nil {
		_, s.err = s.file.Write(p)
	}
	return len(p), nil
}

func (s *spool) reader() *io.SectionReader {
	if s.file == nil {
		return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
	}
	return io.NewSectionReader(s.file, 0, s.size)
}
