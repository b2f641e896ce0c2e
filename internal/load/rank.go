package load

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
)

// MaxSequence is the most bytes in one of [Batch.Sequences]. Longer text ranks by its start.
const MaxSequence = 255

// A ranker says, for each row of one file, which key it has and how it ranks.
type ranker struct {
	// keySlots is sorted, so that the order in which the user names the columns does not matter.
	keySlots []int
	names    []byte
	// sequenceSlot and deleteSlot are -1 where there is none.
	sequenceSlot, deleteSlot int
	deleteValue              string

	keys               []xxh3.Uint128
	sequences, deleted column.Vector
	scratch            []byte
}

// rankers returns what makes the ranker of a file.
func (t *target) rankers(o Options) func(*layout) *ranker {
	key := t.keyColumns(o)
	deleteColumn, deleteValue := o.deletion()
	sequence, deletion := -1, -1
	if o.Sequence != "" {
		sequence = t.Schema.Find(o.Sequence)
	}
	if deleteColumn != "" {
		deletion = t.Schema.Find(deleteColumn)
	}
	return func(l *layout) *ranker {
		slotOf := func(at int) int {
			if at < 0 {
				return -1
			}
			return l.slots[at]
		}
		r := &ranker{sequenceSlot: slotOf(sequence), deleteSlot: slotOf(deletion), deleteValue: deleteValue}
		for _, at := range key {
			if slot := l.slots[at]; slot >= 0 { // a file that lacks it has no rows
				r.keySlots = append(r.keySlots, slot)
			}
		}
		slices.Sort(r.keySlots)
		for _, slot := range r.keySlots {
			r.names = append(append(r.names, l.columns[slot].Name...), 0)
		}
		return r
	}
}

func (r *ranker) rank(b *Batch) {
	r.keys = r.keys[:0]
	for row := range b.Len {
		r.scratch = append(r.scratch[:0], r.names...)
		for _, slot := range r.keySlots {
			r.scratch = appendKeyPart(r.scratch, b.Vectors[slot], row)
		}
		r.keys = append(r.keys, xxh3.Hash128(r.scratch))
	}
	b.Keys = r.keys
	if r.sequenceSlot >= 0 {
		b.Sequences = fill(&r.sequences, b.Len, func(dst []byte, row int) []byte { return appendSequence(dst, b.Vectors[r.sequenceSlot], row) })
	}
	if r.deleteSlot >= 0 && b.Vectors[r.deleteSlot] != nil {
		b.Deleted = &r.deleted
		b.Deleted.Reset(column.Type{Kind: column.Boolean}, b.Len)
		matches := matcher(b.Vectors[r.deleteSlot], r.deleteValue)
		for row := range b.Len {
			if matches(row) {
				b.Deleted.Ints[row] = 1
			}
		}
	}
}

func fill(v *column.Vector, n int, appendValue func(dst []byte, row int) []byte) *column.Vector {
	v.Reset(column.Type{Kind: column.Text}, n)
	for row := range n {
		v.Bytes = appendValue(v.Bytes, row)
		v.Offsets[row+1] = uint32(len(v.Bytes))
	}
	return v
}

// appendKeyPart spells a value so that widening its column would not change it.
func appendKeyPart(key []byte, v *column.Vector, row int) []byte {
	start := len(key)
	if key = AppendShort(key, v, row); v.Type.Kind == column.Timestamp {
		key = bytes.TrimSuffix(key, []byte(" 00:00:00"))
	}
	return binary.BigEndian.AppendUint32(key, uint32(len(key)-start))
}

// matcher returns the test of whether a row has a value as the user typed it. As
// in the file, spaces around it and letter case make no difference.
func matcher(v *column.Vector, value string) func(row int) bool {
	switch number, err := strconv.ParseFloat(value, 64); {
	case v.Type.Kind == column.Boolean:
		for spellings, truth := range map[string]string{" t y yes 1 ": "true", " f n no 0 ": "false"} {
			if strings.Contains(spellings, " "+strings.ToLower(value)+" ") {
				value = truth
			}
		}
	case v.Type.Kind.IsExact() && err == nil && math.Abs(number) < 1<<53:
		value = strconv.FormatFloat(number, 'f', -1, 64)
	}
	want := []byte(value)
	var text []byte
	return func(row int) bool {
		text = AppendShort(text[:0], v, row)
		return !v.Nulls[row] && bytes.EqualFold(bytes.TrimSpace(text), want)
	}
}

// appendSequence spells a value so that it sorts by its bytes, and so that widening
// its column would not change it. Text that is all digits sorts as a number.
func appendSequence(dst []byte, v *column.Vector, row int) []byte {
	var buffer [64]byte
	switch kind := v.Type.Kind; {
	case kind == column.Date:
		return appendNumber(dst, strconv.AppendInt(buffer[:0], v.Ints[row]*(24*time.Hour).Microseconds(), 10))
	case kind == column.Decimal:
		return appendNumber(dst, AppendShort(buffer[:0], v, row))
	case kind == column.Float:
		bits := math.Float64bits(v.Floats[row])
		if bits ^= 1 << 63; bits < 1<<63 { // it is negative
			bits ^= math.MaxInt64
		}
		return hex.AppendEncode(dst, binary.BigEndian.AppendUint64(buffer[:0], bits))
	case len(v.Ints) > 0:
		return appendNumber(dst, strconv.AppendInt(buffer[:0], v.Ints[row], 10))
	}
	text := bytes.TrimSpace(v.Text(row))
	if len(text) < 100 && len(bytes.Trim(text, "0123456789")) == 0 {
		return appendNumber(dst, text)
	}
	// The prefix puts it after the numbers, and hex keeps any bytes within any database's text.
	return hex.AppendEncode(append(dst, 't'), text[:min(len(text), MaxSequence/2)])
}

// appendNumber spells a sign, the count of whole digits, and then the digits. Those
// of a negative number are complemented, and end in a mark that sorts after any.
func appendNumber(dst, number []byte) []byte {
	digits, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(digits, "0"), []byte("."))
	start := len(dst)
	dst = append(append(append(dst, 'p', '0'+byte(len(whole)/10), '0'+byte(len(whole)%10)), whole...), fraction...)
	if !negative {
		return dst
	}
	dst[start] = 'n'
	for i := start + 1; i < len(dst); i++ {
		dst[i] = '9' - dst[i] + '0'
	}
	return append(dst, '~')
}
