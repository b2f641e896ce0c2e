package reshape

import (
	"bytes"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
)

// A condition wants one of some values, if there are any, and none of some others.
type condition struct{ anyOf, noneOf []string }

func (c *condition) isSet() bool { return len(c.anyOf)+len(c.noneOf) > 0 }

// holds ignores the spaces around a value. Null is the empty one.
func (c *condition) holds(value []byte) bool {
	value = bytes.TrimSpace(value)
	is := func(text string) bool { return text == string(value) }
	return (len(c.anyOf) == 0 || slices.ContainsFunc(c.anyOf, is)) && !slices.ContainsFunc(c.noneOf, is)
}

func (p *Plan) addCondition(text string) error {
	name, value, ok := strings.Cut(text, "=")
	name, negated := strings.CutSuffix(name, "!")
	// These would compare with other text than was meant, and leave every row out.
	otherOperator := strings.HasSuffix(name, "<") || strings.HasSuffix(name, ">") || strings.HasPrefix(value, "=")
	if !ok || column.Key(name) == "" || otherOperator {
		return invalid.Fieldf("where", "%q is not a condition; write it as COLUMN=VALUE or COLUMN!=VALUE", text)
	}
	m, value := p.mention(name), strings.TrimSpace(value)
	if negated {
		m.noneOf = append(m.noneOf, value)
	} else {
		m.anyOf = append(m.anyOf, value)
	}
	return nil
}

// pickRows removes the rows that fail a condition.
func (f *File) pickRows(b *column.Batch) {
	var unwanted []int
	var scratch [64]byte
	for _, t := range f.layout.tests {
		unwanted = unwanted[:0]
		for row := range b.Rows() {
			var value []byte
			for _, at := range t.columns { // of two spellings, a row has one
				if len(value) == 0 {
					value = b.Columns[at].Text(row, scratch[:0])
				}
			}
			if !t.holds(value) {
				unwanted = append(unwanted, row)
			}
		}
		b.DropRows(unwanted)
		if len(t.columns) == 1 {
			c := &b.Columns[t.columns[0]]
			b.Bad = slices.DeleteFunc(b.Bad, func(bad *column.BadRow) bool {
				value, known := bad.Known[c.Name]
				return known && !t.holds([]byte(value))
			})
		}
	}
}
