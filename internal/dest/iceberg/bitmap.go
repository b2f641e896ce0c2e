package iceberg

import "math/bits"

// A bitmap is a set of row numbers. The nil one is empty.
type bitmap []uint64

func (b bitmap) has(row int64) bool { return row/64 < int64(len(b)) && b[row/64]&(1<<(row%64)) != 0 }

func (b *bitmap) add(row int64) {
	if missing := row/64 + 1 - int64(len(*b)); missing > 0 {
		*b = append(*b, make(bitmap, missing)...)
	}
	(*b)[row/64] |= 1 << (row % 64)
}

// with returns the union of two bitmaps, and changes neither.
func (b bitmap) with(other bitmap) bitmap {
	if len(other) > len(b) {
		b, other = other, b
	}
	union := append(bitmap(nil), b...)
	for i, word := range other {
		union[i] |= word
	}
	return union
}

func (b bitmap) count() (n int64) {
	for _, word := range b {
		n += int64(bits.OnesCount64(word))
	}
	return n
}

// mayHave reports whether some row from first up to end may be in the set.
func (b bitmap) mayHave(first, end int64) bool {
	length := int64(len(b))
	return b[min(first/64, length):min((end+63)/64, length)].count() > 0
}
