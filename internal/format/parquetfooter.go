package format

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet/metadata"
)

func readParquetFooter(content *io.SectionReader) (*metadata.FileMetaData, error) {
	var tail [8]byte
	if content.Size() < int64(len("PAR1")+len(tail)) {
		return nil, errors.New("it is too short to have a footer")
	}
	if _, err := content.ReadAt(tail[:], content.Size()-int64(len(tail))); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return nil, errParquetEncrypted
	case magic != "PAR1" || size > content.Size()-int64(len(tail)):
		return nil, errors.New("its footer is missing")
	case size > maxBlock:
		return nil, errBlockTooLarge
	}
	footer := thriftWalker{data: make([]byte, size)}
	if _, err := content.ReadAt(footer.data, content.Size()-int64(len(tail))-size); err != nil {
		return nil, err
	}
	if footer.fileMetaData(); footer.err != nil {
		return nil, footer.err
	}
	parsed, err := metadata.NewFileMetaData(footer.data, nil)
	if err == nil {
		parsed.SetSourceFileSize(content.Size())
	}
	return parsed, err
}

// A thriftWalker passes over a footer, in Thrift's compact protocol, before the
// library does. It refuses the lengths and depths that would exhaust the library's
// memory or stack, and hides logical types that are newer than the library, which
// a reader is meant to ignore.
type thriftWalker struct {
	data []byte
	at   int
	err  error
}

// The types of the compact protocol.
const (
	thriftTrue, thriftFalse, thriftByte, thriftI16, thriftI32, thriftI64 = 1, 2, 3, 4, 5, 6
	thriftDouble, thriftBinary, thriftList, thriftSet, thriftStruct      = 7, 8, 9, 10, 12
)

var errFooter = errors.New("its footer cannot be parsed")

func (w *thriftWalker) fail(err error) {
	if w.at = len(w.data); w.err == nil {
		w.err = err
	}
}

func (w *thriftWalker) skipBytes(n uint64) {
	if n > uint64(len(w.data)-w.at) {
		w.fail(errFooter)
		return
	}
	w.at += int(n)
}

func (w *thriftWalker) byte() byte {
	if w.skipBytes(1); w.err != nil {
		return 0
	}
	return w.data[w.at-1]
}

func (w *thriftWalker) varint() uint64 {
	n, size := binary.Uvarint(w.data[w.at:])
	if w.at += size; size <= 0 {
		w.fail(errFooter)
	}
	return n
}

// fields calls read for each field of a struct, with the index of the last byte of its header.
func (w *thriftWalker) fields(read func(id uint64, of byte, header int)) {
	for id, header := uint64(0), w.byte(); header != 0; header = w.byte() {
		if id += uint64(header >> 4); header>>4 == 0 {
			id = w.varint() >> 1
		}
		read(id, header&15, w.at-1)
	}
}

// elements calls read for each element of a list.
func (w *thriftWalker) elements(read func(of byte)) {
	header := w.byte()
	count := uint64(header >> 4)
	if count == 15 {
		count = w.varint()
	}
	for ; count > 0 && w.err == nil; count-- {
		if of := header & 15; of == thriftTrue || of == thriftFalse {
			read(thriftByte)
		} else {
			read(of)
		}
	}
}

func (w *thriftWalker) skip(of byte, depth int) {
	const deepest = 32 // Parquet's own structs go to about 8
	switch {
	case depth > deepest:
		w.fail(errFooter)
	case of == thriftTrue, of == thriftFalse:
	case of == thriftByte:
		w.skipBytes(1)
	case of == thriftI16, of == thriftI32, of == thriftI64:
		w.varint()
	case of == thriftDouble:
		w.skipBytes(8)
	case of == thriftBinary:
		w.skipBytes(w.varint())
	case of == thriftList, of == thriftSet:
		w.elements(func(of byte) { w.skip(of, depth+1) })
	case of == thriftStruct:
		w.fields(func(_ uint64, of byte, _ int) { w.skip(of, depth+1) })
	default:
		w.fail(errFooter)
	}
}

func (w *thriftWalker) fileMetaData() {
	const schemaID = 2
	w.fields(func(id uint64, of byte, _ int) {
		if id != schemaID || of != thriftList {
			w.skip(of, 0)
			return
		}
		var unmet []uint64 // the children that each open group has yet to meet
		count := 0
		w.elements(func(byte) {
			for len(unmet) > 0 && unmet[len(unmet)-1] == 0 {
				unmet = unmet[:len(unmet)-1]
			}
			if len(unmet) > 0 {
				unmet[len(unmet)-1]--
			}
			const nodesPerColumn = 10
			unmet = append(unmet, w.schemaElement())
			if count++; count > nodesPerColumn*maxColumns {
				w.fail(errTooManyColumns)
			} else if len(unmet) > maxDepth {
				w.fail(errSchemaTooDeep)
			}
		})
	})
}

func (w *thriftWalker) schemaElement() (children uint64) {
	const childrenID, logicalTypeID, lastKnownType, reservedType = 5, 10, 18, 9
	w.fields(func(id uint64, of byte, header int) {
		switch {
		case id == childrenID && of == thriftI32:
			if children = w.varint() >> 1; children > uint64(len(w.data)) {
				w.fail(errFooter)
			}
		case id == logicalTypeID && of == thriftStruct:
			w.fields(func(id uint64, of byte, _ int) {
				if w.skip(of, 1); id > lastKnownType || id == reservedType {
					w.data[header] += 1 << 4 // in either form of header, an id that the library skips
				}
			})
		default:
			w.skip(of, 1)
		}
	})
	return children
}
