package format

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/remedy"
)

// maxPattern is about the most bytes of a line that a suggested pattern quotes.
const maxPattern = 60

// linePattern matches a line that is like text in all but its padding.
func linePattern(text []byte) string {
	text, end := patternText(text)
	return "^" + quoteText(text) + end
}

// patternText returns the part of text that a pattern quotes, and the pattern's end.
func patternText(text []byte) (quoted []byte, end string) {
	text = bytes.TrimRight(firstLine(text), ",;|\t\x01 ")
	if len(text) <= maxPattern {
		return text, `\W*$`
	}
	n := maxPattern
	for !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n], ""
}

// remarkPattern is like linePattern, but takes any numbers in a phrase such as Page 1 of 2.
func remarkPattern(line []byte) string {
	text, end := patternText(line)
	if !bytes.ContainsFunc(text, unicode.IsLetter) || !bytes.Contains(text, []byte(" ")) {
		return linePattern(line)
	}
	var pattern strings.Builder
	for {
		n := bytes.IndexAny(text, "0123456789")
		if n < 0 {
			return "^" + pattern.String() + quoteText(text) + end
		}
		pattern.WriteString(quoteText(text[:n]) + `\d+`)
		text = bytes.TrimLeft(text[n:], "0123456789")
	}
}

// startPattern matches the start of text: as few of its words as no earlier row starts with.
func startPattern(text []byte, earlier []textRow) string {
	text = firstLine(text)
	inWord := false
	for i, r := range string(text) {
		ended := inWord && !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != ' ' && r != '_'
		if inWord = unicode.IsLetter(r) || unicode.IsDigit(r) || inWord && !ended; !ended {
			continue
		}
		start := text[:i+utf8.RuneLen(r)]
		if !slices.ContainsFunc(earlier, func(row textRow) bool { return bytes.HasPrefix(row.text, start) }) {
			return "^" + quoteText(start)
		}
	}
	return "^" + quoteText(text) + "$"
}

// wordPattern matches text up to the end of an ASCII word in it.
func wordPattern(text, word []byte) string {
	at := bytes.Index(firstLine(text), word)
	if at < 0 {
		return linePattern(text)
	}
	return "^" + quoteText(text[:at+len(word)]) + `\b`
}

func firstLine(text []byte) []byte { return text[:indexEither(text, 0, '\n', '\r', '\r')] }

// quoteText makes a pattern of text that a terminal can show.
func quoteText(text []byte) string { return escapeControls(regexp.QuoteMeta(string(text))) }

// escapeControls spells the characters that cannot be typed as both patterns and delimiters take them.
func escapeControls(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			escaped.WriteString(`\t`)
		case unicode.IsControl(r):
			fmt.Fprintf(&escaped, `\x%02x`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// exactPattern is like linePattern, but goes on for as long as it takes to differ from another line.
func exactPattern(text, other []byte) string {
	if pattern := linePattern(text); !regexp.MustCompile(pattern).Match(firstLine(other)) {
		return pattern
	}
	return "^" + quoteText(firstLine(text)) + "$"
}

func (g *grid) secondTable(header textRow) remedy.Message {
	until := g.until
	if g.doubted == 0 {
		until = linePattern(header.text)
	}
	problem := remedy.Sprintf("the row looks like the header of a second table; pass %v for the first table", remedy.Set("until", until))
	if !g.NoHeader {
		problem = remedy.Sprintf("%v, or %v for the second", problem, remedy.Set("headerLine", exactPattern(header.text, g.headerText)))
	}
	if header.cells != nil && !g.fits(header) {
		return problem
	}
	return remedy.Sprintf("%v, or %v if it is data", problem, tryAllRows)
}

// commentMark returns what a comment's line starts with, which a quote may be part of.
func commentMark(text []byte) string {
	return string(text[:max(bytes.IndexByte(firstLine(text), '#'), 0)]) + "#"
}
