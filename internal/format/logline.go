package format

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"example.com/sluice/internal/column"
)

// A logLine splits lines of a log into typed values.
type logLine struct {
	logFormat
	fields []logField
	// exact says that a header gave the fields, so a line has no more and no fewer.
	exact bool
	// nulls stand for no value, as a hyphen does.
	nulls []string
	// values are those of the last line, one for each column of its fields.
	values []logValue

	lastTime   string
	lastMicros int64
}

// A logValue is null if its cell is. For a type that a vector holds, n is the value.
type logValue struct {
	column.Cell
	n int64
}

// split reads a line into l.values. It returns what is wrong with it, or "".
func (l *logLine) split(b *column.Batch, record column.Cell) (problem string) {
	line := bytes.TrimRight(b.Data[:record.End], " ")
	at, separator := int(record.Start), byte(' ')
	if l.quoting == doubled && bytes.IndexByte(line[at:], '\t') >= 0 {
		separator = '\t' // as CloudFront writes it
	}
	l.values = l.values[:0]
	count := 0
	for ; at <= len(line); count++ {
		var field logField
		if count < len(l.fields) {
			field = l.fields[count]
		} else if count == maxColumns {
			return errTooManyColumns.Error()
		}
		start, end := at, 0
		var value column.Cell
		switch {
		case at < len(line) && line[at] == '"' && separator == ' ' && field.of != userName:
			if value, end = l.quoted(b, line, at); end < 0 && l.quoting != doubled {
				return "a quote is never closed"
			} else if end >= 0 && field.of == bareWord {
				return fmt.Sprintf("%s is in quotes, so the fields before it have shifted", field.name)
			} else if end >= 0 {
				break
			}
			fallthrough // IIS does not quote, so this is the field's own
		default:
			end = endOfLogField(line, at, separator, field.of)
			value = cell(start, end)
		}
		if !l.add(b, field.of, value) {
			return fmt.Sprintf("%s is %.60q, which is not %s", field.name, line[start:end], logTypes[field.of].what)
		}
		at = end + 1
	}
	switch {
	case l.exact && count != len(l.fields):
		return fmt.Sprintf("it has %d fields, but its header names %d", count, len(l.fields))
	case !l.exact && count < l.required:
		return fmt.Sprintf("it has %d fields, and needs at least %d", count, l.required)
	}
	return ""
}

func endOfLogField(line []byte, at int, separator byte, of logType) int {
	switch of {
	case clfTime:
		at += bytes.IndexByte(line[at:], ']') + 1
	case userName:
		at += max(bytes.Index(line[at:], []byte(" [")), 0)
	}
	if length := bytes.IndexByte(line[at:], separator); length >= 0 {
		return at + length
	}
	return len(line)
}

// quoted reads the field that starts at a quote, and returns the index after it,
// or -1. Only a quote before a space or the line's end can close it.
func (l *logLine) quoted(b *column.Batch, line []byte, at int) (value column.Cell, end int) {
	start, escaped := at+1, false
	escape := byte('"')
	if l.quoting == backslashed {
		escape = '\\'
	}
	for at = indexEither(line, start, '"', escape, escape); at < len(line); at = indexEither(line, min(at+1, len(line)), '"', escape, escape) {
		switch last := at+1 == len(line); {
		case line[at] == '\\', l.quoting == doubled && !last && line[at+1] == '"':
			escaped = true
			at++
		case !last && line[at+1] != ' ', l.quoting == unescaped && closesLater(line, at+1):
		case escaped:
			return unescapeLogField(b, line[start:at], escape), at + 1
		default:
			return cell(start, at), at + 1
		}
	}
	return value, -1
}

// closesLater reports whether the next quote cannot open a field, and so the one
// before it was part of the text. S3 logs a client's quotes as they came.
func closesLater(line []byte, at int) bool {
	next := bytes.IndexByte(line[at:], '"')
	return next > 0 && line[at+next-1] != ' '
}

// unescapeLogField restores quotes and backslashes. Other escapes stand for bytes
// that may not be text, so they stay as they are.
func unescapeLogField(b *column.Batch, text []byte, escape byte) column.Cell {
	start := len(b.Data)
	for at := 0; at < len(text); at++ {
		c, rest := text[at], text[at+1:]
		switch {
		case c != escape || len(rest) == 0:
		case rest[0] == '"' || rest[0] == escape:
			c, at = rest[0], at+1
		case escape == '\\' && bytes.HasPrefix(rest, []byte("x22")):
			c, at = '"', at+3
		case escape == '\\' && len(rest) >= 3 && bytes.EqualFold(rest[:3], []byte("x5c")):
			at += 3
		}
		b.Data = append(b.Data, c)
	}
	return cell(start, len(b.Data))
}

// add appends a field's values, and reports whether it has its type.
func (l *logLine) add(b *column.Batch, of logType, value column.Cell) (ok bool) {
	text, v := b.Bytes(value), logValue{Cell: value}
	if len(text) == 0 || len(text) == 1 && text[0] == '-' || len(l.nulls) > 0 && slices.Contains(l.nulls, string(text)) {
		if l.values = append(l.values, logValue{}); of == hostAndPort {
			l.values = append(l.values, logValue{})
		}
		return true
	}
	switch of {
	case anyText, bareWord:
		ok = true
	case userName:
		ok = !bytes.HasPrefix(text, []byte("- ")) // or the line has a field more, such as a virtual host
	case hostAndPort:
		colon := bytes.LastIndexByte(text, ':')
		if colon < 0 {
			return false
		}
		host := cell(int(value.Start), int(value.Start)+colon)
		if colon > 2 && text[0] == '[' {
			host.Start, host.End = host.Start+1, host.End-1
		}
		l.values = append(l.values, logValue{Cell: host})
		v.n, ok = parseLogInteger(text[colon+1:])
	case wholeNumber:
		v.n, ok = parseLogInteger(text)
	case anyNumber, seconds:
		whole, fraction, hasPoint := bytes.Cut(text, []byte("."))
		_, ok = parseLogInteger(whole)
		ok, v.Class = ok && (!hasPoint || len(fraction) > 0 && skipDigits(fraction, 0) == len(fraction)), column.Literal
	case unixTime:
		const year9999 = 253402300799
		v.n, ok = parseLogInteger(text)
		v.n, ok = v.n*1e6, ok && 0 <= v.n && v.n <= year9999
	case isoDate:
		t, err := time.Parse(time.DateOnly, string(text))
		v.n, ok = t.Unix()/(24*60*60), err == nil
	case isoTime:
		var t time.Time
		ok = t.UnmarshalText(text) == nil
		v.n = t.UnixMicro()
	case clfTime:
		v.n, ok = l.parseCLFTime(text)
	}
	l.values = append(l.values, v)
	return ok
}

// parseCLFTime remembers its last answer, since neighbouring lines mostly share a second.
func (l *logLine) parseCLFTime(text []byte) (micros int64, ok bool) {
	if string(text) != l.lastTime {
		spelled := string(text)
		t, err := time.ParseInLocation("[02/Jan/2006:15:04:05 -0700]", spelled, time.UTC)
		if err != nil {
			return 0, false
		}
		l.lastTime, l.lastMicros = spelled, t.UnixMicro()
	}
	return l.lastMicros, true
}

func parseLogInteger(text []byte) (n int64, ok bool) {
	digits := bytes.TrimPrefix(text, []byte("-"))
	if len(digits) > 18 { // which may not fit
		n, err := strconv.ParseInt(string(text), 10, 64)
		return n, err == nil
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if len(digits) < len(text) {
		n = -n
	}
	return n, len(digits) > 0
}
