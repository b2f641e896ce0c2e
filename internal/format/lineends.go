package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// countLines counts line ends of all three kinds.
func countLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	if returns := bytes.Count(data, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(data, []byte("\r\n"))
	}
	return int64(n)
}

// endOfLine finds the end of the line that goes on at data[from], and the start
// of the next. It returns false if data has no such whole line.
func endOfLine(data []byte, from int, final bool) (end, next int, ok bool) {
	end = indexEither(data, from, '\n', '\r', '\r')
	next, ok = pastLineEnd(data, end, final)
	return end, next, ok && from < len(data)
}

// pastLineEnd steps over the line end at data[at], which may be the end of data.
func pastLineEnd(data []byte, at int, final bool) (next int, ok bool) {
	switch {
	case at == len(data):
		return at, final
	case data[at] == '\n':
		return at + 1, true
	case at+1 == len(data):
		return at + 1, final // a line feed may follow
	case data[at+1] == '\n':
		return at + 2, true
	}
	return at + 1, true
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// indexEither returns the index of the first a, b or c from data[from] on, or
// len(data). Fields are short, so testing a word at a time beats a call to
// bytes.IndexByte for each.
func indexEither(data []byte, from int, a, b, c byte) int {
	as, bs, cs := uint64(a)*lowBits, uint64(b)*lowBits, uint64(c)*lowBits
	for ; from+8 <= len(data); from += 8 {
		word := binary.LittleEndian.Uint64(data[from:])
		if found := zeroBytes(word^as) | zeroBytes(word^bs) | zeroBytes(word^cs); found != 0 {
			return from + bits.TrailingZeros64(found)/8
		}
	}
	for from < len(data) && data[from] != a && data[from] != b && data[from] != c {
		from++
	}
	return from
}

// zeroBytes sets the high bit of the lowest zero byte, and of none below it.
func zeroBytes(word uint64) uint64 { return (word - lowBits) &^ word & highBits }
