package format

import (
	"context"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/eof"
)

// A Strip is one field of a layout, or a gap between two, down some lines.
type Strip struct {
	// Name is empty for a gap. Start and End count the layout's units, from zero.
	Name       string
	Start, End int
	Texts      []string
}

// Strips cuts the first lines of a fixed-width file where its reader does, whether or not they fit the layout.
func Strips(ctx context.Context, file File, limit int) (strips []Strip, err error) {
	defer FailOnPanic(&err)
	given := *file.Options
	ruled := Options{Encoding: given.Encoding, Layout: given.Layout, LayoutUnit: given.LayoutUnit}
	s, err := ruled.settings()
	if err != nil {
		return nil, err
	}
	file.Options, file.Peek = &Options{Format: "lines", Encoding: given.Encoding, Skip: given.Skip, Comment: given.Comment}, true
	file.Options.Member, file.Options.Keys = given.Member, given.Keys
	lines, err := firstLines(ctx, file, limit)
	if err != nil {
		return nil, err
	}
	f, longest, end := fixed{text: &text{Reader: &Reader{settings: s}}}, 0, 0
	for _, line := range lines {
		longest = max(longest, f.measure([]byte(line)))
	}
	for _, slot := range s.layout {
		if slot.start > end {
			strips = append(strips, Strip{Start: end, End: slot.start})
		}
		strips, end = append(strips, Strip{Name: slot.Name, Start: slot.start, End: slot.end}), max(end, slot.end)
	}
	if end < longest {
		strips = append(strips, Strip{Start: end, End: longest})
	}
	for _, line := range lines {
		length := f.measure([]byte(line))
		// A character that a cut runs through goes with the field in which it starts.
		offset := func(position int) int {
			for position = min(position, length); f.offset(position) < 0; {
				position++
			}
			return f.offset(position)
		}
		for i, strip := range strips {
			strips[i].Texts = append(strip.Texts, strings.ToValidUTF8(line[offset(strip.Start):offset(strip.End)], string(utf8.RuneError)))
		}
	}
	for i := range strips {
		strips[i].End = max(min(strips[i].End, longest), strips[i].Start)
	}
	return strips, nil
}

func firstLines(ctx context.Context, file File, limit int) (lines []string, err error) {
	r, err := Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	b, err := r.Next()
	if eof.Reached(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer b.Release()
	for row := range min(b.Rows(), limit) {
		if line, ok := b.Columns[0].Value(row); ok {
			lines = append(lines, strings.Clone(line))
		}
	}
	return lines, nil
}
