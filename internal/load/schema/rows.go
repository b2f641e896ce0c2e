package schema

import (
	"math/bits"
	"sync"

	"example.com/sluice/internal/column"
)

// Rows are the typed values of one batch.
type Rows struct {
	Len int
	// Vectors has the file's columns, with nil for those that the batch lacks.
	Vectors []*column.Vector
	// Bad holds the rows that were left out.
	Bad []*column.BadRow
}

// Size returns about how many bytes of memory the rows take.
func (r Rows) Size() int {
	const overhead = 400 // of a vector and its finding, or of a bad row
	size := 0
	for _, v := range r.Vectors {
		if v != nil {
			size += overhead + cap(v.Nulls) + 8*cap(v.Ints) + 16*cap(v.Decimals) + 8*cap(v.Floats) + 4*cap(v.Offsets) + cap(v.Bytes)
		}
	}
	for _, bad := range r.Bad {
		size += overhead + len(bad.Raw)
	}
	return size
}

// Release hands the memory of the rows on for reuse.
func (r Rows) Release() {
	for _, v := range r.Vectors {
		if v != nil && v.Len() >= worthPooling {
			pool(v.Type.Kind, v.Len(), len(v.Bytes)).Put(v)
		}
	}
}

// worthPooling is the length from which vectors are reused.
const worthPooling = 32

// vectors has pools for each kind, since each uses other slices of a vector, and for
// each size, since a file keeps all the memory that it takes until it has been written.
var vectors [column.Binary + 1][4 * bits.UintSize]sync.Pool

// pool returns that of the vectors whose size is within a quarter of this one's.
func pool(kind column.Kind, length, textBytes int) *sync.Pool {
	size := uint(4*length + textBytes)
	power := bits.Len(size)
	return &vectors[kind][4*(power-1)+int(size>>(power-3)&3)]
}

// newVector returns one into which a column can be converted.
func newVector(kind column.Kind, source *column.Column) *column.Vector {
	if source.Len() >= worthPooling {
		textBytes := 0
		if kind == column.Text || kind == column.JSON || kind == column.Binary {
			textBytes = source.TextSize()
		}
		if v, ok := pool(kind, source.Len(), textBytes).Get().(*column.Vector); ok {
			return v
		}
	}
	return new(column.Vector)
}
