package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// guessPath looks at the file's first documents, from data[at] on. If each has the same
// sole member, an array of objects, it takes that for the rows. errShort asks for more text.
func (j *jsonRows) guessPath(b *column.Batch, data []byte, at int, final bool) error {
	var path string
	var members []string
	for documents := 0; documents < sampleRows; documents++ {
		if at, _ = j.parser.next(at); at == len(data) && final {
			break
		}
		name, first, err := j.soleArray(at)
		if errors.Is(err, errShort) && !final && len(data) < maxRecord {
			return errShort
		}
		// What is too large for one row is taken on trust, and fails if it turns out otherwise.
		tooLarge := errors.Is(err, errShort) && !final
		if tooLarge && first == 0 && path != "" {
			break
		}
		if first == 0 || err != nil && !tooLarge || path != "" && name != path {
			if path != "" {
				j.note("loaded each JSON document as one row; for the objects in its array, pass %v", remedy.Set("records", path))
			}
			return nil
		}
		if path = name; members == nil {
			members = j.memberNames(b, first)
		}
		if at = j.documentEnd; tooLarge {
			break
		}
	}
	switch {
	case j.keepsWhole(path, members):
		j.note("loaded each JSON document as one row, since the table has the column %q; for the objects in it, pass %v", path, remedy.Set("records", path))
		return nil
	case path == cloudTrailPath && slices.Contains(members, "eventID") && slices.Contains(members, "eventTime"):
		j.note("loaded CloudTrail events with inferred types; for fixed ones, pass %v", remedy.Set("format", string(cloudTrailKind)))
	default:
		j.note("loaded the objects in %q as rows; for each document as one row, pass %v", path, remedy.Set("records", wholeDocument))
	}
	j.path, j.guessed = path, true
	return nil
}

// memberNames returns those of the object at this index, if one is there.
func (j *jsonRows) memberNames(b *column.Batch, at int) (names []string) {
	if j.parser.data[at] != '{' {
		return nil
	}
	if _, err := j.parser.record(at); err == nil {
		for _, m := range j.parser.members {
			names = append(names, string(b.Bytes(m.name)))
		}
	}
	return names
}

func (j *jsonRows) wrongGuess() error {
	return remedy.Errorf("the file begins with nothing but the array %q, and goes on with something else; pass %v for the objects in that array, or %v for each document as one row",
		j.path, remedy.Set("records", j.path), remedy.Set("records", wholeDocument))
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
