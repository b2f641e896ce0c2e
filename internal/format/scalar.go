package format

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// A scalarKind is a type that Parquet and Avro both have.
type scalarKind int

const (
	nullScalar scalarKind = iota
	booleanScalar
	integerScalar
	unsignedScalar // of 64 bits
	floatScalar
	decimalScalar
	dateScalar
	timeScalar
	timestampScalar
	textScalar
	jsonScalar
	bytesScalar
	uuidScalar
)

// A scalarType says what a [scalar] means.
type scalarType struct {
	kind scalarKind
	// bits is 32 for a short float.
	bits             int
	precision, scale int
	// digits is 3, 6 or 9: the places of a second that a time or a timestamp counts in.
	digits int
	zoned  bool
}

// A scalar is one value that is not null.
type scalar struct {
	// n is any number but a float, unless bytes has a decimal's, in two's complement.
	n     int64
	f     float64
	bytes []byte
	// nanos go on from n, where that counts microseconds.
	nanos int64
}

// maxDecimalDigits bounds the work of spelling a decimal. Databases stop at 76 or 1,000.
const maxDecimalDigits = 1000

const (
	errNotUTF8     refusal = "its text is not valid UTF-8; write the file again"
	errLongDecimal refusal = "a decimal has more than 1,000 digits, which is the limit"
)

// declared returns the type of column that holds every value.
func (t scalarType) declared() column.Type {
	kind := column.Text
	switch t.kind {
	case nullScalar:
		kind = column.Unknown
	case booleanScalar:
		kind = column.Boolean
	case integerScalar:
		kind = column.Integer
	case unsignedScalar:
		return column.Type{Kind: column.Decimal, Precision: 20}
	case floatScalar:
		return column.Type{Kind: column.Float, Bits: t.bits}
	case decimalScalar:
		if t.precision <= column.MaxPrecision {
			return column.Type{Kind: column.Decimal, Precision: t.precision, Scale: t.scale}
		}
	case dateScalar:
		kind = column.Date
	case timestampScalar:
		if kind = column.Timestamp; t.zoned {
			kind = column.TimestampTZ
		}
	case jsonScalar:
		kind = column.JSON
	case bytesScalar:
		kind = column.Binary
	}
	return column.Type{Kind: kind}
}

// micros returns a timestamp as a vector holds it, and whether that is exact.
func (t scalarType) micros(v scalar) (int64, bool) {
	switch t.digits {
	case 3:
		return v.n * 1000, math.MinInt64/1000 <= v.n && v.n <= math.MaxInt64/1000
	case 9:
		return v.n / 1000, v.n%1000 == 0
	}
	return v.n, v.nanos == 0
}

func (t scalarType) time(v scalar) time.Time {
	switch t.digits {
	case 3:
		return time.UnixMilli(v.n).UTC()
	case 9:
		return time.Unix(0, v.n).UTC()
	}
	return time.UnixMicro(v.n).Add(time.Duration(v.nanos)).UTC()
}

// int128 returns a decimal as a vector holds it, and whether it has no more
// digits than a database makes room for.
func (t scalarType) int128(v scalar) (n column.Int128, ok bool) {
	if n = (column.Int128{Lo: uint64(v.n), Hi: v.n >> 63}); len(v.bytes) > 0 {
		var whole [16]byte
		sign := byte(int8(v.bytes[0]) >> 7)
		for len(v.bytes) > len(whole) && v.bytes[0] == sign && v.bytes[1]>>7 == sign>>7 {
			v.bytes = v.bytes[1:]
		}
		if len(v.bytes) > len(whole) {
			return n, false
		}
		for i := range len(whole) - len(v.bytes) {
			whole[i] = sign
		}
		copy(whole[len(whole)-len(v.bytes):], v.bytes)
		n = column.Int128{Hi: int64(binary.BigEndian.Uint64(whole[:])), Lo: binary.BigEndian.Uint64(whole[8:])}
	}
	size, limit := n, column.Int128{Lo: 1e18}
	if n.Hi < 0 {
		size = n.Neg()
	}
	if t.precision > 18 {
		limit = column.Int128{Hi: 0x4b3b4ca85a86c47a, Lo: 0x098a224000000000} // 1e38
	}
	return n, uint64(size.Hi) < uint64(limit.Hi) || size.Hi == limit.Hi && size.Lo < limit.Lo
}

// appendText spells a value. It leaves text and bytes as they are.
func (t scalarType) appendText(dst []byte, v scalar) ([]byte, error) {
	switch t.kind {
	case booleanScalar:
		return strconv.AppendBool(dst, v.n != 0), nil
	case integerScalar:
		return strconv.AppendInt(dst, v.n, 10), nil
	case unsignedScalar:
		return strconv.AppendUint(dst, uint64(v.n), 10), nil
	case floatScalar:
		return strconv.AppendFloat(dst, v.f, 'g', -1, cmp.Or(t.bits, 64)), nil
	case decimalScalar:
		return t.appendDecimal(dst, v)
	case dateScalar:
		return time.Unix(v.n*24*60*60, 0).UTC().AppendFormat(dst, time.DateOnly), nil
	case timeScalar:
		return t.time(v).AppendFormat(dst, "15:04:05.000000000"[:len("15:04:05.")+t.digits]), nil
	case timestampScalar:
		if dst = t.time(v).AppendFormat(dst, "2006-01-02 15:04:05.999999999"); t.zoned {
			dst = append(dst, "+00:00"...)
		}
		return dst, nil
	case uuidScalar:
		for _, part := range [...][]byte{v.bytes[:4], v.bytes[4:6], v.bytes[6:8], v.bytes[8:10]} {
			dst = append(hex.AppendEncode(dst, part), '-')
		}
		return hex.AppendEncode(dst, v.bytes[10:]), nil
	}
	return append(dst, v.bytes...), nil
}

func (t scalarType) appendDecimal(dst []byte, v scalar) ([]byte, error) {
	if n, ok := t.int128(v); ok && t.precision <= column.MaxPrecision {
		return n.AppendText(dst, t.scale), nil
	}
	if len(v.bytes) > maxDecimalDigits/2 || t.scale > maxDecimalDigits {
		return dst, errLongDecimal
	}
	n := big.NewInt(v.n)
	if len(v.bytes) > 0 {
		if n.SetBytes(v.bytes); v.bytes[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v.bytes))))
		}
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.scale)), nil)
	return append(dst, new(big.Rat).SetFrac(n, unit).FloatString(t.scale)...), nil
}

// appendJSON spells a value inside a list, a map or a record. A decimal keeps every digit.
func (t scalarType) appendJSON(dst []byte, v scalar) ([]byte, error) {
	switch t.kind {
	case nullScalar:
		return append(dst, "null"...), nil
	case textScalar, jsonScalar:
		return appendQuoted(dst, v.bytes)
	case bytesScalar:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.bytes), '"'), nil
	case booleanScalar, integerScalar, unsignedScalar, floatScalar, decimalScalar:
		if !math.IsNaN(v.f) && !math.IsInf(v.f, 0) && t.precision <= column.MaxPrecision {
			return t.appendText(dst, v)
		}
	}
	dst, err := t.appendText(append(dst, '"'), v)
	return append(dst, '"'), err
}

func appendQuoted(dst, text []byte) ([]byte, error) {
	for _, c := range text {
		if c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			if !utf8.Valid(text) {
				return dst, errNotUTF8
			}
			quoted, err := json.Marshal(string(text))
			return append(dst, quoted...), err
		}
	}
	return append(append(append(dst, '"'), text...), '"'), nil
}

// closeJSON puts a closing bracket in place of the last comma.
func closeJSON(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
