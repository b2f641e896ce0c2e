package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

// wholeDocument as the path of the records makes a row of each document.
const wholeDocument = "."

func (s *settings) parseRecords() error {
	if s.Records != "" && s.kind != "" && s.kind != jsonKind && s.kind != cloudTrailKind {
		return invalid.Fieldf("records", "is for JSON, but the format is %s; leave one of them out", s.kind)
	}
	return nil
}

// A jsonPlace is what the reader has just passed inside a container.
type jsonPlace int

const (
	afterOpening jsonPlace = iota
	afterValue
	afterComma
)

// A jsonRole is what a value is to the rows.
type jsonRole int

const (
	besideRows jsonRole = iota // it is checked and passed over
	aboveRows
	holdsRows
)

// A container is an object or array around the rows, or beside them. It is walked
// a member at a time, so it may have any size.
type container struct {
	closer byte
	place  jsonPlace
	role   jsonRole
	// rest is the path from here to the rows. found says that an object has its next step.
	rest  string
	found bool
	// others are the first members that are not on the path.
	others []string
}

// step reads the next member or element of the innermost container, but only the
// opening of one that is a container too. errShort asks for more text.
func (j *jsonRows) step(at int, final bool) (next int, err error) {
	p, parent := &j.parser, &j.stack[len(j.stack)-1]
	child := container{role: parent.role, rest: parent.rest}
	var name []byte
	if parent.closer == '}' {
		var cell column.Cell
		if p.data[at] != '"' {
			return p.unexpected(at, "a name in quotes")
		}
		if cell, at, err = p.string(at, 1); err != nil {
			return at, err
		}
		var c byte
		if at, c = p.next(at); c != ':' {
			return p.unexpected(at, "a colon")
		}
		name, child = p.batch.Bytes(cell), parent.child(p.batch.Bytes(cell))
		at++
	}
	at, c := p.next(at)
	switch {
	case c == '[', c == '{' && child.role != holdsRows:
		child.closer, next = c+2, at+1 // as ASCII has it
	case at == len(p.data):
		return at, errShort
	case child.role == aboveRows, child.role == holdsRows && c != 'n':
		return at, remedy.Errorf("the JSON has no array at %q; correct %v", j.path, remedy.Option("records"))
	default:
		if _, next, err = p.value(at, 1); err != nil {
			return next, err
		}
		if next == len(p.data) && !final {
			return next, errShort // a number may go on
		}
	}
	const shown = 10
	if parent.place = afterValue; child.role != besideRows {
		parent.found = true
	} else if j.guessed {
		return at, remedy.Errorf("the document has more than %q, and is too large for one row; pass %v", j.path, remedy.Set("records", j.path))
	} else if parent.role == aboveRows && len(parent.others) < shown {
		parent.others = append(parent.others, fmt.Sprintf("%.60s", name))
	}
	if child.closer != 0 {
		return next, j.enter(child)
	}
	return next, nil
}

// child says what an object's member is to the rows. Its name may itself have dots.
func (c *container) child(name []byte) container {
	rest, ok := strings.CutPrefix(c.rest, string(name))
	switch {
	case c.role == besideRows || !ok:
	case rest == "":
		return container{role: holdsRows}
	case rest[0] == '.':
		return container{role: aboveRows, rest: rest[1:]}
	}
	return container{}
}

func (j *jsonRows) enter(c container) error {
	if j.stack = append(j.stack, c); len(j.stack) > maxDepth {
		return errTooDeep
	}
	return nil
}

// leave closes the innermost container. One without the rows fails the file, since
// a path that is mistyped or out of date would otherwise load nothing in silence.
func (j *jsonRows) leave() error {
	c := j.stack[len(j.stack)-1]
	j.stack = j.stack[:len(j.stack)-1]
	switch {
	case c.role != aboveRows || c.closer != '}' || c.found:
		return nil
	case j.Records == "":
		return fmt.Errorf("it is not a CloudTrail log, since it has no %q; leave it out of the selection, as you would a digest", j.path)
	}
	return remedy.Errorf("the JSON has no %q, but it has %q; correct %v", j.path, c.others, remedy.Option("records"))
}

// guessPath looks at the file's first document, at data[at], and takes its only
// member for the rows if that is an array of objects. errShort asks for more text.
func (j *jsonRows) guessPath(b *column.Batch, data []byte, at int, final bool) error {
	name, first, err := j.soleArray(at)
	if errors.Is(err, errShort) && !final && len(data) < maxRecord {
		return errShort
	}
	if first == 0 {
		return nil
	}
	// What is too large for one row is taken on trust, and fails if more follows.
	if err != nil && (final || !errors.Is(err, errShort)) {
		return nil
	}
	if end, _ := j.parser.next(j.documentEnd); err == nil && end < len(data) {
		j.note("loaded each JSON document as one row; for the objects in its array, pass %v", remedy.Set("records", name))
		return nil
	} else if err == nil && !final && len(data) < maxRecord {
		return errShort
	}
	var members []string
	if data[first] == '{' {
		if _, err := j.parser.record(first); err == nil {
			for _, m := range j.parser.members {
				members = append(members, string(b.Bytes(m.name)))
			}
		}
	}
	switch {
	case j.keepsWhole(name, members):
		j.note("loaded each JSON document as one row, since the table has the column %q; for the objects in it, pass %v", name, remedy.Set("records", name))
		return nil
	case name == cloudTrailPath && slices.Contains(members, "eventID") && slices.Contains(members, "eventTime"):
		j.note("loaded CloudTrail events with inferred types; for fixed ones, pass %v", remedy.Set("format", string(cloudTrailKind)))
	default:
		j.note("loaded the objects in %q as rows; for each document as one row, pass %v", name, remedy.Set("records", wholeDocument))
	}
	j.path, j.guessed = name, true
	return nil
}

// keepsWhole reports whether the table holds such documents whole. It may also have
// the column because the objects have a member of the same name as their array.
func (j *jsonRows) keepsWhole(name string, members []string) bool {
	if j.hasColumn == nil || !j.hasColumn(name) {
		return false
	}
	key := column.Key(name)
	return !slices.ContainsFunc(members, func(m string) bool { return column.Key(m) == key }) ||
		slices.ContainsFunc(members, func(m string) bool { return !j.hasColumn(m) })
}

var errNotSole = errors.New("the document is not one array of objects")

// soleArray checks that the object at data[at] has one member, an array of
// objects, and sets j.documentEnd. first is where the array's content starts.
func (j *jsonRows) soleArray(at int) (name string, first int, err error) {
	p := &j.parser
	c := byte(0)
	expect := func(want byte) bool {
		if at, c = p.next(at); c == want {
			at++
			return true
		}
		if err = errNotSole; at == len(p.data) {
			err = errShort
		}
		return false
	}
	if !expect('{') || !expect('"') {
		return "", 0, err
	}
	cell, at, err := p.string(at-1, 1)
	if err != nil || cell.Start == cell.End {
		return "", 0, err
	}
	if name = string(p.batch.Bytes(cell)); !expect(':') || !expect('[') {
		return "", 0, err
	}
	if first, c = p.next(at); first == len(p.data) {
		return "", 0, errShort
	}
	for more := c != ']'; more; more = expect(',') {
		if !expect('{') {
			return name, first, err
		}
		if at = endOfContainer(p.data, at); at < 0 {
			return name, first, errShort
		}
	}
	if !expect(']') || !expect('}') {
		return name, first, err
	}
	j.documentEnd = at
	return name, first, nil
}

// endOfContainer returns the index after the bracket that closes the container
// which data[at] is in, or -1. It checks nothing, so it is quick.
func endOfContainer(data []byte, at int) int {
	for depth := 1; at < len(data); at++ {
		switch data[at] {
		case '"':
			for at = endOfPlain(data, at+1); at < len(data) && data[at] != '"'; {
				at = endOfPlain(data, min(at+2, len(data)))
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// firstArrayOfObjects returns the path of the first one in what may be only the
// start of a document, or "".
func firstArrayOfObjects(document []byte) string {
	tokens := json.NewDecoder(bytes.NewReader(document))
	if token, _ := tokens.Token(); token != json.Delim('{') {
		return ""
	}
	for path := []string{""}; len(path) > 0 && len(path) < maxDepth; {
		token, err := tokens.Token()
		name, ok := token.(string)
		if err != nil {
			break
		} else if !ok {
			path = path[:len(path)-1]
			continue
		}
		path[len(path)-1] = name
		value := bytes.TrimLeft(document[tokens.InputOffset():], ": \t\r\n")
		switch {
		case bytes.HasPrefix(value, []byte("{")):
			_, err = tokens.Token()
			path = append(path, "")
		case bytes.HasPrefix(value, []byte("[")) && bytes.HasPrefix(bytes.TrimSpace(value[1:]), []byte("{")):
			return strings.Join(path, ".")
		default:
			err = tokens.Decode(new(json.RawMessage))
		}
		if err != nil {
			break
		}
	}
	return ""
}
