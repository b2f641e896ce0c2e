package format

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

const avroMagic = "Obj\x01"

// avroRows reads an Avro container file as a stream, a block at a time.
type avroRows struct {
	file   *Reader
	body   *bufio.Reader
	schema *avroSchema
	codec  string
	// marker follows the header and each block.
	marker           [16]byte
	packed, unpacked *bytes.Buffer
	inflater         io.ReadCloser

	block avroBlock
	// left counts the rows that remain in the block.
	left, rows int64
	started    bool
}

func (r *Reader) openAvro(body *bufio.Reader, held *closers) (decoder, error) {
	a := &avroRows{file: r, body: body, packed: pooledBuffer(held), unpacked: pooledBuffer(held)}
	return a, damagedUnlessRefused(avroKind, a.readHeader())
}

func (a *avroRows) readHeader() (err error) {
	if magic, _ := a.body.Peek(len(avroMagic)); string(magic) != avroMagic {
		return refusal("it is not an Avro container file, which begins with its schema; have it written as one")
	}
	_, _ = a.body.Discard(len(avroMagic)) // they have been peeked at
	var schema []byte
	for {
		count, err := binary.ReadVarint(a.body)
		if count < 0 && err == nil {
			count = -count
			_, err = binary.ReadVarint(a.body) // the run's size
		}
		if err != nil {
			return err
		}
		if count == 0 {
			break
		}
		for ; count > 0; count-- {
			if err := a.readSized(); err != nil {
				return err
			}
			key := a.packed.String()
			if err := a.readSized(); err != nil {
				return err
			}
			switch key {
			case "avro.schema":
				schema = slices.Clone(a.packed.Bytes())
			case "avro.codec":
				a.codec = a.packed.String()
			}
		}
	}
	if _, err := io.ReadFull(a.body, a.marker[:]); err != nil {
		return err
	}
	if !slices.Contains([]string{"", "null", "deflate", "snappy", "zstandard", "bzip2"}, a.codec) {
		return refusal(fmt.Sprintf("it is compressed with %.20q, which sluice does not read; have it written with snappy, deflate or zstandard", a.codec))
	}
	a.schema, err = parseAvroSchema(schema)
	return err
}

// readSized reads bytes that follow their length into a.packed, which grows only as they come.
func (a *avroRows) readSized() error {
	size, err := binary.ReadVarint(a.body)
	switch {
	case err != nil:
		return err
	case size < 0:
		return errors.New("a length is negative")
	case size > maxAvroBlock:
		return errAvroBlock
	}
	a.packed.Reset()
	_, err = io.CopyN(a.packed, a.body, size)
	return err
}

// readBlock reports false at the end of the file.
func (a *avroRows) readBlock() (more bool, err error) {
	if len(a.block.data) > 0 {
		return false, errors.New("a block has more than its rows")
	}
	if _, err := a.body.Peek(1); eof.Reached(err) {
		return false, nil
	}
	if a.left, err = binary.ReadVarint(a.body); err != nil {
		return false, err
	}
	if err := a.readSized(); err != nil {
		return false, err
	}
	var marker [len(a.marker)]byte
	if _, err := io.ReadFull(a.body, marker[:]); err != nil {
		return false, err
	}
	if marker != a.marker || a.left < 0 {
		return false, errors.New("a block does not end with the file's marker")
	}
	if a.block.data, err = a.unpack(a.packed.Bytes()); err != nil {
		return false, err
	}
	// A row counts as a byte at least, since one of nulls takes none.
	if a.file.expanded += max(int64(len(a.block.data)), min(a.left, 1<<40)); tooExpanded(a.file.expanded, a.file.stored.count) {
		return false, errExpands
	}
	return true, nil
}

func (a *avroRows) unpack(packed []byte) (_ []byte, err error) {
	var held closers
	defer held.run()
	var stream io.Reader
	switch a.unpacked.Reset(); a.codec {
	case "snappy":
		return a.unpackSnappy(packed)
	case "deflate":
		if a.inflater == nil {
			a.inflater = flate.NewReader(a.packed)
		}
		stream, err = a.inflater, a.inflater.(flate.Resetter).Reset(a.packed, nil)
	case "zstandard":
		stream, err = decompress(buffered(a.packed, &held), zstandard, &held)
	case "bzip2":
		stream = bzip2.NewReader(a.packed)
	default:
		return packed, nil
	}
	if err != nil {
		return nil, err
	}
	limit := min(maxAvroBlock, max(ratioGrace, maxRatio*a.file.stored.count))
	if size, err := a.unpacked.ReadFrom(io.LimitReader(stream, limit+1)); err != nil || size <= limit {
		return a.unpacked.Bytes(), err
	}
	if limit < maxAvroBlock {
		return nil, errExpands
	}
	return nil, errAvroBlock
}

// unpackSnappy reads a bare block, followed by the CRC-32 of its content.
func (a *avroRows) unpackSnappy(packed []byte) ([]byte, error) {
	end := max(len(packed)-crc32.Size, 0)
	size, err := snappy.DecodedLen(packed[:end])
	if err != nil {
		return nil, err
	}
	if size > maxAvroBlock {
		return nil, errAvroBlock
	}
	a.unpacked.Grow(size)
	data, err := snappy.Decode(a.unpacked.AvailableBuffer()[:size], packed[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(packed[end:]) {
		err = errors.New("a block's checksum is wrong")
	}
	return data, err
}

func (a *avroRows) fill(b *column.Batch) error {
	if err := a.read(b); err != nil {
		return damagedUnlessRefused(avroKind, err)
	}
	if b.Rows() == 0 && a.started {
		return io.EOF
	}
	a.started = true
	return nil
}

func (a *avroRows) read(b *column.Batch) error {
	for _, field := range a.schema.fields {
		field.addTo(b)
	}
	// Long values make a batch short, so that it stays small.
	for size := 0; !isFull(b) && max(size, len(b.Data)) < maxRecord/4; {
		if a.left == 0 {
			if more, err := a.readBlock(); !more {
				return err
			}
			continue
		}
		before := len(a.block.data)
		a.left, a.rows = a.left-1, a.rows+1
		for i, t := range a.schema.types {
			if a.block.addValue(b, &b.Columns[i], t); a.block.err != nil {
				return fmt.Errorf("row %d, column %q: %w", a.rows, b.Columns[i].Name, a.block.err)
			}
		}
		b.Lines, size = append(b.Lines, a.rows), size+before-len(a.block.data)
	}
	return nil
}
