// Package format turns the bytes of a file into batches of columns.
package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/invalid"
)

// Options say how files are read. The zero value suits most files.
type Options struct {
	Format      string   `json:"format,omitempty" doc:"how to read the files, where their extension does not say: csv, tsv, fixed, json, parquet, xlsx or lines"`
	Encoding    string   `json:"encoding,omitempty" doc:"character set of text files, such as windows-1252 (default UTF-8, or what a byte order mark says)"`
	Delimiter   string   `json:"delimiter,omitempty" doc:"the character between fields, or tab (default: whichever of comma, semicolon, tab and pipe the file uses)"`
	Quote       string   `json:"quote,omitempty" doc:"the character around fields, or none (default: the double quote)"`
	Skip        int      `json:"skip,omitempty" doc:"lines to pass over at the top of each file"`
	NoHeader    bool     `json:"noHeader,omitempty" doc:"the first row is data; columns are named column1, column2 and so on"`
	Columns     []string `json:"columns,omitempty" doc:"name of each column of files that have no header, in order"`
	Null        []string `json:"null,omitempty" doc:"text that stands for no value, such as NULL or N/A (an empty field always does)"`
	DateFormat  string   `json:"dateFormat,omitempty" doc:"how dates are written: dmy, mdy, or a pattern such as DD.MM.YY or YYYYMMDD"`
	DecimalMark string   `json:"decimalMark,omitempty" doc:"what stands before the fraction of a number: point or comma"`
	Sheet       string   `json:"sheet,omitempty" doc:"the worksheet to read, where a workbook has data on several"`
	Layout      []Field  `json:"layout,omitempty" doc:"the fields of a fixed-width line: name, start, width, type and scale"`
	LayoutUnit  string   `json:"layoutUnit,omitempty" doc:"what a layout counts: characters (the default) or bytes"`
	Trailer     string   `json:"trailer,omitempty" doc:"regular expression for a last line that must be there; its group (?P<rows>...) must equal the number of rows"`
}

// A Field is one column of a fixed-width line.
type Field struct {
	Name  string `json:"name" doc:"the column's name"`
	Start int    `json:"start,omitempty" doc:"position of the first character, from 1 (default: just after the field before)"`
	Width int    `json:"width" doc:"length of the field"`
	Type  string `json:"type,omitempty" doc:"text, integer, decimal, boolean, date or timestamp (default: inferred)"`
	Scale int    `json:"scale,omitempty" doc:"implied decimal places: with 2, 001250 is 12.50"`
	Pad   string `json:"pad,omitempty" doc:"a character that fills the field on the left, besides spaces"`
}

// Validate reports the first mistake, as an [*invalid.Field].
func (o *Options) Validate() error {
	if o.Format != "" && !slices.Contains([]string{"csv", "tsv", "fixed", "json", "jsonl", "parquet", "xlsx", "lines"}, strings.ToLower(o.Format)) {
		return invalid.Fieldf("format", "%q is not a format; use csv, tsv, fixed, json, parquet, xlsx or lines", o.Format)
	}
	if o.Delimiter != "tab" && o.Delimiter != `\t` && utf8.RuneCountInString(o.Delimiter) > 1 {
		return invalid.Fieldf("delimiter", "give one character, or tab")
	}
	if _, err := regexp.Compile(o.Trailer); err != nil {
		return invalid.Fieldf("trailer", "%v", err)
	}
	for i, f := range o.Layout {
		if f.Width < 1 {
			return invalid.Fieldf(fmt.Sprintf("layout[%d].width", i), "must be at least 1")
		}
	}
	return nil
}
