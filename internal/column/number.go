package column

import (
	"bytes"
	"strconv"
	"unicode/utf8"
)

// digits counts the digits of numbers before and after the decimal mark.
type digits struct {
	Whole int `json:"whole,omitempty"`
	Scale int `json:"scale,omitempty"`
}

func (d digits) atLeast(other digits) digits {
	return digits{max(d.Whole, other.Whole), max(d.Scale, other.Scale)}
}

// A number is exactly coefficient / 10^scale.
type number struct {
	coefficient Int128 // not negative
	length      int    // digits of the coefficient; past MaxPrecision it is not kept
	scale       int
	negative    bool
	exponent    bool // written like 1.5e3
	// decorated says that the spelling has more than the value: a leading zero
	// or plus, or an accountant's sign. It may well be a code, not a number.
	decorated bool
	marked    bool // has a point or a comma, so its value depends on the notation
}

func (n number) size() digits {
	if n.length == 0 {
		return digits{Scale: max(n.scale, 0)}
	}
	return digits{max(n.length-n.scale, 0), max(n.scale, 0)}
}

// digitsInGroup is how many follow a thousands separator.
const digitsInGroup = 3

// maxExponent is a little beyond what a float can hold.
const maxExponent = 400

func isDigit(c byte) bool { return c-'0' <= 9 }

// parseNumber reads a number in any usual spelling that has this decimal mark.
func parseNumber(s []byte, mark Mark) (n number, ok bool) {
	point, group := byte('.'), ','
	if mark == Comma {
		point, group = ',', '.'
	}
	s = n.cutSign(s)
	if len(s) == 0 || !isDigit(s[0]) && s[0] != point {
		return n, false
	}
	rest, whole := n.cutDigits(s)
	n.decorated = n.decorated || whole > 1 && s[0] == '0'

	if separator, _ := utf8.DecodeRune(rest); whole <= digitsInGroup && s[0] != '0' && whole > 0 && groupsDigits(separator, group) {
		groups := 1
		for r, width := utf8.DecodeRune(rest); r == separator; r, width = utf8.DecodeRune(rest) {
			var count int
			if rest, count = n.cutDigits(rest[width:]); count != digitsInGroup {
				return n, false
			}
			groups++
		}
		n.marked = separator == group
		// These may be a telephone number and a network address.
		n.decorated = n.decorated || len(rest) == 0 && (separator == ' ' || separator == '.' && groups == 4)
	}
	if len(rest) > 0 && rest[0] == point {
		if rest, n.scale = n.cutDigits(rest[1:]); n.scale == 0 {
			return n, false
		}
		n.marked = true
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' && len(rest) <= len("e+0000") {
		power, err := strconv.Atoi(string(rest[1:]))
		n.decorated = n.decorated || !n.marked && isDigit(rest[1]) // 12E3 may be a code
		n.exponent, n.scale = true, n.scale-power
		return n, err == nil && -maxExponent <= power && power <= maxExponent
	}
	return n, len(rest) == 0
}

func groupsDigits(r, group rune) bool {
	return r == group || r == ' ' || r == '\u00a0' || r == '\u202f' || r == '\'' || r == '\u2019'
}

func (n *number) cutSign(s []byte) []byte {
	last := len(s) - 1
	switch {
	case last < 1:
	case s[0] == '-':
		n.negative = true
		return s[1:]
	case s[0] == '+':
		n.decorated = true
		return s[1:]
	case s[0] == '(' && s[last] == ')':
		n.negative, n.decorated = true, true
		return s[1:last]
	case s[last] == '-' || s[last] == '+':
		n.negative, n.decorated = s[last] == '-', true
		return s[:last]
	case s[0] >= utf8.RuneSelf:
		s, n.negative = bytes.CutPrefix(s, []byte("\u2212"))
	}
	return s
}

// cutDigits adds the digits at the start of s to the coefficient.
func (n *number) cutDigits(s []byte) (rest []byte, count int) {
	for ; count < len(s) && isDigit(s[count]); count++ {
		if n.length > 0 || s[count] != '0' {
			n.length++
		}
		if n.length <= MaxPrecision {
			n.coefficient = n.coefficient.shift(s[count] - '0')
		}
	}
	return s[count:], count
}

// scaled returns n times 10^scale, if that is whole and has at most precision digits.
func (n number) scaled(precision, scale int) (Int128, bool) {
	if n.length == 0 {
		return Int128{}, true
	}
	if n.length > MaxPrecision || n.length-n.scale+scale > precision {
		return Int128{}, false
	}
	value := n.coefficient
	for range scale - n.scale {
		value = value.shift(0)
	}
	for range n.scale - scale {
		var lost uint64
		if value, lost = value.DivMod(10); lost != 0 {
			return Int128{}, false
		}
	}
	if n.negative {
		value = value.Neg()
	}
	return value, true
}

// float returns the float that is nearest to n, and false if n is out of range.
func (n number) float(bits int) (float64, bool) {
	var buffer [64]byte
	text := n.coefficient.AppendText(buffer[:0], 0)
	text = strconv.AppendInt(append(text, 'e'), int64(max(n.length-MaxPrecision, 0)-n.scale), 10)
	f, err := strconv.ParseFloat(string(text), bits)
	if n.negative {
		f = -f
	}
	return f, err == nil && (f != 0 || n.length == 0)
}

// survivesFloat reports whether a float gives n back, to every digit written.
func (n number) survivesFloat() bool {
	const alwaysKept = 15 // digits
	// Programs print a float beyond these sizes with an exponent.
	if size := n.size(); !n.exponent && (size.Whole > 16 || size.Scale > 22) {
		return false
	}
	if n.length <= alwaysKept && !n.exponent || n.length == 0 {
		return true
	}
	f, ok := n.float(64)
	if !ok || n.length > MaxPrecision {
		return false
	}
	var buffer [64]byte
	back, _ := parseNumber(strconv.AppendFloat(buffer[:0], f, 'e', n.length-1, 64), Point)
	return back.coefficient == n.coefficient
}

// parseShort is the fast path for the commonest numbers: a minus, at most 18
// digits with no leading zero, and a mark. It returns the digits as one integer
// and how many follow the mark.
func parseShort(s []byte, point byte) (value int64, scale int, ok bool) {
	negative := len(s) > 0 && s[0] == '-'
	if negative {
		s = s[1:]
	}
	if len(s) == 0 || len(s) > shortPrecision || s[0] == '0' && len(s) > 1 && s[1] != point {
		return 0, 0, false
	}
	for i, c := range s {
		switch {
		case isDigit(c):
			value = value*10 + int64(c-'0')
		case c == point && scale == 0 && i < len(s)-1:
			scale = len(s) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		value = -value
	}
	return value, scale, true
}

var powersOfTen = [shortPrecision + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
