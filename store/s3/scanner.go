package s3

import (
	"bytes"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/sluice/store"
)

// A scanner reads the plain XML that servers write for a listing, many times
// faster than encoding/xml. It declines anything else, such as comments, CDATA,
// name space prefixes or a reply that is cut short.
type scanner struct {
	rest     []byte
	declined bool
	// strings holds the text of a whole page in one allocation.
	strings strings.Builder
	// Neighbouring files often have the same time.
	lastTimeText []byte
	lastTime     time.Time
}

// maxDepth is more than the nesting of any element that a listing has.
const maxDepth = 8

func scanListing(body []byte) (l listing, ok bool) {
	s := scanner{rest: body}
	if !s.root() {
		return l, false
	}
	// Markup takes up at least this much of a usual entry.
	const minEntry, minMarkup = 200, 150
	entries := min(len(body)/minEntry, pageSize)
	s.strings.Grow(len(body) - entries*minMarkup)

	for s.inside("</ListBucketResult>") {
		switch {
		case s.take("<Contents>"):
			if l.objects == nil {
				l.objects = make([]store.Object, 0, entries+1)
			}
			l.objects = append(l.objects, s.object())
		case s.take("<CommonPrefixes>"):
			l.folders = append(l.folders, s.folder())
		case s.take("<NextContinuationToken>"):
			l.token = s.text("</NextContinuationToken>")
		case s.take("<EncodingType>"):
			l.encoding = s.text("</EncodingType>")
		case s.take("<IsTruncated>true</IsTruncated>"):
			l.truncated = true
		case s.take("<IsTruncated>false</IsTruncated>"):
			l.truncated = false
		default:
			s.skipElement(0)
		}
	}
	return l, !s.declined
}

// root passes the declaration and the opening tag.
func (s *scanner) root() bool {
	if s.take("<?xml") {
		_, s.rest, _ = bytes.Cut(s.rest, []byte("?>"))
	}
	s.skipSpace()
	if s.take(`<ListBucketResult xmlns="`) {
		_, s.rest, _ = bytes.Cut(s.rest, []byte(`"`))
		return s.take(">")
	}
	return s.take("<ListBucketResult>")
}

func (s *scanner) object() (o store.Object) {
	for s.inside("</Contents>") {
		switch {
		case s.take("<Key>"):
			o.Key = s.text("</Key>")
		case s.take("<LastModified>"):
			o.ModTime = s.time("</LastModified>")
		case s.take("<ETag>"):
			o.ETag = s.etag()
		case s.take("<Size>"):
			size, err := strconv.ParseInt(string(s.raw("</Size>")), 10, 64)
			s.require(err == nil)
			o.Size = size
		case s.take("<StorageClass>STANDARD</StorageClass>"):
		default:
			s.skipElement(0)
		}
	}
	return o
}

func (s *scanner) folder() (prefix string) {
	s.skipSpace()
	s.require(s.take("<Prefix>"))
	prefix = s.text("</Prefix>")
	s.require(!s.inside("</CommonPrefixes>"))
	return prefix
}

// skipElement passes an element that is of no interest.
func (s *scanner) skipElement(depth int) {
	end := bytes.IndexByte(s.rest, '>')
	if !s.require(end > 1 && s.rest[0] == '<' && depth < maxDepth) {
		return
	}
	name, empty := bytes.CutSuffix(s.rest[1:end], []byte("/"))
	s.rest = s.rest[end+1:]
	if !s.require(ignorable(name)) || empty {
		return
	}
	for !s.declined {
		s.raw("")
		if s.take("</") {
			s.require(s.take(string(name)) && s.take(">"))
			return
		}
		s.skipElement(depth + 1)
	}
}

// ignorable rejects a tag with more than a name in it, and another spelling of
// an element that matters.
func ignorable(name []byte) bool {
	for _, c := range name {
		if letter := c | 0x20; (letter < 'a' || letter > 'z') && (c < '0' || c > '9') {
			return false
		}
	}
	switch string(name) {
	case "", "Contents", "CommonPrefixes", "IsTruncated", "NextContinuationToken", "EncodingType", "Key", "Size", "LastModified", "ETag":
		return false
	}
	return true
}

func (s *scanner) time(closing string) time.Time {
	if text := s.raw(closing); len(text) == 0 || !bytes.Equal(text, s.lastTimeText) {
		s.require(s.lastTime.UnmarshalText(text) == nil)
		s.lastTimeText = text
	}
	return s.lastTime
}

// etag has a short cut for the escaped quotes that nearly every ETag has.
func (s *scanner) etag() string {
	const quot = "&quot;"
	raw := s.raw("</ETag>")
	if inner, ok := bytes.CutPrefix(raw, []byte(quot)); ok {
		raw = bytes.TrimSuffix(inner, []byte(quot))
	}
	return unquote(s.keep(raw))
}

// text returns the unescaped text up to a closing tag.
func (s *scanner) text(closing string) string { return s.keep(s.raw(closing)) }

func (s *scanner) keep(raw []byte) string {
	start := s.strings.Len()
	s.require(bytes.IndexByte(raw, '\r') < 0) // XML would turn it into a line feed
	for {
		at := bytes.IndexByte(raw, '&')
		if at < 0 {
			s.strings.Write(raw)
			return s.strings.String()[start:]
		}
		s.strings.Write(raw[:at])
		entity, after, closed := bytes.Cut(raw[at+1:], []byte(";"))
		char, known := unescape(entity)
		s.require(closed && known)
		s.strings.WriteRune(char)
		raw = after
	}
}

func unescape(entity []byte) (char rune, known bool) {
	switch string(entity) {
	case "quot", "#34":
		return '"', true
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "apos":
		return '\'', true
	}
	digits, numeric := strings.CutPrefix(string(entity), "#")
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 21)
	return rune(n), numeric && err == nil && utf8.ValidRune(rune(n))
}

// raw returns the bytes up to the next tag, which must begin with closing.
func (s *scanner) raw(closing string) []byte {
	end := bytes.IndexByte(s.rest, '<')
	if !s.require(end >= 0) {
		return nil
	}
	raw := s.rest[:end]
	s.rest = s.rest[end:]
	s.require(s.take(closing))
	return raw
}

// inside reports whether an element has more children, or passes its closing tag.
func (s *scanner) inside(closing string) bool {
	s.skipSpace()
	return !s.declined && !s.take(closing)
}

func (s *scanner) skipSpace() {
	for len(s.rest) > 0 && s.rest[0] <= ' ' {
		s.rest = s.rest[1:]
	}
}

// take passes literal, if it comes next.
func (s *scanner) take(literal string) bool {
	if len(s.rest) < len(literal) || string(s.rest[:len(literal)]) != literal {
		return false
	}
	s.rest = s.rest[len(literal):]
	return true
}

// require declines the reply unless ok.
func (s *scanner) require(ok bool) bool {
	s.declined = s.declined || !ok
	return ok
}
