package format

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

// noDelimiter is never in valid text, so it leaves each line one field.
const noDelimiter = "\xff"

// usualDelimiters are those that are chosen unasked. Hive writes the last.
var usualDelimiters = [...]string{"\t", ",", ";", "|", "\x01"}

// parseDelimiter reads a name, or characters with escapes such as \t, \001 and \x1f.
func parseDelimiter(text string) string {
	switch strings.ToLower(text) {
	case "tab", `\t`:
		return "\t"
	case "comma":
		return ","
	case "semicolon":
		return ";"
	case "pipe":
		return "|"
	case "space":
		return " "
	case "none":
		return noDelimiter
	}
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		return unescaped
	}
	return text // as a lone backslash is
}

func tryDelimiter(delimiter string) remedy.Remedy {
	return remedy.Set("delimiter", escapeControls(delimiter))
}

// delimiterHint returns the character that a line such as sep=; gives Excel.
func delimiterHint(line []byte) string {
	const prefix = "sep="
	line = bytes.Trim(line, `"`)
	if len(line) <= len(prefix) || !hasPrefixFold(line, prefix) {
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
	rows      []textRow
	used      int // bytes, if there are no rows
	// end is where the until pattern ends the table, or zero.
	end int
	// whole says that no more text would add to the rows.
	whole bool
	// agreeing rows have the commonest number of cells above one.
	agreeing int
	// score is higher for a likelier delimiter.
	score int
	err   error
}

func (s sample) isEven() bool  { return s.agreeing == len(s.rows) }
func (s sample) isTable() bool { return s.isEven() && s.rows[0].isWordy() }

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
	if d.until != nil {
		// All are judged by the same text, though only the right one may see the table end.
		for _, delimiter := range usualDelimiters {
			if end := d.sample(b, data, final, delimiter).end; end > 0 {
				data, final = data[:end], true
			}
		}
		best = d.sample(b, data, final, usual)
	}
	var rival sample
	const nearTop = 16 << 10
	for _, delimiter := range usualDelimiters {
		if delimiter == usual || !bytes.Contains(data[:min(len(data), nearTop)], []byte(delimiter)) {
			continue
		}
		s := d.sample(b, data, final, delimiter)
		// Values seldom hold control characters, so those win a tie.
		switch {
		case s.agreeing == 0 || len(s.rows[0].cells) == 1 && (2*s.agreeing <= len(s.rows) && !d.hasTable(s) || d.Header || d.headerLine != nil):
			// It is only a character in some of the values.
		case s.score > best.score, s.score == best.score && delimiter < " ":
			best, rival = s, sample{}
		case s.score == best.score && best.delimiter >= " ":
			rival = s
		}
	}
	if rival.score > 0 {
		return best, remedy.Errorf("its fields may be separated by %q or by %q; pass %v or %v", best.delimiter, rival.delimiter, tryDelimiter(best.delimiter), tryDelimiter(rival.delimiter))
	}
	return best, best.err
}

// hasTable reports whether somewhere in a sample there are names above figures.
func (d *delimited) hasTable(s sample) bool {
	for i, row := range s.rows[:len(s.rows)-1] {
		if len(row.cells) > 1 && len(row.cells) == len(s.rows[i+1].cells) && !row.hasFigure() && d.headsValues(s.rows[i:i+2]) {
			return true
		}
	}
	return false
}

// checkDelimiter objects if the rows are all divided by something that was not chosen.
func (d *delimited) checkDelimiter(b *column.Batch, data []byte, final bool, chosen sample) error {
	first := chosen.rows[0].text
	splitsEvenly := func(delimiter string) bool {
		return delimiter != chosen.delimiter && bytes.Contains(first, []byte(delimiter)) && d.sample(b, data, final, delimiter).isEven()
	}
	if chosen.agreeing > 0 {
		// The delimiter may be only the middle of one such as ~|~.
		at := slices.IndexFunc(chosen.rows, func(row textRow) bool { return len(row.cells) > 1 })
		whole := widenDelimiter(chosen.rows[at].text, chosen.delimiter)
		if whole == chosen.delimiter || d.splitter.delimiter != "" || d.sample(b, data, final, whole).agreeing < chosen.agreeing {
			return nil
		}
		return remedy.Errorf("its fields may be separated by %q or by %q; pass %v or %v", whole, chosen.delimiter, tryDelimiter(whole), tryDelimiter(chosen.delimiter))
	}
	if chosen.delimiter == noDelimiter || len(d.Columns) == 1 {
		return nil
	}
	others := append(oddDelimiters(first), usualDelimiters[:]...)
	at := slices.IndexFunc(others, splitsEvenly)
	if at < 0 {
		return nil
	}
	return remedy.Errorf("no line has the delimiter %q, but each has %q; pass %v, or %v if the file has only one column",
		chosen.delimiter, others[at], tryDelimiter(others[at]), remedy.Set("delimiter", "none"))
}

// delimiterSigns are what delimiters of several characters are made of.
const delimiterSigns = "~^|:*#@$!;"

// widenDelimiter returns the first delimiter in text with the signs around it.
func widenDelimiter(text []byte, delimiter string) string {
	before, after, _ := bytes.Cut(text, []byte(delimiter))
	signs := strings.ReplaceAll(delimiterSigns, delimiter, "")
	left := string(before[len(bytes.TrimRight(before, signs)):])
	right := string(after[:len(after)-len(bytes.TrimLeft(after, signs))])
	// A sign on one side only may be a value's, as in 5$,1.
	if whole := left + delimiter + right; len(whole) <= maxDelimiter && (left != "" && right != "" || strings.Trim(left+right, "~^") == "") {
		return whole
	}
	return delimiter
}

// oddDelimiters returns the runs of signs in text that are unlikely to be part of a value.
func oddDelimiters(text []byte) (found []string) {
	const maxTried = 4
	for run := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r >= ' ' && !strings.ContainsRune(delimiterSigns+"¦§", r) }) {
		odd := len(run) > 1 || run[0] < ' ' || run[0] == '~' || run[0] == '^'
		if odd && len(run) <= maxDelimiter && !bytes.ContainsAny(run, "\r\n") && len(found) < maxTried && !slices.Contains(found, string(run)) && !bytes.HasPrefix(text, run) {
			found = append(found, string(run))
		}
	}
	return found
}

func (d *delimited) sample(b *column.Batch, data []byte, final bool, delimiter string) sample {
	s, splitter := sample{delimiter: delimiter}, splitter{delimiter: delimiter, quote: d.quote, backslash: d.backslash}
	row, at := textRow{line: d.line}, 0
	var spare [][]byte // for the cells of several rows
	for at < len(data) && len(s.rows) < sampleRows {
		if d.isCommentLine(data[at:]) && (at > 0 || !d.atHeader) {
			_, next, ok := endOfLine(data, at, final)
			if !ok {
				break
			}
			at, row.line = next, row.line+1
			continue
		}
		r, err := splitter.split(b, data, at, final)
		if err != nil {
			if len(s.rows) == 0 && !errors.Is(err, errShort) {
				s.err = atLine(row.line, d.explainSplit(err, data[at:]))
			}
			break
		}
		ends := d.until != nil && d.endsTable(firstLine(data[at:r.end]))
		if isBlank(b, splitter.cells) {
			row.afterGap, row.gapEnds = true, row.gapEnds || ends
		} else {
			row.text, row.next, row.ends, row.malformed = data[at:r.end], r.next, ends, r.strayQuote
			n := len(splitter.cells)
			if len(spare) < n {
				// A small file has few rows, and there may be millions of such files.
				rows := min(sampleRows-len(s.rows), 1+(len(data)-at)/(r.next-at))
				spare, s.rows = make([][]byte, n*rows), slices.Grow(s.rows, rows)
			}
			row.cells, spare = spare[:n:n], spare[n:]
			for i, c := range splitter.cells {
				row.cells[i] = bytes.TrimSpace(b.Bytes(c))
			}
			s.rows, row = append(s.rows, row), textRow{line: row.line}
		}
		at, row.line = r.next, row.line+r.lines
	}
	if len(s.rows) == 0 {
		s.used = at
	}
	end := d.tableEnd(s.rows)
	if s.whole = final; end < len(s.rows) {
		s.end, s.rows, s.whole = s.rows[end-1].next, s.rows[:end], true
	}
	var width int
	width, s.agreeing = commonWidth(s.rows)
	if s.score = 2 * s.agreeing; s.agreeing > 0 && len(s.rows[0].cells) == width && !s.rows[0].malformed {
		s.score++
	}
	return s
}
