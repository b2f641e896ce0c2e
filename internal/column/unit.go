package column

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// cutUnit splits an amount such as -$1,234.50, (US$ 5), 12,5 € or 12.5% into its
// number and its currency or percent sign. Any other text has no unit.
func cutUnit(text []byte) (number, unit []byte) {
	start := bytes.IndexFunc(text, func(r rune) bool { return r == '%' || r == '$' || r >= utf8.RuneSelf && unicode.Is(unicode.Sc, r) })
	if start < 0 {
		return text, nil
	}
	sign, size := utf8.DecodeRune(text[start:])
	end := start + size
	// Letters before a currency sign name its country.
	for letters := 0; sign != '%' && letters < 2 && start > 0 && text[start-1]-'A' <= 'Z'-'A'; letters++ {
		start--
	}
	before, after := bytes.TrimSpace(text[:start]), bytes.TrimSpace(text[end:])
	const digits = "0123456789"
	if bytes.ContainsAny(before, digits+".,") && bytes.ContainsAny(after, digits) {
		return text, nil
	}
	number = slices.Concat(before, after)
	if markTrait(number, "") == isWord {
		return text, nil
	}
	return number, text[start:end]
}

// leastUnit returns the lesser of two units, either of which may be missing.
func leastUnit(a, b string) string {
	if a == "" || b != "" && b < a {
		return b
	}
	return a
}

// Amount returns the value of a number, which may have a unit. Without a mark, either will do.
func Amount(text []byte, mark Mark) (float64, bool) {
	text, _ = cutUnit(text)
	n, ok := parseNumber(text, mark)
	if !ok && mark == "" {
		n, ok = parseNumber(text, Comma)
	}
	if !ok {
		return 0, false
	}
	return n.float(64)
}
