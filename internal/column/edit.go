package column

// IsConstant reports whether the column's values come from outside the file's rows.
func (c *Column) IsConstant() bool { return c.constant }

// Text returns a row's value, which is empty for null. A typed value is spelled in scratch.
func (c *Column) Text(row int, scratch []byte) []byte {
	text, _ := c.at(row, scratch)
	return text
}

// Untype makes a typed column one of cells, which spell its values.
func (c *Column) Untype() {
	if c.Typed == nil {
		return
	}
	c.Cells = c.Cells[:0]
	var scratch [64]byte
	for row := range c.Typed.Len() {
		var cell Cell
		if text, class := c.at(row, scratch[:0]); class != Null {
			cell = c.batch.Append(text, class)
		}
		c.Cells = append(c.Cells, cell)
	}
	c.Typed = nil
}

// Rewrite makes the column text, with rewrite's result in place of each value that
// is not empty. That function appends to dst.
func (c *Column) Rewrite(rewrite func(dst, value []byte) []byte) {
	c.Untype()
	b := c.batch
	for row, cell := range c.Cells {
		if cell.Start < cell.End {
			start := len(b.Data)
			b.Data = rewrite(b.Data, b.Bytes(cell))
			c.Cells[row] = Cell{uint32(start), uint32(len(b.Data)), Quoted}
		}
	}
	c.Declared, c.own = Type{Kind: Text}, 0
}

// DropRows removes rows, which must be ascending and distinct.
func (b *Batch) DropRows(rows []int) {
	if len(rows) == 0 {
		return
	}
	b.Lines, b.Records = without(b.Lines, rows), without(b.Records, rows)
	for i := range b.Columns {
		c := &b.Columns[i]
		if c.Cells = without(c.Cells, rows); c.Typed != nil {
			c.Typed.Drop(rows)
		}
	}
}
