package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/remedy"
)

// A Sample shows how the start of a file would load. Later rows may yet change a type.
type Sample struct {
	Columns []Column `json:"columns,omitempty"`
	// Rows have a value for each column, which is nil for null.
	Rows  [][]*string `json:"rows,omitempty"`
	Notes []string    `json:"notes,omitempty"`
	// Problem says why the file, as far as it was read, would not load.
	Problem string `json:"problem,omitempty"`
	// Members are the first tables in an archive. Columns and Rows are those of the first.
	Members []Member `json:"members,omitempty"`

	named named
}

// A Member is the sample of one file inside an archive.
type Member struct {
	Name    string      `json:"name"`
	Columns []Column    `json:"columns,omitempty"`
	Rows    [][]*string `json:"rows,omitempty"`
	Problem string      `json:"problem,omitempty"`

	notes []string
	named named
}

// A Column is one column of a sample.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

const (
	// maxValue is the most bytes that a sample keeps of one value.
	maxValue = 1000
	// maxMembers bounds the members of an archive that are sampled.
	maxMembers = 25
)

// SampleOf reads the first batch of a file, or of each member of an archive, and keeps up to this many of its rows.
func SampleOf(ctx context.Context, file format.File, shape reshape.Options, rows int) (s Sample) {
	plan, err := shape.SamplePlan()
	if err == nil {
		s, err = sampleOf(ctx, file, plan, rows)
	}
	if err = plan.HideError(err); err != nil {
		s = Sample{named: named{}}
		s.Problem = s.named.text(remedy.Of(err))
	}
	return s
}

func sampleOf(ctx context.Context, file format.File, plan *reshape.Plan, rows int) (s Sample, err error) {
	defer format.FailOnPanic(&err)
	file.Peek = true
	r, err := format.Open(ctx, file)
	if err != nil {
		return s, err
	}
	defer r.Close()
	s.named = named{}
	for {
		m, err := nextMember(r, plan, rows, s.named)
		if eof.Reached(err) {
			break
		}
		if errors.Is(err, format.ErrTooFar) {
			s.Notes = append(s.Notes, format.ErrTooFar.Error())
			break
		}
		if s.Columns == nil {
			s.Columns, s.Rows = m.Columns, m.Rows
		}
		s.Problem, s.Notes = cmp.Or(s.Problem, m.Problem), append(s.Notes, m.notes...)
		if m.Name = r.SkipMember(); m.Name == "" {
			break
		}
		if s.Members = append(s.Members, m); len(s.Members) == maxMembers {
			s.Notes = append(s.Notes, "the archive may have more members than these")
			break
		}
	}
	if s.Problem == "" && r.Refusal() != nil {
		s.Problem = s.named.text(remedy.Of(plan.HideError(r.Refusal())))
	}
	var notes []string
	for _, note := range plan.HideNotes(r.Notes()) {
		notes = append(notes, s.named.text(note))
	}
	if s.Columns == nil && s.Problem == "" && len(s.Notes) == 0 {
		notes = append(notes, "the file has no rows")
	}
	for _, note := range s.Notes {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	s.Notes = notes
	return s, nil
}

// nextMember samples the next batch. An error is also its problem.
func nextMember(r *format.Reader, plan *reshape.Plan, rows int, named named) (m Member, err error) {
	b, err := r.Next()
	if err != nil {
		return Member{Problem: named.text(remedy.Of(plan.HideError(err)))}, err
	}
	defer b.Release()
	if err := reshapeSample(b, plan); err != nil {
		return Member{Problem: named.text(remedy.Of(err))}, nil
	}
	if m.named = named; len(b.Bad) > 0 {
		m.Problem = named.text(remedy.Of(b.Bad[0]))
	}
	m.Rows = make([][]*string, max(min(rows, b.Rows()), 0))
	for i := range b.Columns {
		m.addColumn(b, i)
	}
	return m, nil
}

func (m *Member) addColumn(b *column.Batch, i int) {
	c := &b.Columns[i]
	var profile column.Profile
	profile.Add(c)
	target, err := column.Target{}.Adapt(c.Name, profile)
	m.Columns = append(m.Columns, Column{c.Name, target.Type.String()})
	if why := profile.WhyText(c.Name); why.Text != "" {
		m.notes = append(m.notes, m.named.text(why))
	}
	var values column.Vector
	misfits := c.Convert(target, &values)
	if err != nil {
		m.notes = append(m.notes, m.named.text(remedy.Of(err))) // other rows or files may settle it
	} else if len(misfits) > 0 && m.Problem == "" {
		m.Problem = m.named.text(remedy.Of(b.Misfit(i, misfits[0], target)))
	}
	for row := range m.Rows {
		// A misfit is shown as it was written.
		text, ok := c.Value(row)
		if !values.Nulls[row] {
			text = string(values.AppendText(nil, row))
		}
		text = clip(text)
		if m.Rows[row] = append(m.Rows[row], nil); ok {
			m.Rows[row][i] = &text
		}
	}
}
