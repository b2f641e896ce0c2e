package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/a-h/templ"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
)

// states are those of a transfer, with what most needs a person first.
var states = []string{"failing", "overdue", "waiting", "running", "paused", "fine", "new"}

// A standing is one transfer's row on the front page.
type standing struct {
	service.TransferStatus
	title, state string
	// reasons say why it is in that state, and run is where to read more.
	reasons []string
	run     string
	// failed is the first file that failed in that run.
	failed failedFile
}

func (a *app) showOverview(r *request) (templ.Component, error) {
	statuses, err := everything(func(p catalog.Paging) (catalog.Page[service.TransferStatus], error) {
		return a.service.Statuses(r.ctx, p)
	})
	if err != nil || len(statuses) == 0 {
		return r.goTo("/shares", err)
	}
	var rows []standing
	for _, status := range statuses {
		if row, err := a.standingOf(r, status); err == nil {
			rows = append(rows, row)
		} else if !errors.Is(err, service.ErrNotFound) { // it may just have been deleted
			return nil, err
		}
	}
	slices.SortStableFunc(rows, func(a, b standing) int {
		return cmp.Compare(slices.Index(states, a.state), slices.Index(states, b.state))
	})
	return overviewPage(rows), nil
}

func (a *app) standingOf(r *request, status service.TransferStatus) (standing, error) {
	t, err := a.service.Transfer(r.ctx, status.Transfer)
	if err != nil {
		return standing{}, err
	}
	row := standing{TransferStatus: status, title: a.distinctTitle(r.ctx, t)}
	var last catalog.Run
	if len(status.Problems) > 0 && status.LastRun != "" {
		last, _ = a.service.Run(r.ctx, status.LastRun) // without it, remedies keep the API's words
	}
	for _, problem := range status.Problems {
		row.reasons = append(row.reasons, capital(forPage(problem, last.Remedies)))
	}
	if last.Status == catalog.Failed {
		row.run, row.failed = last.ID, a.firstFailure(r, last)
	}
	failures := len(status.Problems) - pick(status.Overdue, 1, 0)
	if status.Waiting != nil {
		row.reasons = append(row.reasons, "Waiting for "+status.Waiting.For)
	}
	holds := []bool{failures > 0, status.Overdue, status.Waiting != nil, status.Running, status.Paused, status.LastRun != "", true}
	row.state = states[slices.Index(holds, true)]
	return row, nil
}

// firstFailure returns the file that a failed run's error names, or else the zero failedFile.
func (a *app) firstFailure(r *request, run catalog.Run) failedFile {
	if len(remediesToTry(run.Remedies)) == 0 || len(run.Summary.Failures) == 0 {
		return failedFile{}
	}
	files, _ := a.service.RunFiles(r.ctx, run.ID, dest.Failed, catalog.Paging{}) // without them, there is no button
	for _, file := range files.Items {
		if file.File == run.Summary.Failures[0].File {
			return failureIn(run.Transfer, file)
		}
	}
	return failedFile{}
}

func countIn(rows []standing, state string) (n int64) {
	for _, row := range rows {
		if row.state == state {
			n++
		}
	}
	return n
}
