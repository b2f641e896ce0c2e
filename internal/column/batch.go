package column

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"example.com/sluice/internal/remedy"
)

// MaxRows is the most rows in a batch. It is the size of DuckDB's own chunks.
const MaxRows = 2048

// A Class is what a file's syntax says about a value.
type Class uint8

// The classes of cell.
const (
	Null    Class = iota
	Plain         // text that may spell any type, as in CSV
	Quoted        // a JSON string: text or a date, but not meant as a number
	Literal       // a number or boolean as JSON spells it, whatever the region
	Nested        // a JSON object or array
)

// A Cell is a value's place in its batch's Data. The zero Cell is null.
type Cell struct {
	Start, End uint32
	Class      Class
}

// A Column is one named column of a [Batch].
type Column struct {
	Name string
	// Spelling is the file's own name for the column. It matters where Name has a number after it.
	Spelling string
	// Cells hold the values as text, unless Typed holds them.
	Cells []Cell
	Typed *Vector
	// Declared is the type that the file or its layout gives, if any.
	Declared Type
	// Told is the notation that the user gave. It beats a remembered one.
	Told Notation
	// Likely is the decimal mark that files of this shape usually have.
	Likely Mark

	own      Signs // in the first rows of this column; see [Survey]
	constant bool  // its values are not from the file
	batch    *Batch
	spare    *Vector // memory for Typed
}

// A Batch is a run of rows from one file. It shares nothing with its reader.
type Batch struct {
	// Columns have distinct keys. They may differ between batches of one file.
	Columns []Column
	// Lines has each row's line, or its number in a file that has no lines.
	Lines []int64
	// Records has each row's text, where the file is text.
	Records []Cell
	Data    []byte
	// Bad holds the rows that could not be split into columns.
	Bad []*BadRow
	// Member names the file inside an archive that the rows are from.
	Member string
	// Signs are those known so far, from any column of the file.
	Signs Signs
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch.
func NewBatch() *Batch { return batches.Get().(*Batch) }

// Release hands the batch's memory on for reuse.
func (b *Batch) Release() {
	*b = Batch{Columns: b.Columns[:0], Lines: b.Lines[:0], Records: b.Records[:0], Data: b.Data[:0]}
	batches.Put(b)
}

// Rows returns the number of rows, not counting those in Bad.
func (b *Batch) Rows() int { return len(b.Lines) }

// AddColumn appends a column without cells. The result is valid until the next call.
func (b *Batch) AddColumn(name string) *Column {
	n := len(b.Columns)
	if n == cap(b.Columns) {
		b.Columns = append(b.Columns, Column{})
	}
	b.Columns = b.Columns[:n+1]
	c := &b.Columns[n]
	*c = Column{Name: name, Cells: c.Cells[:0], batch: b, spare: c.spare}
	return c
}

// RemoveColumn removes the column at index i.
func (b *Batch) RemoveColumn(i int) {
	last, removed := len(b.Columns)-1, b.Columns[i]
	copy(b.Columns[i:], b.Columns[i+1:])
	b.Columns[last] = removed // so that no two slots share their cells
	b.Columns = b.Columns[:last]
}

// AddConstant appends a column with one value in every row, or null for "".
func (b *Batch) AddConstant(name, value string) {
	c := b.AddColumn(name)
	c.constant = true
	var cell Cell
	if value != "" {
		cell = b.Append([]byte(value), Plain)
	}
	for range b.Rows() {
		c.Cells = append(c.Cells, cell)
	}
}

// Append copies a value to the end of Data and returns its cell.
func (b *Batch) Append(value []byte, class Class) Cell {
	start := len(b.Data)
	b.Data = append(b.Data, value...)
	return Cell{uint32(start), uint32(len(b.Data)), class}
}

// Bytes returns the text of a cell.
func (b *Batch) Bytes(c Cell) []byte { return b.Data[c.Start:c.End] }

// Raw returns a row as its file had it, or as a JSON object if that is not text.
func (b *Batch) Raw(row int) string {
	if row < len(b.Records) {
		return string(b.Bytes(b.Records[row]))
	}
	values := make(map[string]string, len(b.Columns))
	for i := range b.Columns {
		if text, ok := b.Columns[i].Value(row); ok {
			values[b.Columns[i].Name] = text
		}
	}
	raw, _ := json.Marshal(values) // a map of strings always encodes
	return string(raw)
}

// UseVector makes the column a typed one, and returns its vector to be reset and filled.
func (c *Column) UseVector() *Vector {
	if c.spare == nil {
		c.spare = new(Vector)
	}
	c.Typed = c.spare
	return c.Typed
}

// Len returns the number of rows.
func (c *Column) Len() int {
	if c.Typed != nil {
		return c.Typed.Len()
	}
	return len(c.Cells)
}

// Value returns a row's value as text, and false if it is null.
func (c *Column) Value(row int) (string, bool) {
	text, class := c.at(row, nil)
	return string(text), class != Null
}

// at returns a row's text. It spells a typed value in scratch.
func (c *Column) at(row int, scratch []byte) ([]byte, Class) {
	switch v := c.Typed; {
	case v == nil:
		return c.batch.Bytes(c.Cells[row]), c.Cells[row].Class
	case v.Nulls[row]:
		return nil, Null
	case v.Type.Kind.isNumber() || v.Type.Kind == Boolean:
		return v.AppendText(scratch, row), Literal
	default:
		return v.AppendText(scratch, row), Quoted
	}
}

// A BadRow is a row that cannot be loaded.
type BadRow struct {
	Member string
	Line   int64
	// Column is empty if the row as a whole is at fault.
	Column string
	// Problem says what is wrong and what to do.
	Problem string
	// Named has the remedies that Problem names.
	Named []remedy.Remedy
	Raw   string
	// Known has, by column, the values that can be trusted although the row is bad.
	Known map[string]string
}

// Remedies implements [remedy.Carrier].
func (r *BadRow) Remedies() []remedy.Remedy { return r.Named }

func (r *BadRow) Error() string {
	var s strings.Builder
	if r.Member != "" {
		fmt.Fprintf(&s, "member %q: ", r.Member)
	}
	fmt.Fprintf(&s, "line %d", r.Line)
	if r.Column != "" {
		fmt.Fprintf(&s, ", column %q", r.Column)
	}
	return s.String() + ": " + r.Problem
}
