package column

import (
	"cmp"
	"fmt"
	"strings"
)

// A Mark is the character before the fraction of a number, by name.
type Mark string

// The decimal marks. The empty Mark is one that nothing has decided yet.
const (
	Point Mark = "point"
	Comma Mark = "comma"
	// presumedPoint rests only on values such as 1.234, so that others may yet
	// overturn it. It counts as Point once its run has ended.
	presumedPoint Mark = "presumed point"
	// ByFile is for a column whose files differ, so that each must show its own.
	ByFile Mark = "by file"
)

// ParseMark reads the value of --decimal-mark.
func ParseMark(text string) (Mark, error) {
	switch strings.ToLower(text) {
	case "":
		return "", nil
	case "point", "dot", "period", ".":
		return Point, nil
	case "comma", ",":
		return Comma, nil
	}
	return "", fmt.Errorf("%q is not a decimal mark; use point or comma", text)
}

// A DateFormat is an order of day and month, or a pattern in which a percent
// sign and a letter stand for each part of a date.
type DateFormat string

// The orders of day and month. The empty DateFormat is not decided yet.
const (
	DayFirst   DateFormat = "dmy"
	MonthFirst DateFormat = "mdy"
)

// ParseDateFormat reads the value of --date-format: dmy, mdy, or a pattern that
// is spelled as DD.MM.YYYY, as %d.%m.%Y or as 02.01.2006.
func ParseDateFormat(text string) (DateFormat, error) {
	lower := strings.ToLower(text)
	switch lower {
	case "":
		return "", nil
	case "dmy", "day-first":
		return DayFirst, nil
	case "mdy", "month-first":
		return MonthFirst, nil
	case "ymd", "iso":
		return "%Y-%m-%d", nil
	}
	var pattern string
	switch {
	case strings.Contains(text, "%"):
		pattern = strings.NewReplacer("%B", "%b", "%e", "%d", "%-", "%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S").Replace(text)
	case strings.Contains(text, "06"):
		pattern = strings.NewReplacer("2006", "%Y", "06", "%y", "January", "%b", "Jan", "%b", "01", "%m", "02", "%d",
			"15", "%H", "04", "%M", "05", "%S", "1", "%m", "2", "%d").Replace(text)
	default:
		// MM is the month before the hour, and the minute after it.
		hour := strings.Index(lower+"h", "h")
		pattern = strings.NewReplacer("yyyy", "%Y", "yy", "%y", "mmmm", "%b", "mmm", "%b", "mon", "%b", "mm", "%m", "m", "%m",
			"dd", "%d", "d", "%d", "t", "T").Replace(lower[:hour]) +
			strings.NewReplacer("hh24", "%H", "hh", "%H", "h", "%H", "mm", "%M", "mi", "%M", "ss", "%S").Replace(lower[hour:])
	}
	count := func(letters string) (n int) {
		for _, letter := range letters {
			n += strings.Count(pattern, "%"+string(letter))
		}
		return n
	}
	if count("Yy") != 1 || count("mb") != 1 || count("d") != 1 || count("YymbdHMS") != strings.Count(pattern, "%") {
		return "", fmt.Errorf("%q is not a date format; use dmy, mdy, or a pattern with a year, month and day, such as DD.MM.YY or YYYYMMDD", text)
	}
	return DateFormat(pattern), nil
}

func (f DateFormat) isPattern() bool { return f != "" && f != DayFirst && f != MonthFirst }

// order returns the order that f implies for a date whose year comes last.
func (f DateFormat) order() DateFormat {
	if !f.isPattern() {
		return f
	}
	day, month := strings.Index(string(f), "%d"), strings.Index(string(f), "%m")
	switch year := strings.IndexAny(string(f), "Yy"); {
	case month < 0 || year < day:
		return ""
	case day < month:
		return DayFirst
	}
	return MonthFirst
}

// A Notation says how a column spells what regions spell differently.
type Notation struct {
	Dates DateFormat `json:"dates,omitempty"`
	Mark  Mark       `json:"mark,omitempty"`
	// Unit is the currency or percent sign that the column's numbers were written with.
	Unit string `json:"unit,omitempty"`
}

// or fills in from other what n leaves open.
func (n Notation) or(other Notation) Notation {
	return Notation{cmp.Or(n.Dates, other.Dates), cmp.Or(n.Mark, other.Mark), cmp.Or(n.Unit, other.Unit)}
}

// Agrees reports whether values that were read under n mean the same under a later notation.
func (n Notation) Agrees(later Notation) bool {
	return (n.Dates == "" || n.Dates == later.Dates) && (n.Unit == "" || n.Unit == later.Unit) &&
		(n.Mark == "" || n.Mark == later.Mark || n.Mark == presumedPoint && later.Mark == Point)
}
