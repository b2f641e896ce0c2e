package format

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/sluice/internal/eof"
)

// A compression is a way to pack a file.
type compression string

const (
	gzipped   compression = "gzip"
	bzipped   compression = "bzip2"
	zstandard compression = "zstd"
	zipped    compression = "zip"
)

func compressionNamed(extension string) compression {
	switch extension {
	case "gz", "gzip":
		return gzipped
	case "bz2", "bzip2":
		return bzipped
	case "zst", "zstd":
		return zstandard
	case "zip":
		return zipped
	}
	return ""
}

// compressionOf tells by a file's first bytes how it is packed.
func compressionOf(body *bufio.Reader) compression {
	head, _ := body.Peek(10) // an error comes again with the next read
	begins := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case begins("\x1f\x8b"):
		return gzipped
	case begins("\x28\xb5\x2f\xfd"), len(head) > 4 && head[0]>>4 == 5 && string(head[1:4]) == "\x2a\x4d\x18": // or a skippable frame
		return zstandard
	case begins("BZh") && len(head) == 10 && (string(head[4:]) == "1AY&SY" || string(head[4:]) == "\x17rE8P\x90"):
		return bzipped
	case begins("PK\x03\x04"), begins("PK\x05\x06"):
		return zipped
	}
	return ""
}

// isTar looks for the POSIX or GNU magic of a tar header.
func isTar(body *bufio.Reader) bool {
	const at = 257
	head, _ := body.Peek(at + 8) // an error comes again with the next read
	magic := string(head[min(at, len(head)):])
	return magic == "ustar\x0000" || magic == "ustar  \x00"
}

// maxLayers allows a gzipped file that was gzipped again on its way.
const maxLayers = 2

// unpack takes off each layer of compression. It stops at a zip archive.
func (r *Reader) unpack(body io.Reader, name string, held *closers) (plain *bufio.Reader, isZip bool, err error) {
	_, extension := cutExtension(name)
	promised := compressionNamed(extension)
	var outermost *bufio.Reader
	for layer := 0; ; layer++ {
		plain = buffered(body, held)
		outermost = cmp.Or(outermost, plain)
		found := compressionOf(plain)
		switch {
		case found == "" && promised != "" && layer == 0:
			return nil, false, fmt.Errorf("its name says %s but its bytes are not; it is cut short or misnamed, so send it again or rename it", promised)
		case found == "" && isTar(plain):
			return nil, false, errors.New("it is a tar archive, which sluice does not read; unpack it first, or have it sent as a zip")
		case found == "" || found == zipped:
			return plain, found == zipped, nil
		case layer == maxLayers:
			return nil, false, errors.New("it is compressed several times over; decompress it first")
		}
		if body, err = decompress(plain, found, held); err != nil {
			return nil, false, damaged(found, err)
		}
		body = &expansion{Reader: body, how: found, file: r, unread: outermost.Buffered}
	}
}

// Small files are many, so what it takes to read one is kept for the next.
var (
	buffers     = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 64<<10) }}
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	zstdReaders = sync.Pool{New: func() any {
		// Without concurrency it starts no goroutine. These options are all valid.
		z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		return z
	}}
)

func buffered(body io.Reader, held *closers) *bufio.Reader {
	b := buffers.Get().(*bufio.Reader)
	b.Reset(body)
	held.add(func() { b.Reset(nil); buffers.Put(b) })
	return b
}

func decompress(body *bufio.Reader, how compression, held *closers) (io.Reader, error) {
	switch how {
	case gzipped:
		z := gzipReaders.Get().(*gzip.Reader)
		held.add(func() { gzipReaders.Put(z) })
		return z, z.Reset(body)
	case zstandard:
		z := zstdReaders.Get().(*zstd.Decoder)
		held.add(func() { _ = z.Reset(nil); zstdReaders.Put(z) })
		return z, z.Reset(body)
	}
	return bzip2.NewReader(body), nil
}

// An expansion is a decompressed stream that is held to the ratio limit.
type expansion struct {
	io.Reader
	how  compression
	file *Reader
	// unread counts the stored bytes that have been fetched but not yet unpacked.
	unread func() int
	err    error // kept, since a peek passes over it and not every decompressor repeats it
}

func (e *expansion) Read(p []byte) (n int, err error) {
	if e.err != nil {
		return 0, e.err
	}
	n, e.err = e.Reader.Read(p)
	if e.file.expanded += int64(n); e.overLimit() {
		e.err = errExpands
	} else if e.err != nil && !eof.Reached(e.err) {
		e.err = damaged(e.how, e.err)
	}
	return n, e.err
}

func (e *expansion) overLimit() bool {
	expanded, fetched := e.file.expanded, e.file.stored.count
	ratio := expanded / max(fetched-int64(e.unread()), 1)
	return tooExpanded(expanded, fetched) || expanded > ratioSample && ratio > maxRatio && e.file.size > ratioGrace/ratio
}

func tooExpanded(expanded, stored int64) bool {
	return expanded > ratioGrace && expanded/maxRatio > stored
}

// damaged describes an error of a decompressor or of a binary format. It does
// not wrap it, since an unexpected EOF here is no reason to try again.
func damaged[Name ~string](format Name, cause error) error {
	if errors.Is(cause, zstd.ErrWindowSizeExceeded) || errors.Is(cause, zstd.ErrDecoderSizeExceeded) {
		return errZstdWindow
	}
	for _, limit := range []error{errExpands, errTooLong, errTooManyColumns, errBlockTooLarge, errZstdWindow} {
		if errors.Is(cause, limit) {
			return limit
		}
	}
	return fmt.Errorf("the %s data is cut short or damaged (%s); send the file again", format, cause.Error())
}
