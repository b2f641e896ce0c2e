package discover

import (
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A span is the keys from one string up to, but not including, another. The
// bounds are any bytes, and an empty upper bound is none.
type span struct{ from, to string }

// under returns the span of the keys that begin with prefix.
func under(prefix string) span { return span{prefix, beyond(prefix)} }

func (s span) holds(key string) bool { return key >= s.from && (s.to == "" || key < s.to) }

func (s span) empty() bool { return !s.holds(s.from) }

// clip returns the keys that are in both spans.
func (s span) clip(other span) span {
	if s.to == "" || other.to != "" && other.to < s.to {
		s.to = other.to
	}
	s.from = max(s.from, other.from)
	return s
}

// justAfter returns the least string after key.
func justAfter(key string) string { return key + "\x00" }

// beyond returns the least string after all that begin with prefix, or "" if there is none.
func beyond(prefix string) string {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return prefix[:i] + string([]byte{prefix[i] + 1})
		}
	}
	return ""
}

// maxRequestKey keeps the strings of a request within the 1,024 bytes that S3 allows a key.
const maxRequestKey = 1020

// sendable returns as much of the beginning of s as a request can carry.
func sendable(s string) string {
	for i, c := range s {
		if c == 0 || i+utf8.RuneLen(c) > maxRequestKey || c == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			return s[:i]
		}
	}
	return s
}

// requestPrefix returns as much of a prefix as every server accepts.
func requestPrefix(prefix string) string {
	prefix = sendable(prefix)
	if folder := folderOf(prefix); prefix == folder+"." || prefix == folder+".." {
		return folder // MinIO takes these for whole names
	}
	return prefix
}

// hasOddFolder reports whether s passes through a folder that no file system can have.
func hasOddFolder(s string) bool {
	s = "/" + s
	return strings.Contains(s, "//") || strings.Contains(s, "/./") || strings.Contains(s, "/../")
}

// startKey returns a start key that lists s and as little before it as it can.
func startKey(s string) string {
	head := sendable(s)
	if head == s {
		_, size := utf8.DecodeLastRuneInString(s)
		head = s[:len(s)-size]
	}
	// Go on with the greatest character that stays below the rest, which need not be UTF-8.
	rest := s[len(head):]
	c := rune(sort.Search(utf8.MaxRune+1, func(i int) bool { return string(validRune(rune(i))) >= rest }) - 1)
	if c < ' ' || strings.HasPrefix(rest, string(validRune(c))) || len(head)+2*utf8.UTFMax > maxRequestKey {
		return head
	}
	return head + string(validRune(c)) + string(utf8.MaxRune)
}

// validRune returns c or, for half of a surrogate pair, the last character before it.
func validRune(c rune) rune {
	if utf16.IsSurrogate(c) {
		return 0xD7FF
	}
	return c
}

func isFolder(key string) bool { return strings.HasSuffix(key, "/") }

// folderOf returns s up to its last slash.
func folderOf(s string) string { return s[:strings.LastIndexByte(s, '/')+1] }

// childOf returns the file or folder directly in folder that key is, or lies in.
func childOf(folder, key string) string {
	if slash := strings.IndexByte(key[len(folder):], '/'); slash >= 0 {
		return key[:len(folder)+slash+1]
	}
	return key
}

// depthOf returns how many folders lie above the last name of s.
func depthOf(s string) int { return strings.Count(s, "/") }

// sharedLength returns how many bytes a and b begin with in common.
func sharedLength(a, b string) int {
	n := min(len(a), len(b))
	for i := range n {
		if a[i] != b[i] {
			return i
		}
	}
	return n
}
