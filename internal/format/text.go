package format

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/remedy"
)

const (
	// window is how much text a batch is cut from, unless one record needs more.
	window = 256 << 10
	// lookahead is read beyond the window, to see whether a line is the last.
	lookahead = 4 << 10
)

var windows = sync.Pool{New: func() any { return new([window + lookahead]byte) }}

// text is a file's characters as valid UTF-8, a window at a time. It deals with
// what the text formats share: encodings, skipped lines and the trailer.
type text struct {
	*Reader
	source io.Reader
	// recoded says that a decoder has put U+FFFD in place of invalid bytes.
	recoded bool
	// unlined says that lines may be endless, so the last is not held back.
	unlined bool

	// buffer[next:ready] may be parsed, and buffer[:checked] is known to be valid.
	buffer               []byte
	next, ready, checked int
	ended                bool
	line                 int64 // of buffer[next]
	rows                 int64
	trailerLine          []byte
	// seeking says that text has been passed over in search of the header's line, and
	// atHeader that it was found. pastTable says that the until pattern has matched.
	seeking, atHeader, pastTable bool
}

func (r *Reader) openText(body *bufio.Reader, held *closers) *text {
	var decoder transform.Transformer = transform.Nop
	if r.encoding != nil {
		decoder = r.encoding.NewDecoder()
	}
	mark, _ := body.Peek(2)
	buffer := windows.Get().(*[window + lookahead]byte)
	held.add(func() { windows.Put(buffer) })
	return &text{
		Reader: r, source: transform.NewReader(body, unicode.BOMOverride(decoder)),
		recoded: r.encoding != nil || string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff",
		buffer:  buffer[:0], line: 1,
	}
}

// A scanner adds the whole records at the start of data, which is its batch's,
// and advances the text's line. It returns the number of bytes that it used,
// which may be zero, to ask for more, unless data is final.
type scanner func(data []byte, final bool) (used int, err error)

// scan offers the next text to a scanner.
func (t *text) scan(b *column.Batch, scan scanner) error {
	if t.line <= int64(t.Skip) {
		scan = t.skipLines
	} else if t.pastTable {
		scan = t.passRest
	}
	for span := window; span <= maxRecord; span *= 2 {
		if !t.ended && (span > window || t.ready-t.next < window/2) {
			if err := t.read(span); err != nil {
				return err
			}
		}
		if t.ended && t.next >= t.ready {
			return t.end()
		}
		end := min(t.ready, t.next+span)
		b.Data = append(b.Data[:0], t.buffer[t.next:end]...)
		used, err := scan(b.Data, t.ended && end == t.ready)
		if used > 0 || err != nil {
			t.next += used
			t.rows += int64(b.Rows() + len(b.Bad))
			return err
		}
	}
	return atLine(t.line, errTooLong)
}

func (t *text) end() error {
	if 1 < t.line && t.line <= int64(t.Skip) {
		t.note("found no rows in a file that has fewer lines than %v skips", remedy.Option("skip"))
	}
	if t.seeking && !t.atHeader {
		return t.missingHeaderLine()
	}
	if t.trailerLine != nil {
		if err := t.checkRowCount(t.trailerLine, t.rows); err != nil {
			return err
		}
	}
	return io.EOF
}

func (t *text) skipLines(data []byte, final bool) (used int, err error) {
	for ; t.line <= int64(t.Skip); t.line++ {
		_, next, ok := endOfLine(data, used, final)
		if !ok {
			break
		}
		used = next
	}
	return used, nil
}

// read tops the buffer up to span bytes.
func (t *text) read(span int) error {
	t.buffer = append(t.buffer[:0], t.buffer[t.next:]...)
	t.next, t.checked = 0, t.checked-t.next
	want := span + lookahead
	t.buffer = slices.Grow(t.buffer, max(want-len(t.buffer), 0))
	for len(t.buffer) < want && !t.ended {
		n, err := t.source.Read(t.buffer[len(t.buffer):want])
		t.buffer, t.ended = t.buffer[:len(t.buffer)+n], err == io.EOF
		if err != nil && !t.ended {
			return err
		}
	}
	if err := t.validate(); err != nil {
		return err
	}
	t.ready = t.checked
	if t.unlined {
		return nil
	}
	// The last line with anything on it waits until it is known not to be the trailer.
	const endOfFile = "\x1a" // as DOS marks it
	content := bytes.TrimRight(t.buffer, " \t\r\n"+endOfFile)
	last := bytes.LastIndexAny(content, "\r\n") + 1
	switch {
	case !t.ended:
		t.ready = min(last, t.checked)
	case t.trailer != nil:
		t.ready, t.trailerLine = last, bytes.TrimRight(t.buffer[last:], "\r\n"+endOfFile)
		if t.trailerLine = t.matchTrailer(t.trailerLine); t.trailerLine == nil {
			return t.missingTrailer(content[last:])
		}
	default:
		t.ready = len(bytes.TrimSuffix(t.buffer, []byte(endOfFile)))
	}
	return nil
}

// validate checks the bytes that are new, up to the last whole character.
func (t *text) validate() error {
	end := len(t.buffer)
	if !t.ended {
		for end--; end > len(t.buffer)-utf8.UTFMax && !utf8.RuneStart(t.buffer[end]); {
			end--
		}
	}
	if end <= t.checked {
		return nil
	}
	fresh := t.buffer[t.checked:end]
	if utf8.Valid(fresh) && (!t.recoded || !bytes.Contains(fresh, []byte("\uFFFD"))) {
		t.checked = end
		return nil
	}
	at := t.checked + bytes.IndexRune(fresh, utf8.RuneError)
	problem := remedy.Errorf("the text is not valid UTF-8; pass the file's character set, such as %v", remedy.Set("encoding", "windows-1252"))
	if t.recoded {
		problem = remedy.Errorf("the text is not valid in its character set; pass the right one with %v", remedy.Option("encoding"))
	}
	return atLine(t.line+countLines(t.buffer[:at]), problem)
}

func atLine(line int64, err error) error { return fmt.Errorf("line %d: %w", line, err) }
