package format

import (
	"bytes"

	"example.com/sluice/internal/column"
)

// lines reads each line that is not blank as one text.
type lines struct{ *text }

func (l *lines) fill(b *column.Batch) error {
	return l.scanLines(b, func() { b.AddColumn("line").Declared.Kind = column.Text }, func(record column.Cell) {
		b.Columns[0].Cells = append(b.Columns[0].Cells, record)
		addRow(b, l.line, record)
	})
}

// scanLines calls add for each line of the table that is not blank or a comment,
// after one call of begin.
func (t *text) scanLines(b *column.Batch, begin func(), add func(record column.Cell)) error {
	return t.scan(b, func(data []byte, final bool) (used int, err error) {
		if t.headerLine != nil && !t.atHeader {
			if used = t.seekHeader(data, final); t.atHeader {
				_, used, _ = endOfLine(data, used, final)
				t.line++
			}
			return used, nil
		}
		for ; !t.pastTable; t.line++ {
			end, next, ok := endOfLine(data, used, final)
			line := data[used:end]
			blank := len(bytes.TrimSpace(line)) == 0
			if !ok || !blank && isFull(b) {
				break
			}
			if used == 0 {
				begin()
			}
			t.pastTable = t.endsTable(line) && (!blank || t.rows > 0 || b.Rows()+len(b.Bad) > 0)
			if !blank && !t.pastTable && !t.isCommentLine(line) {
				add(cell(used, end))
			}
			used = next
		}
		return used, nil
	})
}
