package column

import (
	"math/bits"
	"slices"
)

// An Int128 is a signed integer in two's complement, laid out as Arrow and
// DuckDB keep theirs.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Neg returns -n.
func (n Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, n.Lo, 0)
	return Int128{lo, -n.Hi - int64(borrow)}
}

// shift returns n*10 + digit, for an n that is not negative.
func (n Int128) shift(digit byte) Int128 {
	hi, lo := bits.Mul64(n.Lo, 10)
	lo, carry := bits.Add64(lo, uint64(digit), 0)
	return Int128{lo, n.Hi*10 + int64(hi+carry)}
}

// DivMod divides n, which must not be negative, by d.
func (n Int128) DivMod(d uint64) (quotient Int128, remainder uint64) {
	lo, remainder := bits.Div64(uint64(n.Hi)%d, n.Lo, d)
	return Int128{lo, int64(uint64(n.Hi) / d)}, remainder
}

// int64 returns n, and whether it is within 64 bits.
func (n Int128) int64() (int64, bool) { return int64(n.Lo), int64(n.Lo)>>63 == n.Hi }

// AppendText appends n as a decimal with scale digits after the point.
func (n Int128) AppendText(dst []byte, scale int) []byte {
	if n.Hi < 0 {
		dst, n = append(dst, '-'), n.Neg()
	}
	start := len(dst)
	for place := 0; place <= scale || n != (Int128{}); place++ {
		if place == scale && scale > 0 {
			dst = append(dst, '.')
		}
		var digit uint64
		if n.Hi == 0 {
			n.Lo, digit = n.Lo/10, n.Lo%10
		} else {
			n, digit = n.DivMod(10)
		}
		dst = append(dst, '0'+byte(digit))
	}
	slices.Reverse(dst[start:])
	return dst
}
