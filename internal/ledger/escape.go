package ledger

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// EscapeMark begins each byte that [Escape] spells out.
const EscapeMark = string(utf8.RuneError)

// Escape spells any bytes as text that every database stores. A zero byte, a
// byte that is not UTF-8 and each byte of U+FFFD become U+FFFD and two hex digits.
func Escape(raw string) string {
	if utf8.ValidString(raw) && strings.IndexByte(raw, 0) < 0 && !strings.Contains(raw, EscapeMark) {
		return raw
	}
	var text []byte
	for len(raw) > 0 {
		r, size := utf8.DecodeRuneInString(raw)
		if r == 0 || r == utf8.RuneError {
			text, size = hex.AppendEncode(append(text, EscapeMark...), []byte{raw[0]}), 1
		} else {
			text = append(text, raw[:size]...)
		}
		raw = raw[size:]
	}
	return string(text)
}

// Unescape undoes Escape.
func Unescape(text string) string {
	var raw []byte
	for {
		before, after, found := strings.Cut(text, EscapeMark)
		if !found || len(after) < 2 {
			return string(raw) + text
		}
		raw, _ = hex.AppendDecode(append(raw, before...), []byte(after[:2]))
		text = after[2:]
	}
}
