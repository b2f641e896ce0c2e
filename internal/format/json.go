package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
)

// A jsonPlace is where a JSON file's reader is, between records.
type jsonPlace int

const (
	atTop jsonPlace = iota
	afterBracket
	afterElement
	afterComma
)

// jsonRows reads objects that follow one another, or are in arrays that do.
type jsonRows struct {
	*text
	parser jsonParser
	place  jsonPlace
	// lined says that each record has a line, so a bad one can be stepped over.
	lined, started bool

	names     []string
	spellings []string // of each name, before it was numbered
	taken     nameSet
	byName    map[string]int // exactly as the file spells them
	byKey     map[string]int
	lastSet   []int64 // the number of the last record with a value in each column
	records   int64
	// usual is the name and column of each member of the last record, which the
	// next one most likely repeats.
	usual []binding
}

type binding struct {
	name   string
	column int
}

func newJSON(t *text) *jsonRows {
	t.unlined = true
	return &jsonRows{text: t, byName: map[string]int{}, byKey: map[string]int{}}
}

var errCutShort = errors.New("the JSON ends too soon; the file may be cut short, so send it again")

func (j *jsonRows) fill(b *column.Batch) error {
	err := j.scan(b, func(data []byte, final bool) (int, error) { return j.read(b, data, final) })
	if eof.Reached(err) && j.place != atTop {
		return atLine(j.line, errCutShort)
	}
	for i := range b.Columns {
		padColumn(&b.Columns[i], b.Rows())
	}
	if b.Rows() == 0 {
		b.Columns = b.Columns[:0]
	}
	return err
}

func padColumn(c *column.Column, rows int) {
	for len(c.Cells) < rows {
		c.Cells = append(c.Cells, column.Cell{})
	}
}

func (j *jsonRows) read(b *column.Batch, data []byte, final bool) (used int, err error) {
	j.parser.batch, j.parser.data = b, data
	for used < len(data) && !isFull(b) {
		switch c := data[used]; {
		case c == '\n' || c == '\r':
			next, ok := pastLineEnd(data, used, final)
			if !ok {
				return used, nil
			}
			used, j.line = next, j.line+1
			continue
		case c == ' ' || c == '\t':
		case c == '[' && j.place == atTop && !j.lined:
			j.place = afterBracket
		case c == ']' && (j.place == afterBracket || j.place == afterElement):
			j.place = atTop
		case c == ',' && j.place == afterElement:
			j.place = afterComma
		case j.place == afterElement:
			_, err = j.parser.unexpected(used, "a comma or ]")
			return 0, atLine(j.line, err)
		case c == ']' && j.place == afterComma:
			return 0, atLine(j.line, errors.New("the JSON has a comma after the last element of its array; remove it"))
		default:
			next, err := j.readRecord(b, data, used, final)
			if next == used || err != nil {
				return used, err
			}
			used = next
			continue
		}
		used++
	}
	return used, nil
}

// readRecord reads the record at data[start]. It returns start if it needs more text.
func (j *jsonRows) readRecord(b *column.Batch, data []byte, start int, final bool) (next int, err error) {
	end, err := j.parser.record(start)
	if errors.Is(err, errShort) {
		if !final {
			return start, nil
		}
		return 0, atLine(j.line, errCutShort)
	}
	var lines int64
	if j.parser.broken {
		lines = countLines(data[start:end])
	}
	if !j.started && j.place == atTop {
		j.lined = err == nil && lines == 0 || err != nil && nextLineIsObject(data[start:])
	}
	j.started = true
	if err != nil {
		if !j.lined || errors.Is(err, errTooDeep) || errors.Is(err, errTooManyColumns) {
			return 0, atLine(j.line+lines, err)
		}
		end, _, ok := endOfLine(data, start, final)
		if !ok {
			return start, nil
		}
		addBadRow(b, j.line, cell(start, end), err.Error())
		return end, nil
	}
	if err := j.add(b, cell(start, end)); err != nil {
		return 0, atLine(j.line, err)
	}
	if j.line += lines; j.place != atTop {
		j.place = afterElement
	}
	return end, nil
}

func nextLineIsObject(data []byte) bool {
	_, next, _ := endOfLine(data, 0, true)
	return bytes.HasPrefix(data[next:], []byte("{"))
}

// add adds the record that the parser has just read.
func (j *jsonRows) add(b *column.Batch, record column.Cell) error {
	if len(j.parser.members) == 0 {
		return nil // as blank as an empty row of CSV
	}
	j.records++
	for i, m := range j.parser.members {
		name := b.Bytes(m.name)
		if i == len(j.usual) {
			j.usual = append(j.usual, j.bind(string(name)))
		} else if j.usual[i].name != string(name) {
			j.usual[i] = j.rebind(name)
		}
		at := j.usual[i].column
		if j.lastSet[at] == j.records {
			addBadRow(b, j.line, record, fmt.Sprintf("the object has two values for the column %q; remove one", j.names[at]))
			return nil
		}
		j.lastSet[at] = j.records
	}
	if len(j.names) > maxColumns {
		return errTooManyColumns
	}
	for len(b.Columns) < len(j.names) {
		c := b.AddColumn(j.names[len(b.Columns)])
		c.Spelling, c.Likely = j.spellings[len(b.Columns)-1], column.Point
	}
	for i, m := range j.parser.members {
		c := &b.Columns[j.usual[i].column]
		padColumn(c, b.Rows())
		c.Cells = append(c.Cells, m.value)
	}
	addRow(b, j.line, record)
	return nil
}

// rebind is bind without a copy of a name that is spelled as its column is.
func (j *jsonRows) rebind(name []byte) binding {
	if at, ok := j.byName[string(name)]; ok && j.names[at] == string(name) {
		return binding{j.names[at], at}
	}
	return j.bind(string(name))
}

// bind finds or adds the column for a member. Names that differ only in case or
// spacing share one, unless they first meet in the same object.
func (j *jsonRows) bind(name string) binding {
	at, ok := j.byName[name]
	if ok {
		return binding{name, at}
	}
	spelling := name
	if strings.TrimSpace(name) == "" {
		spelling = "unnamed"
	}
	key := column.Key(spelling)
	if at, ok = j.byKey[key]; !ok || j.lastSet[at] == j.records {
		at = len(j.names)
		j.names, j.lastSet = append(j.names, j.taken.add(spelling)), append(j.lastSet, 0)
		j.spellings = append(j.spellings, spelling)
		if !ok {
			j.byKey[key] = at
		}
	}
	if len(j.byName) < 2*maxColumns {
		j.byName[name] = at
	}
	return binding{name, at}
}
