package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
)

// jsonRows reads objects that follow one another, or are in arrays that do, or
// are in an array at a path in each document.
type jsonRows struct {
	*text
	parser jsonParser
	// path leads to the rows, if they are not at the top. mayGuess says that the first
	// document may yet give one, and guessed that it has.
	path              string
	mayGuess, guessed bool
	documentEnd       int
	// stack holds the containers that the reader is in, the outermost first.
	stack []container
	// declared are the types of the first columns, which the format fixes.
	declared []column.Type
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

func newJSON(t *text, k kind, name string) *jsonRows {
	t.unlined = true
	j := &jsonRows{text: t, byName: map[string]int{}, byKey: map[string]int{}}
	if k == cloudTrailKind {
		j.declareCloudTrail()
	}
	switch t.Records {
	case "":
		// A file of JSON lines that happens to have one line is like the others.
		_, extension := cutExtension(withoutWrappers(name))
		j.mayGuess = k == jsonKind && !slices.ContainsFunc([]string{extension, strings.ToLower(t.Format)}, func(s string) bool { return s == "jsonl" || s == "ndjson" })
	case wholeDocument:
		j.path = ""
	default:
		j.path = t.Records
	}
	return j
}

var errCutShort = errors.New("the JSON ends too soon; the file may be cut short, so send it again")

func (j *jsonRows) fill(b *column.Batch) error {
	err := j.scan(b, func(data []byte, final bool) (int, error) { return j.read(b, data, final) })
	if eof.Reached(err) && len(j.stack) > 0 {
		return atLine(j.line, errCutShort)
	}
	if errors.Is(err, errTooLong) {
		return j.explainLength(b.Data, err)
	}
	for i := range b.Columns {
		c := &b.Columns[i]
		if padColumn(c, b.Rows()); c.Declared.Kind == column.Boolean {
			unquote(c)
		}
	}
	if b.Rows() == 0 {
		b.Columns = b.Columns[:0]
	}
	return err
}

// explainLength looks for the rows in a record that is too long to be one.
func (j *jsonRows) explainLength(record []byte, err error) error {
	if path := firstArrayOfObjects(record); path != "" && len(j.stack) == 0 {
		return atLine(j.line, remedy.Errorf("the JSON document is longer than %d MiB, which is the limit for one row; for the objects in it, pass %v",
			maxRecord>>20, remedy.Set("records", path)))
	}
	return err
}

func (j *jsonRows) read(b *column.Batch, data []byte, final bool) (used int, err error) {
	j.parser.batch, j.parser.data = b, data
	for used < len(data) && !isFull(b) {
		next := used + 1
		switch c := data[used]; {
		case c == '\n' || c == '\r':
			var ok bool
			if next, ok = pastLineEnd(data, used, final); !ok {
				return used, nil
			}
			j.line++
		case c == ' ' || c == '\t':
		case len(j.stack) == 0:
			next, err = j.readAtTop(b, data, used, final)
		default:
			next, err = j.readInside(b, data, used, final)
		}
		if next == used || err != nil {
			return used, err
		}
		used = next
	}
	return used, nil
}

// readAtTop starts a document. Like the other steps, it returns at if it needs more text.
func (j *jsonRows) readAtTop(b *column.Batch, data []byte, at int, final bool) (next int, err error) {
	c, first := data[at], j.mayGuess
	if first && c == '{' && j.guessPath(b, data, at, final) != nil {
		return at, nil
	}
	switch {
	case j.guessed && c != '{':
		return at, atLine(j.line, j.wrongGuess())
	case j.path != "" && (c == '{' || c == '['):
		next, err = at+1, j.enter(container{closer: c + 2, role: aboveRows, rest: j.path})
	case j.path != "":
		_, err = j.parser.unexpected(at, "an object")
		return at, atLine(j.line, err)
	case c == '[' && !j.lined:
		next, err = at+1, j.enter(container{closer: ']', role: holdsRows})
	default:
		if next, err = j.readRecord(b, data, at, final); first && final && next > at && len(bytes.TrimSpace(data[next:])) == 0 {
			j.suggestPath(b)
		}
	}
	j.mayGuess = first && next == at
	return next, err
}

// suggestPath follows a file that is one row, such as a page of an API's results.
func (j *jsonRows) suggestPath(b *column.Batch) {
	if b.Rows() != 1 || len(j.parser.members) < 2 && len(j.notes) > 0 {
		return
	}
	for _, m := range j.parser.members {
		if m.value.Class == column.Nested && bytes.HasPrefix(b.Bytes(m.value), []byte("[{")) {
			j.note("loaded each JSON document as one row; for the objects in its array, pass %v", remedy.Set("records", string(b.Bytes(m.name))))
			return
		}
	}
}

func (j *jsonRows) readInside(b *column.Batch, data []byte, at int, final bool) (next int, err error) {
	c, in := data[at], &j.stack[len(j.stack)-1]
	switch next = at + 1; {
	case c == in.closer && in.place == afterComma:
		err = errors.New("the JSON has a comma after the last element of an array or object; remove it")
	case c == in.closer:
		err = j.leave()
	case c == ',' && in.place == afterValue:
		in.place = afterComma
	case in.place == afterValue:
		_, err = j.parser.unexpected(at, "a comma or "+string(rune(in.closer)))
	case in.role == holdsRows:
		if next, err = j.readRecord(b, data, at, final); next > at {
			in.place = afterValue
		}
		return next, err
	default:
		j.parser.broken = false
		if next, err = j.step(at, final); errors.Is(err, errShort) {
			if err = errCutShort; !final {
				return at, nil
			}
		} else if j.parser.broken {
			j.line += countLines(data[at:next])
		}
	}
	if err != nil {
		return at, atLine(j.line, err)
	}
	return next, nil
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
	if !j.started && len(j.stack) == 0 {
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
	j.line += lines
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
		at := len(b.Columns)
		c := b.AddColumn(j.names[at])
		if c.Spelling, c.Likely = j.spellings[at], column.Point; at < len(j.declared) {
			c.Declared = j.declared[at]
		}
	}
	for i, m := range j.parser.members {
		c := &b.Columns[j.usual[i].column]
		if len(c.Cells) < b.Rows() {
			padColumn(c, b.Rows())
		}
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
