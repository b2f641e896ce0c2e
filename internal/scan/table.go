package scan

import (
	"context"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// TableSample is [SampleOf] under all the options of a table. The rows go through the
// loader's own converter, as into a new table. Where that fails, they are shown as they are read.
func TableSample(ctx context.Context, file engine.Specimen, options engine.Loading, rows int) Sample {
	s, err := convertStart(ctx, file, options, rows)
	if err == nil && s.Columns != nil {
		return s
	}
	s = SampleOf(ctx, file.File, options.Reshaping, rows)
	if err != nil && s.Problem == "" && s.Columns != nil {
		s.Problem = s.named.text(remedy.Of(err))
		s.Notes = slices.DeleteFunc(s.Notes, func(note string) bool { return note == s.Problem })
	}
	return s
}

// Names reports whether the sample's problem names an option.
func (s Sample) Names(option string) bool {
	return slices.ContainsFunc(s.named[s.Problem], func(r remedy.Remedy) bool { return r.Option == option })
}

func convertStart(ctx context.Context, file engine.Specimen, options engine.Loading, limit int) (s Sample, err error) {
	defer format.FailOnPanic(&err)
	rules, err := options.Rules("")
	if err == nil {
		rules.Reshape, err = options.SamplePlan()
	}
	if err != nil {
		return s, err
	}
	file.Peek = true
	r, err := format.Open(ctx, file.File)
	if err != nil {
		return s, rules.Reshape.HideError(err)
	}
	defer r.Close()
	b, err := r.Next()
	if err != nil {
		return s, rules.Reshape.HideError(err)
	}
	defer b.Release()

	converter := schema.NewConverter(file.Labels)
	converter.Declares = len(file.Options.Layout) > 0
	converter.Start(schema.Schema{}, rules)
	rows, err := converter.Convert(b)
	if err != nil {
		return s, err
	}
	defer rows.Release()
	if err := converter.End(); err != nil {
		return s, err
	}
	table, err := schema.Schema{}.Admit(converter, 0)
	if err != nil || converter.NeedsReread() || r.Refusal() != nil {
		return s, err
	}
	table, notes := table.Finalize()
	s.named, s.Rows = named{}, make([][]*string, min(limit, rows.Len))
	for _, note := range append(rules.Reshape.HideNotes(r.Notes()), notes...) {
		s.Notes = append(s.Notes, s.named.text(note))
	}
	for i, c := range table.Columns {
		s.Columns = append(s.Columns, Column{c.Name, c.Type.String()})
		for row := range s.Rows {
			var value *string
			if v := rows.Vectors[i]; v != nil && !v.Nulls[row] {
				value = new(clip(string(v.AppendText(nil, row))))
			}
			s.Rows[row] = append(s.Rows[row], value)
		}
	}
	return s, nil
}

func clip(value string) string {
	if len(value) > maxValue {
		return strings.ToValidUTF8(value[:maxValue], "") + "…"
	}
	return value
}
