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

// scanLines calls add for each line that is not blank, after one call of begin.
func (t *text) scanLines(b *column.Batch, begin func(), add func(record column.Cell)) error {
	return t.scan(b, func(data []byte, final bool) (used int, err error) {
		for ; !isFull(b); t.line++ {
			end, next, ok := endOfLine(data, used, final)
			if !ok {
				break
			}
			if used == 0 {
				begin()
			}
			if len(bytes.TrimSpace(data[used:end])) > 0 {
				add(cell(used, end))
			}
			used = next
		}
		return used, nil
	})
}
