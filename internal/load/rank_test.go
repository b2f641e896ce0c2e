package load

import (
	"bytes"
	"cmp"
	"math"
	"testing"

	"pgregory.net/rapid"

	"example.com/sluice/internal/column"
)

// A sequence sorts as its number does, whatever the column's type was at the time.
func TestSequencesSortAsTheirValues(t *testing.T) {
	spell := func(t *rapid.T, hundredths int64) []byte {
		v := new(column.Vector)
		if hundredths%100 == 0 && rapid.Bool().Draw(t, "whole") {
			v.Reset(column.Type{Kind: column.Integer}, 1)
			v.Ints[0] = hundredths / 100
		} else {
			v.Reset(column.Type{Kind: column.Decimal, Precision: 38, Scale: 2}, 1)
			v.Decimals[0] = column.Int128{Hi: hundredths >> 63, Lo: uint64(hundredths)}
		}
		return appendSequence(nil, v, 0)
	}
	float := func(f float64) []byte {
		return appendSequence(nil, &column.Vector{Type: column.Type{Kind: column.Float}, Nulls: []bool{false}, Floats: []float64{f}}, 0)
	}
	number := rapid.OneOf(rapid.Int64Range(-1200, 1200), rapid.Int64Range(math.MinInt64+1, math.MaxInt64))
	rapid.Check(t, func(t *rapid.T) {
		a, b := number.Draw(t, "a"), number.Draw(t, "b")
		if x, y := spell(t, a), spell(t, b); bytes.Compare(x, y) != cmp.Compare(a, b) {
			t.Fatalf("%d is %s and %d is %s", a, x, b, y)
		}
		if x, y := float64(a)/8, float64(b)/8; bytes.Compare(float(x), float(y)) != cmp.Compare(x, y) {
			t.Fatalf("%v and %v are out of order", x, y)
		}
	})
}
