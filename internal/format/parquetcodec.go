package format

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
)

// The library keeps its codecs in a map without a lock, so they can only be changed here.
func init() {
	for _, name := range []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Lz4Raw} {
		codec, _ := compress.GetCodec(name) // it has each of these
		compress.RegisterCodec(name, pageCodec{codec, name})
		if name == compress.Codecs.Lz4Raw {
			compress.RegisterCodec(compress.Codecs.Lz4, pageCodec{codec, compress.Codecs.Lz4})
		}
	}
}

// A pageCodec reads the pages that the library's codec cannot. dst has a page's exact size.
type pageCodec struct {
	compress.Codec
	name compress.Compression
}

func (c pageCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	switch {
	case len(src) == 0: // a page of nothing but nulls
		return dst[:0], nil
	case c.name == compress.Codecs.Lz4 && c.decodeHadoop(dst, src):
		return dst, nil
	case c.name == compress.Codecs.Snappy && dst != nil:
		if size, err := snappy.DecodedLen(src); err == nil && size > len(dst) {
			return nil, errors.New("it is larger than its header says")
		}
	}
	return compress.Decode(c.Codec, dst, src)
}

// decodeHadoop reads LZ4 as Hadoop frames it: each block after its two sizes. Other
// writers gave the same name to a bare block, and only trying tells them apart.
func (c pageCodec) decodeHadoop(dst, src []byte) bool {
	const headerSize = 8
	for len(src) >= headerSize {
		size, packed := int64(binary.BigEndian.Uint32(src)), int64(binary.BigEndian.Uint32(src[4:]))
		if src = src[headerSize:]; size > int64(len(dst)) || packed > int64(len(src)) {
			return false
		}
		if block, err := compress.Decode(c.Codec, dst[:size], src[:packed]); err != nil || int64(len(block)) != size {
			return false
		}
		dst, src = dst[size:], src[packed:]
	}
	return len(src) == 0 && len(dst) == 0
}
