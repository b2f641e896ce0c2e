package scan

import (
	"slices"

	"example.com/sluice/internal/remedy"
)

// withheld stands in for a problem, whose own words may quote the file.
const withheld = "its newest file would not load; the preview of a transfer says why"

// WithoutContents returns the result with nothing from inside a file but the names
// and types of its columns. Notes and problems go too, since they quote values.
func (r *Result) WithoutContents() *Result {
	return r.withSamples(func(s Sample) Sample {
		bare := Sample{Columns: s.Columns}
		if s.Problem != "" {
			bare.Problem = withheld
		}
		for _, m := range s.Members {
			bare.Members = append(bare.Members, Member{Name: m.Name, Columns: m.Columns})
		}
		return bare
	})
}

// Spelled returns the result with the options that it names in another interface's words.
func (r *Result) Spelled(spell func(remedy.Remedy) string) *Result {
	return r.withSamples(func(s Sample) Sample { return s.Spelled(spell) })
}

func (r *Result) withSamples(change func(Sample) Sample) *Result {
	if r == nil {
		return nil
	}
	changed := *r
	changed.Aliases, changed.Proposals, changed.Loose = slices.Clone(r.Aliases), slices.Clone(r.Proposals), slices.Clone(r.Loose)
	for _, g := range changed.groups() {
		g.Sample = change(g.Sample)
	}
	return &changed
}

// Spelled returns the sample with the options that it names in another interface's words.
func (s Sample) Spelled(spell func(remedy.Remedy) string) Sample {
	respell := func(text string) string { return remedy.Message{Text: text, Remedies: s.named[text]}.Spell(spell) }
	s.Problem, s.Notes, s.Members = respell(s.Problem), slices.Clone(s.Notes), slices.Clone(s.Members)
	for i, m := range s.Members {
		s.Members[i].Problem = respell(m.Problem)
	}
	for i, note := range s.Notes {
		s.Notes[i] = respell(note)
	}
	return s
}

// named keeps the remedies of a sample's texts, for [Sample.Spelled].
type named map[string][]remedy.Remedy

func (n named) text(m remedy.Message) string {
	n[m.Text] = m.Remedies
	return m.Text
}
