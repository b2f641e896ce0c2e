package format

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
)

// Options say how files are read. The zero value suits most files.
type Options struct {
	Format        string   `json:"format,omitempty" doc:"how to read the files, where their extension does not say: csv, tsv, fixed, json, parquet, avro, xlsx, lines, or a log format: cloudtrail, w3c, alb, s3-access, vpc-flow or combined"`
	Encoding      string   `json:"encoding,omitempty" doc:"character set of text files, such as windows-1252 (default UTF-8, or what a byte order mark says)"`
	Delimiter     string   `json:"delimiter,omitempty" doc:"the separator between fields, such as ;, tab, ~|~ or \\001, or none for one column (default: whichever of comma, semicolon, tab and pipe the file uses)"`
	Quote         string   `json:"quote,omitempty" doc:"the character around fields, or none (default: the double quote)"`
	Escape        string   `json:"escape,omitempty" doc:"backslash, if one escapes quotes, delimiters and line breaks inside fields, as MySQL and Redshift write them"`
	Skip          int      `json:"skip,omitempty" doc:"lines to skip at the top of each file"`
	Header        bool     `json:"header,omitempty" doc:"the first row is the header, even if it looks like a title or like data"`
	HeaderLine    string   `json:"headerLine,omitempty" doc:"regular expression for the header's line; the lines above it are skipped"`
	HeaderRows    int      `json:"headerRows,omitempty" doc:"how many rows the header has, at most 10; their names are joined"`
	NoHeader      bool     `json:"noHeader,omitempty" doc:"the first row is data; columns are named column1, column2 and so on"`
	Columns       []string `json:"columns,omitempty" doc:"name of a column, repeated for each in order, for files that have no header (with --header, in place of its names)"`
	Until         string   `json:"until,omitempty" doc:"regular expression for the first line after the table; it and the rest of the file are skipped"`
	Comment       string   `json:"comment,omitempty" doc:"lines that start with this, such as #, are skipped"`
	FillShortRows bool     `json:"fillShortRows,omitempty" doc:"the fields that a short row lacks at its end are null"`
	AllRows       bool     `json:"allRows,omitempty" doc:"every row below the header is data, even if it looks like totals, a footnote, a comment or another header"`
	Null          []string `json:"null,omitempty" doc:"text that stands for no value, such as NULL or N/A (an empty field always does)"`
	DateFormat    string   `json:"dateFormat,omitempty" doc:"how dates are written: dmy, mdy, or a pattern such as DD.MM.YY or YYYYMMDD"`
	DecimalMark   string   `json:"decimalMark,omitempty" doc:"the decimal separator: point or comma"`
	Sheet         string   `json:"sheet,omitempty" doc:"the worksheet to read, where a workbook has data on several"`
	Layout        []Field  `json:"layout,omitempty" doc:"the fields of a fixed-width line: name, start, width, type and scale"`
	LayoutUnit    string   `json:"layoutUnit,omitempty" doc:"what a layout counts: characters (the default) or bytes"`
	Trailer       string   `json:"trailer,omitempty" doc:"regular expression for a last line that must be there; its group (?P<rows>...) must equal the number of rows"`

	Contents `json:",inline"`
}

// A Field is one column of a fixed-width line.
type Field struct {
	Name  string `json:"name" doc:"the column's name"`
	Start int    `json:"start,omitempty" doc:"position of the first character, from 1 (default: just after the field before)"`
	Width int    `json:"width" doc:"length of the field"`
	Type  string `json:"type,omitempty" doc:"text, integer, decimal, boolean, date, timestamp, or skip to leave the field out (default: inferred)"`
	Scale int    `json:"scale,omitempty" doc:"implied decimal places: with 2, 001250 is 12.50"`
	Pad   string `json:"pad,omitempty" doc:"a character that fills the field on the left, besides spaces"`
}

// Validate reports the first mistake, as an [*invalid.Field].
func (o *Options) Validate() error {
	_, err := o.settings()
	return err
}

// settings are options that have been checked and parsed.
type settings struct {
	Options
	contents
	bounds
	kind      kind              // "" leaves it to each file's name
	encoding  encoding.Encoding // nil for UTF-8
	delimiter string            // "" leaves it to each file's text
	quote     byte              // zero for none
	backslash bool
	notation  column.Notation
	layout    []slot
	inBytes   bool
	trailer   *regexp.Regexp
}

func (o *Options) settings() (*settings, error) {
	s := &settings{quote: '"'}
	if o == nil {
		return s, nil
	}
	s.Options = *o
	for _, parse := range []func() error{s.parseFormat, s.parseSyntax, s.parseHeader, s.parseValues, s.parseLayout, s.parseContents, s.parseTrailer, s.parseBounds} {
		if err := parse(); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *settings) parseFormat() error {
	s.kind = kindNamed(s.Format)
	if s.Format != "" && s.kind == "" {
		return invalid.Fieldf("format", "%q is not a format; use %s", s.Format, formatNames)
	}
	if s.Encoding == "" {
		return nil
	}
	var err error
	if s.encoding, err = htmlindex.Get(s.Encoding); err != nil {
		return invalid.Fieldf("encoding", "%q is not a known encoding; use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis", s.Encoding)
	}
	if s.encoding == unicode.UTF8 {
		s.encoding = nil
	}
	return nil
}

func (s *settings) parseSyntax() error {
	switch {
	case strings.EqualFold(s.Quote, "none"):
		s.quote = 0
	case len(s.Quote) == 1 && s.Quote[0] > ' ' && s.Quote[0] < utf8.RuneSelf:
		s.quote = s.Quote[0]
	case s.Quote != "":
		return invalid.Fieldf("quote", "%q cannot enclose fields; give one ASCII character, or none", s.Quote)
	}
	switch strings.ToLower(s.Escape) {
	case "", "none":
	case "backslash", `\`:
		s.backslash = true
	default:
		return invalid.Fieldf("escape", "%q is not a way to escape; use backslash, or none for doubled quotes only", s.Escape)
	}
	s.delimiter = parseDelimiter(s.Delimiter)
	reserved := "\r\n"
	if s.quote != 0 {
		reserved += string(rune(s.quote))
	}
	if s.backslash {
		reserved += `\`
	}
	if len(s.delimiter) > maxDelimiter || strings.ContainsAny(s.delimiter, reserved) || !utf8.ValidString(s.delimiter) && !strings.EqualFold(s.Delimiter, "none") {
		return invalid.Fieldf("delimiter", `%q cannot separate fields; give up to %d bytes such as ; or \001, or the word tab`, s.Delimiter, maxDelimiter)
	}
	return nil
}

func (s *settings) parseHeader() error {
	switch {
	case s.Skip < 0:
		return invalid.Fieldf("skip", "cannot be negative")
	case s.Header && s.NoHeader:
		return invalid.Fieldf("header", "cannot be combined with noHeader")
	case len(s.Columns) > maxColumns:
		return invalid.Under("columns", errTooManyColumns)
	}
	var names nameSet
	for _, name := range s.Columns {
		if strings.TrimSpace(name) == "" || names.has(name) {
			return invalid.Fieldf("columns", "%q is empty or repeated; give each column a name of its own", name)
		}
		names.add(name)
	}
	return nil
}

func (s *settings) parseValues() (err error) {
	if s.notation.Dates, err = column.ParseDateFormat(s.DateFormat); err != nil {
		return invalid.Under("dateFormat", err)
	}
	s.notation.Mark, err = column.ParseMark(s.DecimalMark)
	return invalid.Under("decimalMark", err)
}

func (s *settings) parseTrailer() (err error) {
	if s.Trailer == "" {
		return nil
	}
	if s.kind != "" && !s.kind.hasLines() {
		return invalid.Fieldf("trailer", "%s files have no trailer; leave it out", s.kind)
	}
	s.trailer, err = regexp.Compile(s.Trailer)
	return invalid.Under("trailer", err)
}
