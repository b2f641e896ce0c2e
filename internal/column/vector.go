package column

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
	"time"
)

// A Vector holds values of one type. Only the slice for that type is in use, and
// it has a zero for each null. The zero Vector is ready to be converted into.
type Vector struct {
	Type     Type
	Nulls    []bool
	HasNulls bool
	// Ints holds a Boolean as 0 or 1, an Integer, a Date as days since 1970, and
	// a Timestamp or TimestampTZ as microseconds since 1970.
	Ints []int64
	// Decimals holds each Decimal times ten to the power of its scale.
	Decimals []Int128
	Floats   []float64
	// Bytes[Offsets[i]:Offsets[i+1]] is a Text, JSON or Binary.
	Offsets []uint32
	Bytes   []byte
}

// Reset makes v hold n zero values of type t, keeping its memory.
func (v *Vector) Reset(t Type, n int) {
	*v = Vector{Type: t, Nulls: zeroed(v.Nulls, n), Ints: v.Ints[:0], Decimals: v.Decimals[:0],
		Floats: v.Floats[:0], Offsets: v.Offsets[:0], Bytes: v.Bytes[:0]}
	switch t.Kind {
	case Decimal:
		v.Decimals = zeroed(v.Decimals, n)
	case Float:
		v.Floats = zeroed(v.Floats, n)
	case Unknown, Text, JSON, Binary:
		v.Offsets = zeroed(v.Offsets, n+1)
	default:
		v.Ints = zeroed(v.Ints, n)
	}
}

func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// Len returns the number of values.
func (v *Vector) Len() int { return len(v.Nulls) }

// SetNull makes a value null.
func (v *Vector) SetNull(i int) {
	v.Nulls[i], v.HasNulls = true, true
	switch {
	case len(v.Ints) > 0:
		v.Ints[i] = 0
	case len(v.Decimals) > 0:
		v.Decimals[i] = Int128{}
	case len(v.Floats) > 0:
		v.Floats[i] = 0
	}
}

// Text returns the bytes of a Text, JSON or Binary value.
func (v *Vector) Text(i int) []byte { return v.Bytes[v.Offsets[i]:v.Offsets[i+1]] }

// AppendText appends a value in a spelling that SQL databases read.
func (v *Vector) AppendText(dst []byte, i int) []byte {
	switch v.Type.Kind {
	case Boolean:
		return strconv.AppendBool(dst, v.Ints[i] != 0)
	case Integer:
		return strconv.AppendInt(dst, v.Ints[i], 10)
	case Decimal:
		return v.Decimals[i].AppendText(dst, v.Type.Scale)
	case Float:
		return strconv.AppendFloat(dst, v.Floats[i], 'g', -1, v.Type.bits())
	case Date:
		return appendDate(dst, time.Unix(v.Ints[i]*secondsPerDay, 0).UTC())
	case Timestamp:
		return appendTimestamp(dst, v.Ints[i])
	case TimestampTZ:
		return append(appendTimestamp(dst, v.Ints[i]), "+00:00"...)
	case Binary:
		return hex.AppendEncode(append(dst, `\x`...), v.Text(i))
	}
	return append(dst, v.Text(i)...)
}

// appendDate takes a fraction of the time of [time.Time.AppendFormat], which reads its layout at each call.
func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	dst = appendPair(appendPair(dst, year/100), year%100)
	return appendPair(append(appendPair(append(dst, '-'), int(month)), '-'), day)
}

// appendTimestamp leaves out the zeros that end a fraction of a second.
func appendTimestamp(dst []byte, micros int64) []byte {
	t := time.UnixMicro(micros).UTC()
	hour, minute, second := t.Clock()
	dst = appendPair(append(appendDate(dst, t), ' '), hour)
	dst = appendPair(append(appendPair(append(dst, ':'), minute), ':'), second)
	if fraction := t.Nanosecond() / 1000; fraction > 0 {
		dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/10000), fraction/100%100), fraction%100)
		dst = bytes.TrimRight(dst, "0")
	}
	return dst
}

func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// Drop removes the values at rows, which must be ascending and distinct.
func (v *Vector) Drop(rows []int) {
	if len(rows) == 0 {
		return
	}
	if len(v.Offsets) > 0 {
		offsets, kept, rest := v.Offsets[:1], v.Bytes[:0], rows
		start := uint32(0)
		for i, end := range v.Offsets[1:] {
			if len(rest) > 0 && rest[0] == i {
				rest = rest[1:]
			} else {
				kept = append(kept, v.Bytes[start:end]...)
				offsets = append(offsets, uint32(len(kept)))
			}
			start = end
		}
		v.Offsets, v.Bytes = offsets, kept
	}
	v.Nulls, v.Ints = without(v.Nulls, rows), without(v.Ints, rows)
	v.Decimals, v.Floats = without(v.Decimals, rows), without(v.Floats, rows)
}

func without[T any](s []T, rows []int) []T {
	kept := s[:0]
	for i, value := range s {
		if len(rows) > 0 && rows[0] == i {
			rows = rows[1:]
		} else {
			kept = append(kept, value)
		}
	}
	return kept
}

// copyFrom makes v a copy of from, which it calls type t.
func (v *Vector) copyFrom(from *Vector, t Type) {
	*v = Vector{
		Type: t, Nulls: append(v.Nulls[:0], from.Nulls...), HasNulls: from.HasNulls,
		Ints: append(v.Ints[:0], from.Ints...), Decimals: append(v.Decimals[:0], from.Decimals...),
		Floats:  append(v.Floats[:0], from.Floats...),
		Offsets: append(v.Offsets[:0], from.Offsets...), Bytes: append(v.Bytes[:0], from.Bytes...),
	}
}
