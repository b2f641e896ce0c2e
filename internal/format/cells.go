package format

import (
	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// cell returns the cell for data[start:end], which is null if that is empty.
func cell(start, end int) column.Cell {
	if start == end {
		return column.Cell{}
	}
	return column.Cell{Start: uint32(start), End: uint32(end), Class: column.Plain}
}

// trimmedCell is like cell, without the spaces at either end.
func trimmedCell(data []byte, start, end int) column.Cell {
	for start < end && data[start] == ' ' {
		start++
	}
	for start < end && data[end-1] == ' ' {
		end--
	}
	return cell(start, end)
}

func addRow(b *column.Batch, line int64, record column.Cell) {
	b.Lines, b.Records = append(b.Lines, line), append(b.Records, record)
}

func addBadRow(b *column.Batch, line int64, record column.Cell, problem string) {
	b.Bad = append(b.Bad, &column.BadRow{Line: line, Problem: problem, Raw: string(b.Bytes(record))})
}

// addBadRowf is addBadRow for a problem that names remedies.
func addBadRowf(b *column.Batch, line int64, record column.Cell, format string, args ...any) {
	problem := remedy.Sprintf(format, args...)
	addBadRow(b, line, record, problem.Text)
	b.Bad[len(b.Bad)-1].Named = problem.Remedies
}

func isFull(b *column.Batch) bool {
	return b.Rows()+len(b.Bad) >= column.MaxRows || b.Rows()*len(b.Columns) >= maxCells
}
