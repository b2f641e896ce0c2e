package column

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Key returns what is left of a column's name without its case and spacing, so
// that order_id, OrderID and "Order Id" are one column. Leading underscores
// count, which keeps _id apart from id and _file apart from file.
func Key(name string) string {
	name = strings.TrimSpace(norm.NFKC.String(name))
	words := strings.TrimLeft(name, "_-")
	return name[:len(name)-len(words)] + strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, words)
}
