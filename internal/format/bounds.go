package format

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// bounds say which lines of a file are its table.
type bounds struct {
	headerLine, until *regexp.Regexp
	comment           []byte
}

func (s *settings) parseBounds() (err error) {
	tables := s.kind == "" || s.kind == csvKind || s.kind == tsvKind || s.kind == xlsxKind
	for _, o := range []struct {
		name      string
		set, fits bool
	}{
		{"headerLine", s.HeaderLine != "", s.kind.hasLines()},
		{"until", s.Until != "", s.kind.hasLines()},
		{"comment", s.Comment != "", s.kind.hasLines()},
		{"headerRows", s.HeaderRows != 0, tables},
		{"escape", s.backslash, tables && s.kind != xlsxKind},
		{"fillShortRows", s.FillShortRows, tables || s.kind == fixedKind},
		{"allRows", s.AllRows, tables || s.kind == fixedKind},
	} {
		if o.set && !o.fits {
			return invalid.Fieldf(o.name, "does not apply to %s files; leave it out", s.kind)
		}
	}
	switch {
	case s.HeaderRows < 0 || s.HeaderRows > maxHeaderRows:
		return invalid.Fieldf("headerRows", "must be between 1 and %d", maxHeaderRows)
	case s.NoHeader && s.HeaderRows > 0:
		return invalid.Fieldf("headerRows", "cannot be combined with %v", remedy.Option("noHeader"))
	case s.NoHeader && s.HeaderLine != "":
		return invalid.Fieldf("headerLine", "cannot be combined with %v", remedy.Option("noHeader"))
	case s.Comment != "" && (strings.TrimSpace(s.Comment) == "" || strings.ContainsAny(s.Comment, "\r\n")):
		return invalid.Fieldf("comment", "%q cannot start a comment; give a character such as #", s.Comment)
	}
	s.comment = []byte(s.Comment)
	if s.HeaderLine != "" {
		if s.headerLine, err = regexp.Compile(s.HeaderLine); err != nil {
			return invalid.Under("headerLine", err)
		}
	}
	if s.Until != "" {
		s.until, err = regexp.Compile(s.Until)
	}
	return invalid.Under("until", err)
}

// maxHeaderRows leaves most of the sample to the data. Reports have two or three.
const maxHeaderRows = 10

func (b *bounds) isCommentLine(line []byte) bool {
	return len(b.comment) > 0 && bytes.HasPrefix(line, b.comment)
}

func (b *bounds) endsTable(line []byte) bool { return b.until != nil && b.until.Match(line) }

// tableEnd returns how many of the first rows come before the until pattern ends the
// table. The rest have no bearing on its header. A match among its titles does not count.
func (s *settings) tableEnd(rows []textRow) int {
	isWide := func(row textRow) bool { return row.filled() > 1 }
	for i, row := range rows {
		switch {
		case i == 0 || !row.ends && !row.gapEnds:
		case (s.placesHeader() || s.NoHeader || len(s.Columns) > 0) && (row.ends || i > max(s.HeaderRows, 1)),
			findTable(rows[:i]) >= 0, row.ends && isWide(row) && slices.ContainsFunc(rows[:i], isWide):
			return i
		}
	}
	return len(rows)
}

// placesHeader reports whether the user has said where the header is.
func (s *settings) placesHeader() bool { return s.Header || s.headerLine != nil || s.Skip > 0 }

func (s *settings) missingHeaderLine() error {
	return remedy.Errorf("no line is a header like %s; correct %v, or leave the file out", s.headerLine, remedy.Option("headerLine"))
}

// seekHeader passes over the lines above the header, and sets t.atHeader once it is next.
func (t *text) seekHeader(data []byte, final bool) (used int) {
	for ; ; t.line++ {
		end, next, ok := endOfLine(data, used, final)
		if !ok {
			return used
		}
		if t.atHeader = t.headerLine.Match(data[used:end]); t.atHeader {
			return used
		}
		t.seeking, used = t.seeking || len(bytes.TrimSpace(data[used:end])) > 0, next
	}
}

// passRest reads what follows the table, so that the whole file is still hashed and checked.
func (t *text) passRest(data []byte, _ bool) (used int, err error) {
	t.line += int64(bytes.Count(data, []byte("\n")))
	return len(data), nil
}
