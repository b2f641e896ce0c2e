package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// firstFiles samples a selection, with what may be spent on finding out why nothing was selected.
// Complete says that the listing came to its end, or to the end of the sample.
func (s *Source) firstFiles(ctx context.Context, sel Selection) (files []Sample, complete bool) {
	p, err := s.Compile(sel, time.Now())
	if err != nil {
		return nil, false
	}
	opts := discover.Options{MaxFiles: 500, MaxRequests: 8, Unsorted: true}
	if _, isTree := s.Store.(store.Tree); isTree {
		opts.MaxRequests, opts.Unsorted = 500, false // each reads one folder, and none is billed
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	complete = true
	for o, err := range discover.Files(ctx, s.Store, p, opts) {
		if complete = complete && err == nil; err == nil {
			files = append(files, Sample{Path: s.Below(o.Key), Modified: o.ModTime, key: o.Key})
		}
	}
	slices.SortFunc(files, func(a, b Sample) int { return strings.Compare(a.key, b.key) })
	return files, complete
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
	all, complete := bare.firstFiles(ctx, Selection{PathNames: sel.PathNames})
	switch {
	case len(all) > 0 || !complete:
	case len(sel.PathNames) > 0:
		return say("the folder is empty: there are no files at %q in %s", sel.PathNames, s.Store.URL(s.path))
	default:
		return say("the folder is empty: there are no files at %s", s.Store.URL(s.path))
	}
	lines = say("no file matches")
	for _, advice := range p.Advice() {
		lines = say("%s", advice)
	}
	// A run passes over some files that its selection takes.
	selected := func(f Sample) bool { return p.Select(f.key, f.Modified) }
	others := slices.DeleteFunc(slices.Clone(all), selected)
	if cause := s.outsideWindow(ctx, sel, selected); cause != "" {
		return say("%s", cause)
	}
	if cause := s.nearMiss(sel, others); cause.Text != "" {
		return append(lines, cause)
	}
	if i := slices.IndexFunc(all, selected); i >= 0 {
		lines = say("%q is ignored, as are all markers and all files of the archive or the destination", all[i].Path)
	} else if len(all) > 0 {
		lines = say("%s holds files such as %q; %v shows what decides each",
			s.Store.URL(s.path), all[0].Path, remedy.Command("explain"))
	}
	return lines
}

func (s *Source) outsideWindow(ctx context.Context, sel Selection, selected func(Sample) bool) string {
	if sel.ModifiedAfter == "" && sel.ModifiedBefore == "" {
		return ""
	}
	sel.ModifiedAfter, sel.ModifiedBefore = "", ""
	timeless, _ := s.firstFiles(ctx, sel)
	outside := slices.DeleteFunc(timeless, selected)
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
