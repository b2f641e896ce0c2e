package format

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

func isWorkbook(z *zip.Reader) bool {
	return slices.ContainsFunc(z.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, "xl/workbook.xml") })
}

// holdsCells reports whether a part of a workbook is a sheet or its shared
// strings, which excelize keeps on disk when they are large.
func holdsCells(part *zip.File) bool {
	name := strings.ToLower(part.Name)
	return path.Dir(name) == "xl/worksheets" && path.Ext(name) == ".xml" || name == "xl/sharedstrings.xml"
}

// A worksheet reads the rows of one sheet of a workbook.
type worksheet struct {
	*Reader
	name   string
	rows   *excelize.Rows
	raw    *excelize.Rows // the same rows unformatted, if values needs them
	values *cellValues
	line   int64
	// ahead holds rows that have been read but not added. It is empty only at the end.
	ahead []textRow
	added int64
	grid  *grid
	cells []column.Cell
	// trailerLine is set once the last row has proved to be the trailer.
	trailerLine []byte
	// These are as for [text].
	seeking, atHeader, pastTable bool
}

func (r *Reader) openWorkbook(z *zip.Reader, content *io.SectionReader, held *closers) (decoder, error) {
	inMemory := uint64(content.Size())
	for _, part := range z.File {
		if !holdsCells(part) || r.secret {
			inMemory += min(part.UncompressedSize64, maxWorkbook)
		}
	}
	if inMemory > maxWorkbook {
		return nil, fmt.Errorf("the workbook is larger than %d MiB, which is the limit; save it as CSV", maxWorkbook>>20)
	}
	values := &cellValues{doubtful: map[string]bool{}}
	if err := r.checkWorkbook(z, values); err != nil {
		return nil, err
	}
	var options excelize.Options
	if r.secret { // or it unpacks a large sheet to a temporary file
		options.UnzipXMLSizeLimit = maxWorkbook
	}
	book, err := excelize.OpenReader(content, options)
	if err != nil {
		return nil, damaged(xlsxKind, err)
	}
	held.add(func() { book.Close() })
	if err := readRenamedStyles(z, book); err != nil {
		return nil, damaged(xlsxKind, err)
	}
	if err := values.showWholeValues(book); err != nil {
		return nil, damaged(xlsxKind, err)
	}
	var sheets []*worksheet
	for _, name := range book.GetSheetList() {
		visible, _ := book.GetSheetVisible(name)
		if r.Sheet == "" && !visible || r.Sheet != "" && !strings.EqualFold(name, r.Sheet) {
			continue
		}
		w := &worksheet{Reader: r, name: name, values: values}
		if w.rows, err = book.Rows(name); err != nil {
			return nil, damaged(xlsxKind, err)
		}
		held.add(func() { w.rows.Close() })
		if values.longIntegers {
			if w.raw, err = book.Rows(name); err != nil {
				return nil, damaged(xlsxKind, err)
			}
			held.add(func() { w.raw.Close() })
		}
		if err := w.readAhead(sampleRows); err != nil {
			return nil, err
		}
		sheets = append(sheets, w)
	}
	if len(book.GetSheetList()) == 0 {
		return nil, damaged(xlsxKind, errors.New("it has no sheet"))
	}
	if len(sheets) == 0 {
		return nil, remedy.Errorf("the workbook has no such sheet as %q; pass %v with one of %q", r.Sheet, remedy.Option("sheet"), book.GetSheetList())
	}
	return r.chooseSheet(sheets)
}

// readRenamedStyles finds the styles under a name that excelize does not look
// for. Without them, dates would load as serial numbers.
func readRenamedStyles(z *zip.Reader, book *excelize.File) error {
	at := slices.IndexFunc(z.File, func(f *zip.File) bool {
		found, _ := path.Match("xl/style*.xml", strings.ToLower(f.Name))
		return found
	})
	if at < 0 || book.Styles.CellXfs != nil {
		return nil
	}
	part, err := z.File[at].Open()
	if err != nil {
		return err
	}
	defer part.Close()
	return xml.NewDecoder(part).Decode(book.Styles)
}

// checkWorkbook reads every part, since excelize takes a damaged one for a short one.
func (r *Reader) checkWorkbook(z *zip.Reader, values *cellValues) error {
	var held closers
	defer held.run()
	for _, part := range z.File {
		if strings.HasSuffix(part.Name, "/") {
			continue
		}
		body, err := r.openMember(part, &held)
		if err != nil {
			return err
		}
		if holdsCells(part) {
			err = values.survey(body)
		} else {
			_, err = io.Copy(io.Discard, body)
		}
		if held.run(); err != nil {
			return damaged(xlsxKind, err)
		}
	}
	if values.neededStrings > values.sharedStrings {
		return damaged(xlsxKind, errors.New("its cells refer to texts that it lacks"))
	}
	return nil
}

// chooseSheet returns the one sheet with a table. Sheets of one column are taken
// for notes if another has more.
func (r *Reader) chooseSheet(sheets []*worksheet) (*worksheet, error) {
	var tables, notes []*worksheet
	for _, w := range sheets {
		if slices.ContainsFunc(w.ahead, func(row textRow) bool { return row.filled() > 1 }) {
			tables = append(tables, w)
		} else if len(w.ahead) > 0 {
			notes = append(notes, w)
		}
	}
	if len(tables) == 0 {
		tables, notes = notes, nil
	}
	switch len(tables) {
	case 0:
		return sheets[max(slices.IndexFunc(sheets, func(w *worksheet) bool { return w.seeking }), 0)], nil
	case 1:
		for _, w := range notes {
			r.note("read the sheet %q and ignored %q (%v overrides)", tables[0].name, w.name, remedy.Set("sheet", w.name))
		}
		return tables[0], nil
	}
	var names []string
	for _, w := range tables {
		names = append(names, w.name)
	}
	return nil, remedy.Errorf("the workbook has tables on the sheets %q; choose one, as with %v", names, remedy.Set("sheet", names[0]))
}

// readAhead reads until n rows are waiting or the sheet ends.
func (w *worksheet) readAhead(n int) error {
	gap, gapEnds := false, false
	for len(w.ahead) < n && w.rows.Next() {
		values, err := w.readRow()
		if err != nil {
			return damaged(xlsxKind, err)
		}
		w.line++
		if len(values) > maxColumns {
			return atLine(w.line, errTooManyColumns)
		}
		row := textRow{line: w.line, afterGap: gap, gapEnds: gapEnds, cells: make([][]byte, len(values))}
		for i, value := range values {
			// Shared strings are a compression of their own.
			if w.expanded += int64(len(value)); tooExpanded(w.expanded, w.stored.count) {
				return errExpands
			}
			row.cells[i] = w.values.spell(value)
		}
		for len(row.cells) > 0 && len(row.cells[len(row.cells)-1]) == 0 {
			row.cells = row.cells[:len(row.cells)-1]
		}
		row.text = bytes.Join(row.cells, []byte(","))
		switch row.ends = w.endsTable(row.text); {
		case w.line <= int64(w.Skip):
		case row.filled() == 0:
			gap, gapEnds = true, gapEnds || row.ends
		case w.headerLine != nil && !w.atHeader:
			if w.seeking, w.atHeader = true, w.headerLine.Match(row.text); w.atHeader {
				w.ahead, gap, gapEnds = append(w.ahead, row), false, false
			}
		case !w.isCommentLine(row.text):
			w.ahead, gap, gapEnds = append(w.ahead, row), false, false
		}
	}
	if err := w.rows.Error(); err != nil {
		return damaged(xlsxKind, err)
	}
	return nil
}

func (w *worksheet) readRow() ([]string, error) {
	values, err := w.rows.Columns()
	if err != nil || w.raw == nil || !w.raw.Next() {
		return values, err
	}
	raw, err := w.raw.Columns(excelize.Options{RawCellValue: true})
	for i, value := range raw[:min(len(raw), len(values))] {
		if isLongInteger(value) {
			values[i] = value
		}
	}
	return values, err
}

func (w *worksheet) fill(b *column.Batch) error {
	if len(w.ahead) == 0 {
		return w.end()
	}
	if w.grid == nil {
		if err := w.readHeader(); err != nil {
			return err
		}
	}
	w.grid.begin(b)
	for !isFull(b) && len(b.Data) < maxRecord {
		if err := w.readAhead(2); err != nil {
			return err
		}
		if len(w.ahead) == 0 {
			break
		}
		row := w.ahead[0]
		w.ahead = w.ahead[1:]
		record := bytes.Join(row.cells, []byte(","))
		if len(w.ahead) == 0 && w.trailer != nil {
			if w.trailerLine = w.matchTrailer(record); w.trailerLine == nil {
				return w.missingTrailer(record)
			}
			break
		}
		if w.pastTable = w.pastTable || row.ends || row.gapEnds && w.added+int64(b.Rows()+len(b.Bad)) > 0; w.pastTable {
			continue // to the trailer
		}
		if row.afterGap {
			w.grid.addGap(b)
		}
		w.cells = w.cells[:0]
		for i := range max(len(row.cells), len(w.grid.names)) {
			w.cells = append(w.cells, b.Append(row.cell(i), w.values.class(row.cell(i))))
		}
		if err := w.grid.add(b, w.cells, row.line, b.Append(record, column.Plain)); err != nil {
			return err
		}
	}
	w.added += int64(b.Rows() + len(b.Bad))
	w.grid.end(b, len(w.ahead) == 0)
	return nil
}

func (w *worksheet) readHeader() (err error) {
	// A sheet leaves out the empty cells at the end of each row.
	width := 0
	for _, row := range w.ahead {
		width = max(width, len(row.cells))
	}
	for i, row := range w.ahead {
		w.ahead[i].cells = append(row.cells, make([][]byte, width-len(row.cells))...)
	}
	var skipped int
	if w.grid, skipped, err = w.newGrid(w.ahead); err != nil {
		return err
	}
	// A number that was left as text was most likely not in the workbook's notation.
	w.ahead, w.grid.likely = w.ahead[skipped:], column.Comma
	return nil
}

func (w *worksheet) end() error {
	if err := w.grid.checkEnd(); err != nil {
		return err
	}
	switch {
	case w.seeking && !w.atHeader:
		return w.missingHeaderLine()
	case w.trailer == nil:
	case w.trailerLine == nil:
		return w.missingTrailer(nil)
	default:
		if err := w.checkRowCount(w.trailerLine, w.added); err != nil {
			return err
		}
	}
	return io.EOF
}
