package invalid

import "strings"

// Nearest returns the name of which typed is the likeliest misspelling, if any.
// Case, hyphens and underscores do not count, and nor does a further word at the end.
func Nearest(typed string, names []string) (string, bool) {
	const maxSlips = 2
	joiner := strings.NewReplacer("-", "", "_", "")
	fold := func(name string) string { return joiner.Replace(strings.ToLower(name)) }
	typed = fold(typed)
	for slips := range maxSlips + 1 {
		for _, name := range names {
			if withinEdits(typed, fold(name), min(slips, len(name)/3)) {
				return name, true
			}
		}
	}
	for _, name := range names {
		if strings.HasPrefix(typed, fold(name)) {
			return name, true
		}
	}
	return "", false
}

// withinEdits reports whether adding, dropping or changing n letters can turn a into b.
func withinEdits(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= n
	}
	return n > 0 && (withinEdits(a[1:], b, n-1) || withinEdits(a, b[1:], n-1) || withinEdits(a[1:], b[1:], n-1))
}
