package column

import (
	"bytes"
	"strings"
)

// Guess returns the kind that one value looks like, whatever its notation:
// Boolean, Decimal for any number, Date for any date or time, or Text.
func Guess(value []byte) Kind {
	text := trimSpace(value)
	_, boolean := parseBoolean(text)
	_, withPoint := parseNumber(text, Point)
	_, withComma := parseNumber(text, Comma)
	_, dated := parseMoment(text, "")
	switch {
	case len(text) == 0:
		return Unknown
	case boolean:
		return Boolean
	case withPoint || withComma:
		return Decimal
	case dated:
		return Date
	}
	return Text
}

func parseBoolean(text []byte) (value, ok bool) {
	switch len(text) {
	case len("true"):
		return true, string(text) == "true" || strings.EqualFold(string(text), "true")
	case len("false"):
		return false, string(text) == "false" || strings.EqualFold(string(text), "false")
	}
	return false, false
}

func trimSpace(text []byte) []byte {
	if n := len(text); n > 0 && text[0]-'!' < '~'-'!' && text[n-1]-'!' < '~'-'!' {
		return text
	}
	return bytes.TrimSpace(text)
}
