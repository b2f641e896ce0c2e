package format

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/column"
)

// delimited reads CSV and its kin.
type delimited struct {
	*text
	kind     kind // "" if the file's name does not say
	splitter splitter
	grid     *grid // nil until the header has been found
}

func (d *delimited) fill(b *column.Batch) error {
	return d.scan(b, func(data []byte, final bool) (used int, err error) {
		if d.grid == nil {
			if used, err = d.readHeader(b, data, final); err != nil || d.grid == nil {
				return used, err
			}
		}
		return d.readRows(b, data, used, final)
	})
}

func (d *delimited) readRows(b *column.Batch, data []byte, used int, final bool) (int, error) {
	if len(b.Columns) == 0 {
		d.grid.begin(b)
	}
	for used < len(data) && !isFull(b) {
		r, err := d.splitter.split(b, data, used, final)
		if errors.Is(err, errShort) {
			break
		}
		if err != nil {
			return 0, atLine(d.line, err)
		}
		if r.strayQuote {
			addBadRow(b, d.line, cell(used, r.end), "a quoted field goes on after its closing quote; double the quotes inside it, or pass --quote none if quotes are plain text")
		} else {
			d.grid.add(b, d.splitter.cells, d.line, cell(used, r.end))
		}
		used, d.line = r.next, d.line+r.lines
	}
	if used > 0 {
		d.grid.end(b, final && used == len(data))
	}
	return used, nil
}

// readHeader settles the delimiter and the columns from the first rows. It
// leaves d.grid nil if it needs more text.
func (d *delimited) readHeader(b *column.Batch, data []byte, final bool) (used int, err error) {
	end, next, ok := endOfLine(data, 0, final)
	if !ok {
		return 0, nil
	}
	if bytes.IndexByte(data[:end], 0) >= 0 && bytes.Count(data[:end], []byte{0}) >= end/3 {
		return 0, atLine(d.line, errors.New("the text is full of NUL bytes; if it is UTF-16, pass --encoding utf-16le or --encoding utf-16be"))
	}
	if d.splitter.quote = d.quote; d.delimiter != "" {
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
	if !final && len(best.rows) < leastSample && len(data) < maxRecord/4 {
		return 0, nil
	}
	if d.kind == "" && d.splitter.delimiter == "" && !best.isTable() {
		return 0, errUnknownFormat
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

// delimiterHint returns the character that a line such as sep=; gives Excel.
func delimiterHint(line []byte) string {
	const prefix = "sep="
	line = bytes.Trim(line, `"`)
	if len(line) <= len(prefix) || !strings.EqualFold(string(line[:len(prefix)]), prefix) {
		return ""
	}
	_, size := utf8.DecodeRune(line[len(prefix):])
	hint := string(line[len(prefix):][:size])
	if len(bytes.Trim(line[len(prefix):], hint+",; ")) > 0 || hint == `"` {
		return ""
	}
	return hint
}

// A sample is the first rows of a file, as one delimiter splits them.
type sample struct {
	delimiter string
	rows      []sampleRow
	used      int // bytes, if there are no rows
	// agreeing rows have the commonest number of cells above one.
	agreeing int
	// score is higher for a likelier delimiter.
	score int
	err   error
}

func (s sample) isTable() bool { return s.agreeing == len(s.rows) && s.rows[0].isWordy() }

// likelyMark says how to read a number such as 1.234, going by the delimiter.
func (s sample) likelyMark() column.Mark {
	switch s.delimiter {
	case ";":
		return column.Comma
	case ",":
		return column.Point
	}
	return ""
}

// chooseSample tries each delimiter that the file may have.
func (d *delimited) chooseSample(b *column.Batch, data []byte, final bool) (best sample, err error) {
	usual := ","
	if d.splitter.delimiter != "" {
		usual = d.splitter.delimiter
	} else if d.kind == tsvKind {
		usual = "\t"
	}
	best = d.sample(b, data, final, usual)
	if d.splitter.delimiter != "" || d.kind == tsvKind && best.agreeing > 0 {
		return best, best.err
	}
	var rival sample
	const nearTop = 16 << 10
	for _, delimiter := range []string{"\t", ",", ";", "|"} {
		if delimiter == usual || !bytes.Contains(data[:min(len(data), nearTop)], []byte(delimiter)) {
			continue
		}
		s := d.sample(b, data, final, delimiter)
		switch {
		case s.agreeing == 0 || len(s.rows[0].cells) == 1 && (2*s.agreeing <= len(s.rows) || d.Header):
			// It is only a character in some of the values.
		case s.score > best.score, s.score == best.score && delimiter == "\t":
			best, rival = s, sample{}
		case s.score == best.score && best.delimiter != "\t":
			rival = s
		}
	}
	if rival.score > 0 {
		return best, fmt.Errorf("its fields may be separated by %q or by %q; say which with --delimiter", best.delimiter, rival.delimiter)
	}
	return best, best.err
}

func (d *delimited) sample(b *column.Batch, data []byte, final bool, delimiter string) sample {
	s, splitter := sample{delimiter: delimiter}, splitter{delimiter: delimiter, quote: d.quote}
	line, gap := d.line, false
	for at := 0; at < len(data) && len(s.rows) < sampleRows; {
		r, err := splitter.split(b, data, at, final)
		if err != nil {
			if len(s.rows) == 0 && !errors.Is(err, errShort) {
				s.err = atLine(line, err)
			}
			break
		}
		if isBlank(b, splitter.cells) {
			gap = true
		} else {
			row := sampleRow{line: line, next: r.next, afterGap: gap, malformed: r.strayQuote, cells: make([][]byte, len(splitter.cells))}
			for i, c := range splitter.cells {
				row.cells[i] = bytes.TrimSpace(b.Bytes(c))
			}
			s.rows, gap = append(s.rows, row), false
		}
		if at, line = r.next, line+r.lines; len(s.rows) == 0 {
			s.used = at
		}
	}
	var width int
	width, s.agreeing = commonWidth(s.rows)
	if s.score = 2 * s.agreeing; s.agreeing > 0 && len(s.rows[0].cells) == width && !s.rows[0].malformed {
		s.score++
	}
	return s
}
