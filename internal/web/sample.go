package web

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"example.com/sluice/discover"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service"
	"example.com/sluice/store"
)

const (
	sampleRows = 6
	// sampleRequests bounds the search for a file to sample, as a preview is bounded.
	sampleRequests = 200
)

// A sampleView shows how the start of one entry's first file would load.
type sampleView struct {
	scan.Sample
	// file is empty if none was found.
	file string
	// slices are the first lines, cut by a fixed-width layout.
	slices []slice
}

func (a *app) showSample(r *request, w *wizard) (templ.Component, error) {
	at, ok := r.position("at", len(w.draft.TransferEntity))
	if !ok {
		return nil, service.ErrNotFound
	}
	e := w.draft.TransferEntity[at]
	reading := w.Datastore.ReadingFor(e)
	var v sampleView
	err := a.service.WithSource(r.ctx, w.Datastore.ID, func(source *engine.Source) error {
		object, err := firstFile(r.ctx, source, e.Selection)
		if err != nil || object.Key == "" {
			return err
		}
		reading.Keys = source.Keys
		file := format.File{Store: source.Store, Object: object, Options: reading}
		v.file, v.Sample = source.Below(object.Key), scan.SampleOf(r.ctx, file, e.Reshaping, sampleRows).Spelled(asLabel)
		// Whole lines would show the values that are dropped or hashed.
		if (reading.Format == "fixed" || len(reading.Layout) > 0) && len(e.Drop)+len(e.Hash) == 0 {
			file.Options = &format.Options{Format: "lines", Encoding: reading.Encoding, Skip: reading.Skip}
			file.Options.Member, file.Options.Keys = reading.Member, reading.Keys
			v.slices = cutLines(scan.SampleOf(r.ctx, file, reshape.Options{}, sampleRows).Rows, reading)
		}
		return nil
	})
	return samplePanel(v), err
}

// firstFile returns the first selected file that is not empty, or a zero Object.
func firstFile(ctx context.Context, source *engine.Source, selection engine.Selection) (store.Object, error) {
	p, err := source.Compile(selection, time.Now())
	if err != nil {
		return store.Object{}, err
	}
	for object, err := range discover.Files(ctx, source.Store, p, discover.Options{MaxRequests: sampleRequests}) {
		if errors.Is(err, discover.ErrBudget) {
			break
		}
		if err != nil || object.Size > 0 {
			return object, err
		}
	}
	return store.Object{}, nil
}

// A slice is one field of a layout, or a gap between two, down all the sample lines.
type slice struct {
	name string // empty for a gap
	// texts starts with the ruler.
	texts []string
}

func cutLines(rows [][]*string, reading *format.Options) (cut []slice) {
	lines, longest := [][]string{nil}, 0
	for _, row := range rows {
		if row[0] != nil {
			lines = append(lines, units(*row[0], reading.LayoutUnit == "bytes"))
			longest = max(longest, len(lines[len(lines)-1]))
		}
	}
	lines[0] = ruler(longest)
	add := func(name string, from, to int) {
		s := slice{name: name}
		for _, line := range lines {
			s.texts = append(s.texts, strings.Join(line[min(max(from, 0), len(line)):min(max(to, from, 0), len(line))], ""))
		}
		cut = append(cut, s)
	}
	end := 0
	for _, field := range reading.Layout {
		start := pick(field.Start > 0, field.Start-1, end)
		if start > end {
			add("", end, start)
		}
		end = start + field.Width
		add(field.Name, start, end)
	}
	if end < longest {
		add("", end, longest)
	}
	return cut
}

// units splits a line into what a layout counts. A character's later bytes are empty.
func units(line string, bytes bool) (all []string) {
	for char := range strings.SplitSeq(line, "") {
		if all = append(all, char); bytes {
			all = append(all, make([]string, len(char)-1)...)
		}
	}
	return all
}

// ruler marks positions as ····+···10····+···20.
func ruler(length int) []string {
	var marks strings.Builder
	for tens := 10; tens < length+10; tens += 10 {
		number := strconv.Itoa(tens)
		marks.WriteString("····+" + strings.Repeat("·", 5-len(number)) + number)
	}
	return strings.Split(marks.String(), "")[:length]
}
