package web

import (
	"cmp"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
)

// A trigger is one way for a transfer to start. Its name is that of its field in a schedule.
type trigger struct{ name, label, about, question, usual, example string }

var triggers = []trigger{
	{name: "", label: "On request", about: "A backfill that you start, here or through the API."},
	{"every", "At an interval", "Looks for new files again and again, starting as soon as it is saved.", "Interval", "15m", "15m, 6h or 1d"},
	{"cron", "At set times", "Follows a cron expression, in UTC unless it starts with CRON_TZ=Zone.", "Cron expression", "0 6 * * *", "0 6 * * *"},
	{"queue", "On events", "Delivers each file as S3 announces it on an SQS queue.", "Queue URL", "", "https://sqs.eu-west-1.amazonaws.com/123456789012/uploads"},
}

// field returns the trigger's place in a schedule. On request has none.
func (t trigger) field(s *engine.Schedule) *string {
	return map[string]*string{"every": &s.Every, "cron": &s.Cron, "queue": &s.Queue}[t.name]
}

func (t trigger) starts(s engine.Schedule) bool {
	if t.name == "" {
		return !s.Repeats()
	}
	return *t.field(&s) != ""
}

func (w *wizard) readSchedule(r *request) (mistake error) {
	s := &w.draft.Schedule
	s.Lookback, s.Sweep = r.text("schedule.lookback"), r.text("schedule.sweep")
	for _, t := range triggers[1:] {
		if *t.field(s) = ""; t.name != r.PostFormValue("trigger") {
			continue
		}
		if *t.field(s) = r.text("schedule." + t.name); !t.starts(*s) {
			mistake = invalid.Fieldf("schedule."+t.name, "fill this in, such as %s", t.example)
		}
	}
	return cmp.Or(mistake, readOptions(r.PostForm, "expect.", w.draft.Expect, &w.draft.Expect))
}

// startsItself reports whether saving the draft starts a run.
func (w *wizard) startsItself() bool {
	return !w.draft.NextRunAt.IsZero() && !w.draft.NextRunAt.After(time.Now())
}
