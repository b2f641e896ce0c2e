package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"example.com/sluice/internal/column"
)

// An avroBlock is what is left of a block of values. After an error it gives zeros.
type avroBlock struct {
	data []byte
	err  error
}

var errAvroValue = errors.New("a value does not fit the schema")

func (a *avroBlock) fail(err error) {
	if err != nil && a.err == nil {
		a.data, a.err = nil, err
	}
}

func (a *avroBlock) long() int64 {
	if len(a.data) > 0 && a.data[0] < 0x80 {
		n := int64(a.data[0])
		a.data = a.data[1:]
		return n>>1 ^ -(n & 1)
	}
	n, size := binary.Varint(a.data)
	if size <= 0 {
		a.fail(errAvroValue)
		return 0
	}
	a.data = a.data[size:]
	return n
}

// take returns nil after an error.
func (a *avroBlock) take(n int64) []byte {
	if uint64(n) > uint64(len(a.data)) {
		a.fail(errAvroValue)
		return nil
	}
	taken := a.data[:n]
	a.data = a.data[n:]
	return taken
}

// index reads which of n things comes next, or returns -1.
func (a *avroBlock) index(n int) int {
	i := a.long()
	if uint64(i) >= uint64(n) || a.err != nil {
		a.fail(errAvroValue)
		return -1
	}
	return int(i)
}

// branch returns the type of the next value, which a union says before it.
func (a *avroBlock) branch(t *avroType) *avroType {
	if t.encoding != avroUnion {
		return t
	}
	if i := a.index(len(t.parts)); i >= 0 {
		return t.parts[i]
	}
	return &avroType{}
}

// scalar reads a value that is not nested. It is void if a.err is then set.
func (a *avroBlock) scalar(t *avroType) (v scalar) {
	switch t.encoding {
	case avroBoolean:
		if b := a.take(1); b != nil {
			if v.n = int64(b[0]); v.n > 1 {
				a.fail(errAvroValue)
			}
		}
	case avroLong:
		if v.n = a.long(); t.of.kind == dateScalar && v.n != int64(int32(v.n)) {
			a.fail(errAvroValue)
		}
	case avroFloat:
		if b := a.take(4); b != nil {
			v.f = float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
		}
	case avroDouble:
		if b := a.take(8); b != nil {
			v.f = math.Float64frombits(binary.LittleEndian.Uint64(b))
		}
	case avroBytes:
		v.bytes = a.take(a.long())
	case avroFixed:
		v.bytes = a.take(int64(t.size))
	case avroEnum:
		if i := a.index(len(t.symbols)); i >= 0 {
			v.bytes = t.symbols[i]
		}
	case avroDuration:
		if b := a.take(12); b != nil {
			months, days, millis := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[4:]), binary.LittleEndian.Uint32(b[8:])
			v.bytes = fmt.Appendf(nil, "P%dM%dDT%d.%03dS", months, days, millis/1000, millis%1000) // as ISO 8601 has it
		}
	}
	return v
}

// addValue reads a value into its column.
func (a *avroBlock) addValue(b *column.Batch, c *column.Column, t *avroType) {
	switch t = a.branch(t); {
	case t.encoding == avroNull:
		addNull(c)
	case t.isNested():
		start := len(b.Data)
		b.Data = a.appendJSON(b.Data, t, 0)
		a.fail(addCell(b, c, start, column.Nested))
	default:
		if v := a.scalar(t); a.err == nil {
			a.fail(addScalar(b, c, &t.of, v))
		}
	}
}

func (a *avroBlock) appendJSON(dst []byte, t *avroType, depth int) []byte {
	if depth > maxDepth {
		a.fail(errSchemaTooDeep)
	} else if len(dst) > maxAvroBlock { // nulls take no bytes, so a block can have any number
		a.fail(errAvroBlock)
	}
	switch t = a.branch(t); {
	case a.err != nil:
		return dst
	case t.encoding == avroRecord:
		dst = append(dst, '{')
		for i := 0; i < len(t.parts) && a.err == nil; i++ {
			dst = append(a.appendJSON(append(dst, t.labels[i]...), t.parts[i], depth+1), ',')
		}
		return closeJSON(dst, '}')
	case t.encoding == avroArray:
		return closeJSON(a.appendEntries(append(dst, '['), t, depth), ']')
	case t.encoding == avroMap:
		return closeJSON(a.appendEntries(append(dst, '{'), t, depth), '}')
	}
	if v := a.scalar(t); a.err == nil {
		var err error
		dst, err = t.of.appendJSON(dst, v)
		a.fail(err)
	}
	return dst
}

// appendEntries reads an array or a map, which comes in runs until an empty one.
func (a *avroBlock) appendEntries(dst []byte, t *avroType, depth int) []byte {
	for count := a.long(); count != 0; count = a.long() {
		if count < 0 {
			count = -count
			a.long() // the run's size
		}
		for ; count > 0 && a.err == nil; count-- {
			if t.encoding == avroMap {
				var err error
				dst, err = appendQuoted(dst, a.take(a.long()))
				dst = append(dst, ':')
				a.fail(err)
			}
			dst = append(a.appendJSON(dst, t.parts[0], depth+1), ',')
		}
	}
	return dst
}
