package web

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

const chartDays = 30

// An activity is a page of runs, and the days that they belong to.
type activity struct {
	filter service.RunFilter
	runs   []catalog.Run
	// titles names each run's transfer, by its ID.
	titles map[string]string
	days   []catalog.Day
	// looked is when a poll last found nothing, if that is the latest news.
	looked     time.Time
	self, next string
}

func (v activity) busy() bool {
	return slices.ContainsFunc(v.runs, func(run catalog.Run) bool { return !run.Finished() })
}

func (a *app) activityOf(r *request, filter service.RunFilter, limit int) (activity, error) {
	runs, err := a.service.Runs(r.ctx, filter, r.paging(limit))
	if err != nil {
		return activity{}, err
	}
	v := activity{filter: filter, runs: runs.Items, titles: map[string]string{}, self: r.URL.RequestURI(), next: r.nextPage(runs.Next)}
	for _, run := range v.runs {
		if v.titles[run.Transfer] == "" {
			t, err := a.service.Transfer(r.ctx, run.Transfer)
			if err != nil && !errors.Is(err, service.ErrNotFound) { // it may just have been deleted
				return v, err
			}
			v.titles[run.Transfer] = a.distinctTitle(r.ctx, t)
		}
	}
	latest, err := a.latestRun(r.ctx, service.RunFilter{Transfer: filter.Transfer, Status: catalog.Succeeded})
	if err != nil {
		return v, err
	}
	for _, run := range latest {
		if filter.HideIdle && filter.Status == "" && !r.Form.Has("cursor") && (len(v.runs) == 0 || run.ID > v.runs[0].ID) {
			v.looked = run.FinishedAt
		}
	}
	v.days, err = a.everyDay(r.ctx, filter.Transfer)
	return v, err
}

// distinctTitle names a transfer among those of every share.
func (a *app) distinctTitle(ctx context.Context, t catalog.Transfer) string {
	title := transferTitle(t)
	if t.Name != "" || len(t.TransferEntity) == 0 {
		return title
	}
	e := t.TransferEntity[0]
	if len(e.Globs) > 0 {
		title += " (" + e.Globs[0] + pick(len(e.Globs) > 1, ", …)", ")")
	}
	if e.Table != "" {
		title += " into " + e.Table
	}
	if share, err := a.service.Share(ctx, t.Share); err == nil { // it may just have been deleted
		title = share.Name + ": " + title
	}
	return title
}

// everyDay returns the chart's days, those without deliveries included.
func (a *app) everyDay(ctx context.Context, transferID string) ([]catalog.Day, error) {
	busy, err := a.service.Days(ctx, transferID, chartDays)
	days := make([]catalog.Day, chartDays)
	for i := range days {
		days[i].Day = time.Now().UTC().AddDate(0, 0, i+1-chartDays).Format(time.DateOnly)
		if at := slices.IndexFunc(busy, func(d catalog.Day) bool { return d.Day == days[i].Day }); at >= 0 {
			days[i] = busy[at]
		}
	}
	return days, err
}
