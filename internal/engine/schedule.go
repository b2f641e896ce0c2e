package engine

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

const (
	defaultLookback = 48 * time.Hour
	defaultSweep    = 24 * time.Hour
)

// A Schedule says when a transfer runs. The zero Schedule means on request.
type Schedule struct {
	Every    string `json:"every,omitempty" flag:"follow" doc:"keep running, and look for new files this often, such as 1m"`
	Cron     string `json:"cron,omitempty" flag:"-" doc:"a five-field cron expression, in UTC unless it starts with CRON_TZ=Zone"`
	Queue    string `json:"queue,omitempty" flag:"-" doc:"the URL of an SQS queue that receives the bucket's notifications"`
	Lookback string `json:"lookback,omitempty" doc:"with date tokens, how far back each later poll lists (default 48h)"`
	Sweep    string `json:"sweep,omitempty" doc:"how often a poll lists the whole window again, for late files (default 24h)"`
}

// Repeats reports whether the transfer runs without being asked.
func (s Schedule) Repeats() bool { return s.Every != "" || s.Cron != "" || s.Queue != "" }

// Validate returns the first mistake, as an [*invalid.Field].
func (s Schedule) Validate() error {
	if len(slices.DeleteFunc([]string{s.Every, s.Cron, s.Queue}, isEmpty)) > 1 {
		return invalid.Fieldf("", "give only one of every, cron and queue")
	}
	if s.Cron != "" {
		if _, err := parseCron(s.Cron); err != nil {
			return invalid.Fieldf("cron", "%v; write five fields, such as \"*/15 * * * *\"", err)
		}
	}
	return cmp.Or(
		invalid.Under("every", checkInterval(s.Every)),
		invalid.Under("lookback", checkInterval(s.Lookback)),
		invalid.Under("sweep", checkInterval(s.Sweep)),
	)
}

// Next returns when the run after one at the given time is due, or the zero
// time if the transfer does not repeat. For a queue, that is its next sweep.
func (s Schedule) Next(after time.Time) time.Time {
	switch {
	case s.Every != "":
		return after.Add(duration(s.Every, 0))
	case s.Queue != "":
		return after.Add(duration(s.Sweep, defaultSweep))
	}
	if times, err := parseCron(s.Cron); err == nil {
		return times.Next(after.UTC())
	}
	return time.Time{}
}

// Since returns the [Options.Since] of a poll that starts now, given when the
// last poll and the last sweep that listed without error began. The zero time
// calls for a sweep. The lookback counts from the last poll, so an outage of
// any length leaves no gap.
func (s Schedule) Since(now, lastPoll, lastSweep time.Time) time.Time {
	if lastSweep.IsZero() || now.Sub(lastSweep) >= duration(s.Sweep, defaultSweep) {
		return time.Time{}
	}
	return cmp.Or(lastPoll, lastSweep).Add(-duration(s.Lookback, defaultLookback))
}

// Pin returns the transfer with each modifiedAfter age, such as 7d, replaced by
// the time that it means now. Left to slide, it would drop files that are still
// due. An age in modifiedBefore keeps sliding, or no new file would ever pass.
func (t Transfer) Pin(now time.Time) Transfer {
	t.TransferEntity = slices.Clone(t.TransferEntity)
	for i := range t.TransferEntity {
		after := &t.TransferEntity[i].ModifiedAfter
		if age, err := pattern.ParseAge(*after); err == nil {
			*after = now.Add(-age).UTC().Format(time.RFC3339)
		}
	}
	return t
}

func parseCron(text string) (cron.Schedule, error) {
	// The parser indexes out of range when a zone has nothing after it.
	if !strings.Contains(text, " ") && !strings.HasPrefix(text, "@") {
		return nil, errors.New("too few fields")
	}
	times, err := cron.ParseStandard(sundayAsZero(text))
	if err == nil && times.Next(time.Now()).IsZero() {
		return nil, errors.New("that day never comes")
	}
	return times, err
}

// sundayAsZero rewrites the day of the week 7, which crontab takes and the parser does not.
func sundayAsZero(text string) string {
	fields := strings.Fields(text)
	if len(fields) < 5 {
		return text
	}
	days := strings.Split(fields[len(fields)-1], ",")
	for i, item := range days {
		span, step, stepped := strings.Cut(item, "/")
		first, isRange := strings.CutSuffix(span, "-7")
		from, fromErr := strconv.Atoi(first)
		by, byErr := strconv.Atoi(cmp.Or(step, "1"))
		if fromErr != nil || byErr != nil || by < 1 || from < 0 || from > 7 || !isRange && (from != 7 || stepped) {
			continue
		}
		var list []string
		for n := from; n <= 7; n += min(by, 8) {
			list = append(list, strconv.Itoa(n%7))
		}
		days[i] = strings.Join(list, ",")
	}
	fields[len(fields)-1] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}

func checkInterval(text string) error {
	if text == "" {
		return nil
	}
	d, err := pattern.ParseAge(text)
	if err == nil && d <= 0 {
		return errors.New("must be longer than zero, such as 5m")
	}
	return err
}

// duration reads a length of time that has passed validation.
func duration(text string, unset time.Duration) time.Duration {
	if d, err := pattern.ParseAge(text); err == nil {
		return d
	}
	return unset
}

func isEmpty(s string) bool { return s == "" }

// HasDates reports whether some glob has date tokens, so that a poll may list
// less than the whole selection.
func (t Transfer) HasDates() bool {
	source, err := t.Datastore.scope()
	return err == nil && t.anyEntity(func(e Entity) bool {
		selection, err := source.Compile(e.Selection, time.Now())
		return err == nil && selection.HasDates()
	})
}
