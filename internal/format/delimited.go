package format

import (
	"bytes"
	"errors"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
)

// delimited reads CSV and its kin.
type delimited struct {
	*text
	kind     kind // "" if the file's name does not say
	splitter splitter
	grid     *grid // nil until the header has been found
}

func (d *delimited) fill(b *column.Batch) error {
	err := d.scan(b, func(data []byte, final bool) (used int, err error) {
		if d.headerLine != nil && !d.atHeader {
			if used = d.seekHeader(data, final); used > 0 || !d.atHeader {
				return used, nil
			}
		}
		if d.grid == nil {
			if used, err = d.readHeader(b, data, final); err != nil || d.grid == nil {
				return used, err
			}
		}
		return d.readRows(b, data, used, final)
	})
	if eof.Reached(err) {
		if err := d.grid.checkEnd(); err != nil {
			return err
		}
	}
	return err
}

func (d *delimited) readRows(b *column.Batch, data []byte, used int, final bool) (int, error) {
	if len(b.Columns) == 0 {
		d.grid.begin(b)
	}
	bounded := d.until != nil || len(d.comment) > 0
	// Blank lines are read past the end of a batch, so that it knows if it is the last.
	for used < len(data) && (!isFull(b) || data[used] == '\n' || data[used] == '\r') {
		if bounded {
			end, next, ok := endOfLine(data, used, final)
			if !ok {
				break
			}
			if d.endsTable(data[used:end]) && (b.Rows()+len(b.Bad) > 0 || d.rows > 0 || used < end) {
				d.pastTable, used, d.line = true, next, d.line+1
				break
			}
			if d.isCommentLine(data[used:end]) {
				used, d.line = next, d.line+1
				continue
			}
		}
		r, err := d.splitter.split(b, data, used, final)
		if errors.Is(err, errShort) {
			break
		}
		if err != nil {
			return 0, atLine(d.line, d.explainSplit(err, data[used:]))
		}
		if r.strayQuote {
			d.addStrayQuote(b, cell(used, r.end))
		} else if err := d.grid.add(b, d.splitter.cells, d.line, cell(used, r.end)); err != nil {
			return 0, err
		}
		used, d.line = r.next, d.line+r.lines
	}
	if used > 0 {
		d.grid.end(b, d.pastTable || final && used == len(data))
	}
	return used, nil
}

func (d *delimited) addStrayQuote(b *column.Batch, record column.Cell) {
	const problem = "a quoted field goes on after its closing quote"
	d.grid.resume()
	if d.mayEscape(b.Bytes(record)) {
		addBadRowf(b, d.line, record, problem+"; pass %v if a backslash escapes the quotes inside it", tryEscape)
	} else {
		addBadRowf(b, d.line, record, problem+"; double the quotes inside it, or pass %v if quotes are plain text", remedy.Set("quote", "none"))
	}
}

// explainSplit adds advice to a splitter's error in the text from here on.
func (d *delimited) explainSplit(err error, rest []byte) error {
	switch {
	case !errors.Is(err, errUnclosed):
		return err
	case !d.backslash && bytes.Contains(rest, []byte{'\\', d.quote}):
		return remedy.Errorf("%w; the file may be cut short, or pass %v if a backslash escapes its quotes", err, tryEscape)
	}
	return remedy.Errorf("%w; the file may be cut short, or pass %v if its quotes are plain text", err, remedy.Set("quote", "none"))
}

// readHeader settles the delimiter and the columns from the first rows. It
// leaves d.grid nil if it needs more text.
func (d *delimited) readHeader(b *column.Batch, data []byte, final bool) (used int, err error) {
	end, next, ok := endOfLine(data, 0, final)
	if !ok {
		return 0, nil
	}
	if bytes.IndexByte(data[:end], 0) >= 0 && bytes.Count(data[:end], []byte{0}) >= end/3 && d.delimiter != "\x00" {
		order := "utf-16le"
		if data[0] == 0 {
			order = "utf-16be"
		}
		return 0, atLine(d.line, remedy.Errorf("the text is full of NUL bytes; if it is UTF-16, pass %v", remedy.Set("encoding", order)))
	}
	if d.splitter.quote, d.splitter.backslash = d.quote, d.backslash; d.delimiter != "" {
		d.splitter.delimiter = d.delimiter
	}
	if hint := delimiterHint(data[:end]); hint != "" {
		if d.delimiter == "" {
			d.splitter.delimiter = hint
		}
		d.line++
		return next, nil
	}
	best, err := d.chooseSample(b, data, final)
	if err != nil || len(best.rows) == 0 {
		d.line += countLines(data[:best.used])
		return best.used, err
	}
	if !best.whole && len(best.rows) < minSample+d.HeaderRows && len(data) < maxRecord/4 {
		return 0, nil
	}
	if d.kind == "" && d.splitter.delimiter == "" && !best.isTable() {
		return 0, errUnknownFormat
	}
	if err := d.checkDelimiter(b, data, final, best); err != nil {
		return 0, err
	}
	grid, skipped, err := d.newGrid(best.rows)
	if err != nil {
		return 0, err
	}
	d.grid, d.splitter.delimiter = grid, best.delimiter
	grid.likely = best.likelyMark()
	if skipped > 0 {
		used = best.rows[skipped-1].next
	}
	d.line += countLines(data[:used])
	return used, nil
}
