package load

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// sortedKeyLength is the most bytes in a sorted key. One that would be as long ends in its hash.
const sortedKeyLength = 40

// SortedKeys spells the keys of a [Merge] so that near values, such as the latest
// order numbers, sort near each other. Two are equal just if their [Batch.Keys] are.
type SortedKeys struct {
	slots []int
	names uint32
}

// NewSortedKeys is for the batches of an insert that has these columns.
func NewSortedKeys(m Merge, columns []Column) SortedKeys {
	names := slices.Sorted(slices.Values(m.Key))
	keys := SortedKeys{names: uint32(xxh3.HashString(strings.Join(names, "\x00")))}
	for _, name := range names {
		keys.slots = append(keys.slots, slices.IndexFunc(columns, func(c Column) bool { return c.Name == name }))
	}
	return keys
}

// Append adds the key of a row to dst.
func (k SortedKeys) Append(dst []byte, b Batch, row int) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, k.names)
	for _, slot := range k.slots {
		at := len(dst)
		dst = appendKeyPart(append(dst, 0), b.Vectors[slot], row)
		dst = dst[:len(dst)-4] // its length goes in front, so that numbers sort by value
		dst[at] = byte(min(len(dst)-at-1, sortedKeyLength))
	}
	if len(dst)-start < sortedKeyLength {
		return dst
	}
	hash := b.Keys[row].Bytes()
	return append(dst[:start+sortedKeyLength-len(hash)], hash[:]...)
}
