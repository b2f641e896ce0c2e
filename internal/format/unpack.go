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
	"example.com/sluice/internal/format/pgp"
)

// A compression is a way to pack a file.
type compression string

const (
	gzipped   compression = "gzip"
	bzipped   compression = "bzip2"
	zstandard compression = "zstd"
	zipped    compression = "zip"
	tarred    compression = "tar"
	openPGP   compression = "OpenPGP"
)

func compressionNamed(extension string) compression {
	switch extension {
	case "gz", "gzip", "tgz":
		return gzipped
	case "bz2", "bzip2", "tbz2":
		return bzipped
	case "zst", "zstd", "tzst":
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

// unpacked is a file without its compression and encryption.
type unpacked struct {
	plain *bufio.Reader
	// message is the outermost OpenPGP message, if there is one.
	message io.Reader
}

// unpack takes off each layer of compression and of OpenPGP. It stops at an archive.
func (r *Reader) unpack(body io.Reader, name string, held *closers) (u unpacked, err error) {
	_, extension := cutExtension(name)
	promised := compressionNamed(extension)
	var outermost *bufio.Reader
	for compressions, messages := 0, 0; ; {
		u.plain = buffered(body, held)
		outermost = cmp.Or(outermost, u.plain)
		head, _ := u.plain.Peek(1 << 10) // an error comes again with the next read
		found := compressionOf(u.plain)
		if found == "" && pgp.Begins(head, isPGPExtension(extension) && messages == 0) {
			found = openPGP
		}
		switch {
		case found == "" && promised != "" && u.plain == outermost:
			return u, fmt.Errorf("its name says %s but its bytes are not; it is cut short or misnamed, so send it again or rename it", promised)
		case found == "" || found == zipped:
			return u, nil
		case found == openPGP && messages == maxLayers, found != openPGP && compressions == maxLayers:
			return u, errors.New("it is compressed or encrypted several times over; unpack it first")
		case found == openPGP:
			messages++
			body, err = r.openMessage(u.plain)
		default:
			compressions++
			if body, err = decompress(u.plain, found, held); err != nil {
				err = damaged(found, err)
			}
		}
		if err != nil {
			return u, err
		}
		body, r.unpacked = &expansion{Reader: body, how: found, file: r, unread: outermost.Buffered}, true
		if found == openPGP && messages == 1 {
			u.message = body
		}
	}
}

func (r *Reader) openMessage(body *bufio.Reader) (io.Reader, error) {
	message, err := pgp.Open(body, r.Keys)
	if err != nil {
		return nil, err
	}
	r.secret, r.signed = r.secret || message.Encrypted(), r.signed || message.Signed()
	return message, nil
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
	} else if e.err != nil && !eof.Reached(e.err) && e.how != openPGP { // which words its own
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
	for _, limit := range []error{errExpands, errTooLong, errTooManyColumns, errBlockTooLarge, errZstdWindow, errSchemaTooDeep, ErrTooFar} {
		if errors.Is(cause, limit) {
			return limit
		}
	}
	if outer, ok := errors.AsType[damage](cause); ok {
		return outer
	}
	return damage(fmt.Sprintf("the %s data is cut short or damaged (%s); send the file again", format, cause.Error()))
}

// damage in one layer is the cause of whatever the layers inside it report.
type damage string

func (d damage) Error() string { return string(d) }
