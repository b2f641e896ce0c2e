package format

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

// dateTag is a private-use character that marks a serial number as a date.
const dateTag = "\uE000"

// cellValues spells the cells of a workbook that showWholeValues has prepared.
type cellValues struct {
	from1904 bool
	// doubtful has the workbook's texts that are like 4.500. excelize does not say
	// which cells are text, and as text that may well be thousands.
	doubtful map[string]bool
	// longIntegers says that some numbers have more digits than excelize shows.
	longIntegers bool
	// The workbook has this many shared strings, and its cells need that many.
	// excelize gives the index of one that is missing as the cell's value.
	sharedStrings, neededStrings int
}

// survey reads a sheet or the shared strings, which must be well-formed.
func (v *cellValues) survey(part io.Reader) error {
	bounded, shared := &io.LimitedReader{R: part}, false
	for tokens, inside := xml.NewDecoder(bounded), ""; ; {
		bounded.N = maxRecord
		token, err := tokens.Token()
		switch {
		case bounded.N == 0:
			return errTooLong
		case eof.Reached(err):
			return nil
		case err != nil:
			return err
		}
		text, _ := token.(xml.CharData)
		text = bytes.TrimSpace(text)
		if n := len(text); inside == "t" && len("1.000") <= n && n <= len("-100.000") && text[n-4] == '.' && json.Valid(text) {
			v.doubtful[string(text)] = true
		}
		v.longIntegers = v.longIntegers || inside == "v" && isLongInteger(string(text))
		if inside == "v" && shared {
			if index, err := strconv.Atoi(string(text)); err == nil {
				v.neededStrings = max(v.neededStrings, index+1)
			}
		}
		element, _ := token.(xml.StartElement)
		switch inside = element.Name.Local; inside {
		case "si":
			v.sharedStrings++
		case "c":
			shared = slices.Contains(element.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "s"})
		}
	}
}

// isLongInteger finds identifiers that a program wrote, past Excel's 15 digits.
func isLongInteger(text string) bool {
	text = strings.TrimPrefix(text, "-")
	return len(text) > 15 && strings.Trim(text, "0123456789") == ""
}

// showWholeValues changes the number formats of a workbook in memory. excelize
// streams cells only as their formats show them, which rounds numbers and cuts
// dates short, or else raw, which does not tell a date from a number.
func (v *cellValues) showWholeValues(book *excelize.File) error {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return err
	}
	if book.Styles.CellXfs == nil {
		return nil // styles are optional, and without them every value is shown as it is
	}
	tagged := `"` + dateTag + `"0.0000000000`
	dateStyle, err := book.NewStyle(&excelize.Style{CustomNumFmt: &tagged})
	if err != nil {
		return err
	}
	styles := book.Styles.CellXfs.Xf
	dateFormat := styles[dateStyle].NumFmtID
	codes := map[int]string{}
	for _, format := range book.Styles.NumFmts.NumFmt {
		codes[format.NumFmtID] = format.FormatCode
	}
	var (
		unknownFormat = math.MaxInt32                                     // shows the value as it is
		keepsFormat   = regexp.MustCompile(`^0[0-]+$|(?i)\[(h+|m+|s+)\]`) // codes such as 00501, and durations
		literals      = regexp.MustCompile(`"[^"]*"|\[[^]]*]|[\\_*].`)
	)
	for i, style := range styles {
		if style.NumFmtID == nil {
			continue
		}
		id := *style.NumFmtID
		code, custom := codes[id]
		const builtInDuration = 46
		switch {
		case keepsFormat.MatchString(strings.ReplaceAll(code, `\`, "")), !custom && id == builtInDuration:
		case strings.ContainsAny(literals.ReplaceAllString(code, ""), "ymdhsYMDHS"), !custom && isBuiltInDate(id), id == *dateFormat:
			styles[i].NumFmtID = dateFormat
		default:
			styles[i].NumFmtID = &unknownFormat
		}
	}
	v.from1904 = properties.Date1904 != nil && *properties.Date1904
	return nil
}

// isBuiltInDate knows the number formats of ECMA-376, part 1, 18.8.30.
func isBuiltInDate(id int) bool {
	return 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58 || 71 <= id && id <= 81
}

func (v *cellValues) spell(value string) []byte {
	number, tagged := strings.CutPrefix(value, dateTag)
	serial, err := strconv.ParseFloat(number, 64)
	const lastSerial = 2_958_465 // the end of the year 9999
	if !tagged || err != nil || serial < 0 || serial > lastSerial {
		return bytes.Trim([]byte(strings.Replace(value, dateTag, "", 1)), " ")
	}
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if v.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < 60 { // Excel counts a 29 February 1900
		epoch = epoch.AddDate(0, 0, 1)
	}
	const millisPerDay = 24 * 60 * 60 * 1000
	millis := int64(math.Round(serial * millisPerDay))
	layout := "2006-01-02 15:04:05.999"
	if serial < 1 {
		layout = "15:04:05.999"
	} else if millis%millisPerDay == 0 {
		layout = time.DateOnly
	}
	return time.UnixMilli(epoch.UnixMilli()+millis).UTC().AppendFormat(nil, layout)
}

// class tells numbers, which a workbook stores alike in every region, from text.
func (v *cellValues) class(value []byte) column.Class {
	switch {
	case len(value) == 0:
		return column.Null
	case v.doubtful[string(value)]:
	case (value[0] == '-' || value[0]-'0' <= 9) && json.Valid(value) && (!bytes.ContainsAny(value, "eE") || bytes.ContainsAny(value[1:], "+-")):
		return column.Literal
	}
	return column.Plain
}
