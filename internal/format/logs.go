package format

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// logRows reads a log of a named format as typed columns.
type logRows struct {
	*text
	kind     kind
	splitter logLine
	// columns are all that the file has had so far, and places has the column of
	// each value of a line.
	columns []logField
	byName  map[string]int
	places  []int
	// extras counts the places that are beyond the known fields.
	extras int
	// header is the line that gave the current fields.
	header string
	err    error
}

func newLogRows(t *text, k kind) *logRows {
	l := &logRows{text: t, kind: k, byName: map[string]int{}}
	for _, format := range logFormats {
		if format.kind == k {
			l.splitter = logLine{logFormat: format.logFormat, nulls: t.Null}
		}
	}
	if k != vpcFlowKind && k != w3cKind {
		l.useFields(defaultLogFields(k, l.splitter.logFormat))
	}
	return l
}

func (l *logRows) useFields(fields []logField) {
	l.splitter.fields, l.places, l.extras = fields, l.places[:0], 0
	for _, field := range fields {
		if field.of == hostAndPort {
			l.place(logField{field.name + "_ip", anyText})
			field = logField{field.name + "_port", wholeNumber}
		}
		l.place(field)
	}
}

func (l *logRows) place(field logField) {
	at, ok := l.byName[field.name]
	if !ok {
		at, l.byName[field.name], l.columns = len(l.columns), len(l.columns), append(l.columns, field)
	}
	l.places = append(l.places, at)
}

const w3cFields = "#Fields:"

// isFlowHeader reports whether a line is made of names, some of them a flow log's.
func isFlowHeader(line []byte) bool {
	known := false
	for name := range bytes.FieldsSeq(line) {
		if name[0] < 'a' || name[0] > 'z' {
			return false
		}
		name := string(bytes.ReplaceAll(name, []byte("-"), []byte("_")))
		known = known || slices.ContainsFunc(knownLogFields()[vpcFlowKind], func(f logField) bool { return f.name == name })
	}
	return known
}

// useHeader takes the fields from a line of their names.
func (l *logRows) useHeader(names []byte) {
	if string(names) == l.header {
		return
	}
	var fields []logField
	var taken nameSet
	known := knownLogFields()[l.kind]
	for name := range strings.FieldsSeq(string(names)) {
		field := logField{name: logColumnName(name)}
		if field.name == "" {
			field.name = numberedName(len(fields))
		}
		if at := slices.IndexFunc(known, func(f logField) bool { return f.name == field.name }); at >= 0 {
			field.of = known[at].of
		}
		if field.name = taken.add(field.name); len(fields) > maxColumns {
			break
		}
		fields = append(fields, field)
	}
	l.header, l.splitter.exact = string(names), true
	l.useFields(fields)
}

func (l *logRows) fill(b *column.Batch) error {
	err := l.scanLines(b, func() {}, func(record column.Cell) {
		if l.err == nil {
			if l.err = l.addLine(b, record); l.err == nil && len(l.columns) > maxColumns {
				l.err = errTooManyColumns
			}
			if l.err != nil {
				l.err = atLine(l.line, l.err)
			}
		}
	})
	if l.err != nil {
		return l.err
	}
	if err == nil {
		l.addColumns(b)
		for i := range b.Columns {
			padColumn(&b.Columns[i], b.Rows())
		}
	}
	return err
}

func (l *logRows) addLine(b *column.Batch, record column.Cell) error {
	switch line := b.Bytes(record); {
	case l.kind == w3cKind && line[0] == '#':
		if names, ok := bytes.CutPrefix(line, []byte(w3cFields)); ok {
			l.useHeader(names)
		}
		return nil
	case l.kind == w3cKind && !l.splitter.exact:
		return errors.New("no #Fields line comes before it, so it is not a W3C log, or its start is missing")
	case l.kind == vpcFlowKind && isFlowHeader(line):
		l.useHeader(line)
		return nil
	case l.kind == vpcFlowKind && l.places == nil:
		l.useFields(defaultLogFields(l.kind, l.splitter.logFormat))
	}
	if problem := l.splitter.split(b, record); problem != "" {
		addBadRowf(b, l.line, record, "the line does not fit %v: %s", remedy.Set("format", string(l.kind)), problem)
		return nil
	}
	// A service adds fields at the end. They are numbered by their place in the line.
	for extra := len(l.places); extra < len(l.splitter.values); extra++ {
		l.place(logField{name: numberedName(len(l.splitter.fields) + l.extras)})
		l.extras++
	}
	l.addColumns(b)
	rows := b.Rows()
	for i, value := range l.splitter.values {
		c := &b.Columns[l.places[i]]
		if c.Len() < rows {
			padColumn(c, rows)
		}
		if v := c.Typed; v == nil {
			c.Cells = append(c.Cells, value.Cell)
		} else {
			null := value.Class == column.Null
			v.Ints, v.Nulls, v.HasNulls = append(v.Ints, value.n), append(v.Nulls, null), v.HasNulls || null
		}
	}
	addRow(b, l.line, record)
	return nil
}

// addColumns gives a batch the columns that it lacks.
func (l *logRows) addColumns(b *column.Batch) {
	for _, field := range l.columns[len(b.Columns):] {
		c := b.AddColumn(field.name)
		c.Declared, c.Likely = logTypes[field.of].declared, column.Point
		if kind := c.Declared.Kind; kind == column.Integer || kind == column.Date || kind == column.TimestampTZ {
			c.UseVector().Reset(c.Declared, 0)
		}
	}
}
