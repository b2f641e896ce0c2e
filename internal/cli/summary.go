package cli

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/engine"
)

func (a *app) sayWhyNothing(ctx context.Context, source *engine.Source, selection engine.Selection, label string) {
	for i, line := range source.WhyNothing(ctx, selection) {
		if i > 0 {
			label = "hint: "
		}
		a.say("%s%s", label, a.words(line.Err()))
	}
}

func (a *app) sayStats(source *engine.Source, requests, scanned int64, took time.Duration) {
	a.say("%s, %s scanned, estimated cost $%.6f, in %s", engine.Count(requests, "list request"),
		engine.Count(scanned, "key"), source.ListingCost(requests), took.Round(time.Millisecond))
}

func (d *delivery) printFile(report engine.Report, terminal bool) {
	if d.json {
		_ = jsonLines(d.app.stdout).Encode(report)
		return
	}
	outcome := string(report.Outcome)
	if d.dryRun {
		outcome = "would be " + outcome
	}
	name := oneLine(report.File, terminal)
	if report.As != "" {
		name += " -> " + oneLine(report.As, terminal)
	}
	fmt.Fprintf(d.app.stdout, "%s  %s\n", outcome, name)
}

// report prints a run's failures and its summary, unless it is a poll that has changed nothing.
func (d *delivery) report(ctx context.Context, t engine.Transfer, run *engine.Run, finished, wholeWindow bool) {
	summary := run.Summary()
	problems := summary.Failed + summary.Unlisted + summary.Unsettled
	var news []engine.Fault
	more := problems
	for _, fault := range summary.Faults {
		if more -= fault.Files; d.isNews(fmt.Sprint(fault.Kind, " ", fault.Files)) {
			news = append(news, fault)
		}
	}
	changed := d.isNews(fmt.Sprint(problems, " problems"))
	if !changed && len(news) == 0 && summary.Delivered-summary.HeldBack+summary.Marked+summary.Deleted+summary.Archived+summary.Removed == 0 {
		return
	}
	if d.json {
		_ = jsonLines(d.app.stdout).Encode(summary)
	}
	for _, fault := range news {
		if d.app.say("sluice: %s", fault.Failure); fault.Files > 1 {
			d.app.say("  %s", fault.Alike())
		}
	}
	if more > 0 && changed {
		d.app.say("sluice: and %d more; sluice history --failed lists the files", more)
	}
	if !finished {
		if summary.Due > 0 {
			d.app.say("stopped early, with %d of %s delivered; the next run delivers the rest",
				summary.Delivered, engine.Count(summary.Due, "pending file"))
		}
		return
	}
	if summary.Unlisted == 0 && wholeWindow && d.explainEmpty(ctx, t, run.Source(), summary) && summary.Selected+summary.Deleted == 0 {
		return
	}
	d.app.say("%s", summary.Line(d.dryRun))
}

// explainEmpty says why each table or folder that got no selection got none, and
// reports whether there was any such.
func (d *delivery) explainEmpty(ctx context.Context, t engine.Transfer, source *engine.Source, summary engine.Summary) bool {
	explained := map[string]bool{}
	for _, e := range t.TransferEntity {
		if summary.Of(e.Table).Selected > 0 || e.FillsTables() && summary.Failed > 0 || explained[e.Table] {
			continue
		}
		explained[e.Table] = true
		label := ""
		if len(summary.Tables) > 1 || e.FillsTables() && len(t.TransferEntity) > 1 {
			label = e.Table + ": "
		}
		d.app.sayWhyNothing(ctx, source, e.Selection, label)
	}
	return len(explained) > 0
}
