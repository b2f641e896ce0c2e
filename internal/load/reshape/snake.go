package reshape

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// snakeCase returns a name's words in lower case, joined by underscores. It keeps
// leading underscores, and leaves alone a name that has no letter or digit.
func snakeCase(name string) string {
	plain := strings.TrimSpace(norm.NFKC.String(name))
	rest := strings.TrimLeft(plain, "_")
	runes := []rune(rest)
	var words strings.Builder
	apart := false
	for i, r := range runes {
		switch {
		case r == '\'' || r == '’' || unicode.Is(unicode.Cf, r): // these lie within a word
		case !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
			apart = true
		default:
			if words.Len() > 0 && (apart || startsWord(runes, i)) {
				words.WriteByte('_')
			}
			words.WriteRune(unicode.ToLower(r))
			apart = false
		}
	}
	if words.Len() == 0 {
		return name
	}
	return plain[:len(plain)-len(rest)] + words.String()
}

// startsWord reports whether runes[i] is a capital that starts a word, as the I of
// orderId and the S of HTTPStatus do, and neither the D of userIDs nor the B of B2B.
func startsWord(runes []rune, i int) bool {
	isLower := func(at int) bool { return at < len(runes) && unicode.IsLower(runes[at]) }
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	isPlural := isLower(i+1) && runes[i+1] == 's' && !isLower(i+2)
	return isLower(i-1) || isLower(i+1) && !isPlural && (unicode.IsUpper(runes[i-1]) || unicode.IsDigit(runes[i-1]))
}
