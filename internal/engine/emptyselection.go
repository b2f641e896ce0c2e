package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// probeBudget is what may be spent on finding out why nothing was selected.
func (s *Source) probeBudget() Budget {
	budget := Budget{Time: 2 * time.Second, Requests: 8, Samples: 500}
	if _, isTree := s.Store.(store.Tree); isTree {
		budget.Requests = 500 // each reads one folder, and none is billed
	}
	return budget
}

// WhyNothing explains an empty selection. The first line tells an empty folder
// from one in which no file matches, and the others give likely causes.
func (s *Source) WhyNothing(ctx context.Context, sel Selection) (lines []remedy.Message) {
	say := func(format string, args ...any) []remedy.Message {
		return append(lines, remedy.Sprintf(format, args...))
	}
	p, err := s.Compile(sel, time.Now())
	if err != nil {
		return say("%v", err)
	}

	bare := *s
	bare.glob = ""
	all, err := bare.Preview(ctx, Selection{PathNames: sel.PathNames}, s.probeBudget())
	switch {
	case err != nil:
	case all.Selected == 0 && !all.Partial && len(sel.PathNames) > 0:
		return say("the folder is empty: there are no files at %q in %s", sel.PathNames, s.Store.URL(s.path))
	case all.Selected == 0 && !all.Partial:
		return say("the folder is empty: there are no files at %s", s.Store.URL(s.path))
	}
	lines = say("no file matches")
	for _, advice := range p.Advice() {
		lines = say("%s", advice)
	}
	if err != nil {
		return lines
	}
	// A run passes over some files that its selection takes.
	selected := func(f Sample) bool { return p.Select(f.key, f.Modified) }
	others := slices.DeleteFunc(slices.Clone(all.Matches), selected)
	if cause := s.outsideWindow(ctx, sel, selected); cause != "" {
		return say("%s", cause)
	}
	if cause := s.nearMiss(sel, others); cause.Text != "" {
		return append(lines, cause)
	}
	if i := slices.IndexFunc(all.Matches, selected); i >= 0 {
		lines = say("%q is ignored, as are all markers and all files of the archive or the destination", all.Matches[i].Path)
	} else if len(all.Matches) > 0 {
		lines = say("%s holds files such as %q; sluice explain shows what decides each",
			s.Store.URL(s.path), all.Matches[0].Path)
	}
	return lines
}

func (s *Source) outsideWindow(ctx context.Context, sel Selection, selected func(Sample) bool) string {
	if sel.ModifiedAfter == "" && sel.ModifiedBefore == "" {
		return ""
	}
	sel.ModifiedAfter, sel.ModifiedBefore = "", ""
	timeless, err := s.Preview(ctx, sel, s.probeBudget())
	if err != nil {
		return ""
	}
	outside := slices.DeleteFunc(timeless.Matches, selected)
	if len(outside) == 0 {
		return ""
	}
	example := outside[0]
	return fmt.Sprintf("the time window leaves out the files that match, such as %q (modified %s)",
		example.Path, example.Modified.UTC().Format(time.RFC3339))
}

// nearMiss looks for a small change to the selection that would match a file.
func (s *Source) nearMiss(sel Selection, files []Sample) remedy.Message {
	anyCase, anyDot, anyDepth, deeper := sel, sel, sel, s.scope
	anyCase.IgnoreCase, anyDot.Dot = true, nil
	anyDepth.Globs = make([]string, len(sel.Globs))
	for i, glob := range sel.Globs {
		if anyDepth.Globs[i] = glob; !strings.HasPrefix(glob, "!") {
			anyDepth.Globs[i] = "**/" + glob
		}
	}
	if deeper.glob != "" {
		deeper.glob = "**/" + deeper.glob
	}
	for _, change := range []struct {
		within scope
		sel    Selection
		advice remedy.Message
	}{
		{s.scope, anyCase, remedy.Sprintf("with %v", remedy.Option("ignoreCase"))},
		{s.scope, anyDot, remedy.Sprintf("but for %v", remedy.Option("dot"))},
		{deeper, anyDepth, remedy.Sprintf("with **/ before the glob, since * stays within one folder")},
	} {
		p, err := change.within.Compile(change.sel, time.Now())
		if err != nil {
			continue
		}
		if i := slices.IndexFunc(files, func(f Sample) bool { return p.Match(f.key) }); i >= 0 {
			return remedy.Sprintf("%q would match %v", files[i].Path, change.advice)
		}
	}
	return remedy.Message{}
}
