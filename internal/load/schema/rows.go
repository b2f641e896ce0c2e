package schema

import (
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
		if v != nil && cap(v.Nulls) >= worthPooling {
			vectors[v.Type.Kind].Put(v)
		}
	}
}

// worthPooling is the length from which vectors are reused. A tiny file that
// took a long one would keep all of it until its transaction ends.
const worthPooling = column.MaxRows / 8

// vectors has a pool for each kind, since each uses other slices of a vector.
var vectors [column.Binary + 1]sync.Pool

func newVector(kind column.Kind, length int) *column.Vector {
	if length >= worthPooling {
		if v, ok := vectors[kind].Get().(*column.Vector); ok {
			return v
		}
	}
	return new(column.Vector)
}
