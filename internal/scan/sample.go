package scan

import (
	"context"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
)

// A Sample shows how the start of a file would load. Later rows may yet change a type.
type Sample struct {
	Columns []Column `json:"columns,omitempty"`
	// Rows have a value for each column, which is nil for null.
	Rows  [][]*string `json:"rows,omitempty"`
	Notes []string    `json:"notes,omitempty"`
	// Problem says why the file, as far as it was read, would not load.
	Problem string `json:"problem,omitempty"`
}

// A Column is one column of a sample.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// maxValue is the most bytes that a sample keeps of one value.
const maxValue = 1000

// SampleOf reads the first batch of a file, and keeps up to this many of its rows.
func SampleOf(ctx context.Context, file format.File, rows int) Sample {
	s, err := sampleOf(ctx, file, rows)
	if err != nil {
		return Sample{Problem: err.Error()}
	}
	return s
}

func sampleOf(ctx context.Context, file format.File, rows int) (s Sample, err error) {
	defer format.FailOnPanic(&err)
	file.Glance = true
	r, err := format.Open(ctx, file)
	if err != nil {
		return s, err
	}
	defer r.Close()
	b, err := r.Next()
	if eof.Reached(err) {
		return Sample{Notes: []string{"the file has no rows"}}, nil
	}
	if err != nil {
		return s, err
	}
	defer b.Release()
	for _, note := range r.Notes() {
		s.Notes = append(s.Notes, note.Text)
	}
	if len(b.Bad) > 0 {
		s.Problem = b.Bad[0].Error()
	}
	s.Rows = make([][]*string, max(min(rows, b.Rows()), 0))
	for i := range b.Columns {
		s.addColumn(b, i)
	}
	return s, nil
}

func (s *Sample) addColumn(b *column.Batch, i int) {
	c := &b.Columns[i]
	var profile column.Profile
	profile.Add(c)
	target, err := column.Target{}.Adapt(c.Name, profile)
	s.Columns = append(s.Columns, Column{c.Name, target.Type.String()})
	if why := profile.WhyText(c.Name); why.Text != "" {
		s.Notes = append(s.Notes, why.Text)
	}
	var values column.Vector
	misfits := c.Convert(target, &values)
	if err != nil {
		s.Notes = append(s.Notes, err.Error()) // other rows or files may settle it
	} else if len(misfits) > 0 && s.Problem == "" {
		s.Problem = b.Misfit(i, misfits[0], target).Error()
	}
	for row := range s.Rows {
		// A misfit is shown as it was written.
		text, ok := c.Value(row)
		if !values.Nulls[row] {
			text = string(values.AppendText(nil, row))
		}
		if len(text) > maxValue {
			text = strings.ToValidUTF8(text[:maxValue], "") + "…"
		}
		if s.Rows[row] = append(s.Rows[row], nil); ok {
			s.Rows[row][i] = &text
		}
	}
}
