package rest

import (
	"maps"
	"mime"
	"slices"
	"strings"
)

// FitMetadata respells another store's metadata for a service that takes it as
// HTTP headers. A character that allowed rejects in a name becomes _, and a value
// beyond ASCII is encoded as RFC 2047 says. What exceeds maxBytes is left out.
func FitMetadata(metadata map[string]string, allowed func(position int, c rune) bool, maxBytes int) map[string]string {
	if len(metadata) == 0 {
		return nil
	}
	fitted := map[string]string{}
	for _, original := range slices.Sorted(maps.Keys(metadata)) {
		var name strings.Builder
		for i, c := range strings.ToLower(original) {
			switch {
			case allowed(i, c):
				name.WriteRune(c)
			case allowed(1, c): // anywhere but first
				name.WriteString("_" + string(c))
			default:
				name.WriteByte('_')
			}
		}
		value := HeaderValue(metadata[original])
		if _, taken := fitted[name.String()]; !taken && name.Len() > 0 && name.Len()+len(value) <= maxBytes {
			fitted[name.String()] = value
			maxBytes -= name.Len() + len(value)
		}
	}
	return fitted
}

// HeaderValue returns text in a form that any server takes as a header.
func HeaderValue(text string) string { return mime.QEncoding.Encode("utf-8", strings.TrimSpace(text)) }
