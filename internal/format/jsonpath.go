package format

import (
	"fmt"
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
		return at, j.wrongGuess()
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
	case j.guessed:
		return j.wrongGuess()
	case j.Records == "":
		return fmt.Errorf("it is not a CloudTrail log, since it has no %q; leave it out of the selection, as you would a digest", j.path)
	}
	return remedy.Errorf("the JSON has no %q, but it has %q; correct %v", j.path, c.others, remedy.Option("records"))
}
