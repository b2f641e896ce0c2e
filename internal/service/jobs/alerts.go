package jobs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
)

const (
	webhookTimeout = 10 * time.Second
	// webhookTries spans about three days, so that an alert outlasts an outage over a weekend.
	webhookTries = 300
)

// An Alert is the body of a webhook's request.
type Alert struct {
	// ID is the same each time that one alert is sent.
	ID    string    `json:"id"`
	Event string    `json:"event"` // run.failed, run.delivered, queue.failed or file.overdue
	At    time.Time `json:"at"`
	// Text says it all in a sentence, under the name that chat services show.
	Text     string `json:"text"`
	Transfer string `json:"transfer"`
	Share    string `json:"share"`
	Run      string `json:"run,omitempty"`
	Error    string `json:"error,omitempty"`
	// Remedies are the fields and commands that Error names.
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
	Tables   []string        `json:"tables,omitempty"`
	// Delivered is what the run of a run.delivered did.
	Delivered *engine.Tally `json:"summary,omitempty"`
}

// Kind makes an Alert the job that sends it.
func (Alert) Kind() string { return "alert" }

// chatEscaper keeps a file's name from becoming a link or a mention in a chat.
var chatEscaper = strings.NewReplacer("<", "‹", ">", "›", "\x00", "")

func (c *change) alert(ctx context.Context, alert Alert, what string) error {
	record := catalog.NewRecord()
	alert.ID, alert.At, alert.Transfer, alert.Share = record.ID, record.CreatedAt, c.transfer.ID, c.transfer.Share
	alert.Text = chatEscaper.Replace(fmt.Sprintf("sluice transfer %s: %s", cmp.Or(c.transfer.Name, c.transfer.ID), what))
	alert.Error = strings.ReplaceAll(alert.Error, "\x00", "") // PostgreSQL's JSON cannot hold it
	_, err := c.river.InsertTx(ctx, c.tx, alert, &river.InsertOpts{Queue: queueAlerts, MaxAttempts: webhookTries})
	return err
}

// alertIfFailed raises an alert for a failed run, unless it is only the next
// poll to fail in the same way.
func (c *change) alertIfFailed(ctx context.Context, run catalog.Run) error {
	memory := &c.transfer.Memory
	if run.Status == catalog.Succeeded {
		memory.LastAlert = ""
	}
	if run.Status != catalog.Failed {
		return nil
	}
	// Messages may hold request IDs, so the files stand for the fault.
	var files []string
	if listed := run.Summary.Failures; int64(len(listed)) >= run.Summary.Failed { // else they are whichever came first
		for _, failure := range listed {
			files = append(files, failure.File)
		}
	}
	slices.Sort(files)
	kind := fmt.Sprintf("%d %x", run.Summary.Failed, sha256.Sum256([]byte(strings.Join(files, "\n"))))
	if run.Trigger.Unattended() && kind == memory.LastAlert {
		return nil
	}
	memory.LastAlert = kind
	return c.alert(ctx, Alert{Event: "run.failed", Run: run.ID, Error: run.Error, Remedies: run.Remedies}, "a run failed: "+run.Error)
}

// noteArrivals remembers which of the transfer's tables have had a file.
func (c *change) noteArrivals(did engine.Summary) {
	t := &c.transfer
	t.Memory.LastDelivery, c.edited = catalog.Now(), true
	t.Memory.Overdue = slices.DeleteFunc(t.Memory.Overdue, func(table string) bool { return did.Of(table).Delivered > 0 })
	if t.ExpectedBy.IsZero() {
		return
	}
	for _, table := range awaited(*t) {
		if did.Of(table).Delivered > 0 {
			t.Memory.Arrived, c.edited = append(t.Memory.Arrived, table), true
		}
	}
	if t.Expect.Every != "" && len(awaited(*t)) == 0 {
		t.ExpectedBy, t.Memory.Arrived = t.Expect.Deadlines().Next(catalog.Now()), nil
	}
}

// awaited returns the tables that have had no file since the last deadline. A
// folder counts as the table "".
func awaited(t catalog.Transfer) (tables []string) {
	for _, e := range t.TransferEntity {
		if !slices.Contains(t.Memory.Arrived, e.Table) && !slices.Contains(tables, e.Table) {
			tables = append(tables, e.Table)
		}
	}
	return tables
}

func (c *change) alertIfOverdue(ctx context.Context, now time.Time) error {
	t := &c.transfer
	deadline, missing := t.ExpectedBy, awaited(*t)
	if deadline.IsZero() || deadline.After(now) {
		return nil
	}
	t.ExpectedBy, t.Memory.Arrived, c.edited = t.Expect.Deadlines().Next(now), nil, true
	if t.Memory.Overdue = missing; len(missing) == 0 {
		return nil
	}
	alert, what := Alert{Event: "file.overdue"}, "no file had arrived by "+deadline.UTC().Format(time.RFC3339)
	if missing[0] != "" {
		alert.Tables, what = missing, what+" for "+strings.Join(missing, ", ")
	}
	c.committed = append(c.committed, func() {
		c.metrics.overdue.WithLabelValues(t.ID).Inc()
		c.Log.Warn(what, "transfer", t.ID)
	})
	return c.alert(ctx, alert, what)
}

func (r *Runner) postAlert(ctx context.Context, job *river.Job[Alert]) error {
	err := r.post(ctx, job.Args)
	if located, ok := errors.AsType[*url.Error](err); ok {
		err = located.Err // a webhook's URL is a secret
	}
	if err != nil {
		r.Log.Warn("the webhook failed", "alert", job.Args.ID, "attempt", job.Attempt, "error", err)
	}
	return err
}

func (r *Runner) post(ctx context.Context, alert Alert) error {
	body, err := json.Marshal(alert)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	sign(request.Header, r.WebhookKey, alert.ID, body, time.Now())
	request.Close = true
	client := http.Client{
		Timeout: webhookTimeout,
		// Following one would turn the POST into a GET, and lose the alert.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	reply, err := client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("it answered %s", reply.Status)
	}
	return nil
}

// dropUnsentAlerts deletes alerts that no process has taken, for want of a webhook.
func (r *Runner) dropUnsentAlerts(ctx context.Context) error {
	if r.Webhook != "" {
		return nil
	}
	const limit = 10_000 // River's limit
	waiting, err := r.river.JobList(ctx, river.NewJobListParams().Queues(queueAlerts).States(rivertype.JobStateAvailable).First(limit))
	if err != nil {
		return err
	}
	var old []int64
	for _, job := range waiting.Jobs {
		if time.Since(job.ScheduledAt) > pruneInterval {
			old = append(old, job.ID)
		}
	}
	if len(old) > 0 {
		_, err = r.river.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(old...).First(limit))
	}
	return err
}
