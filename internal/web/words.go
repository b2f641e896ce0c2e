package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

func count[N int | int64](n N, noun string) string { return engine.Count(int64(n), noun) }

// capital starts a sentence, unless its first word looks like a file's name or a URL.
func capital(text string) string {
	word, _, _ := strings.Cut(text, " ")
	first, size := utf8.DecodeRuneInString(word)
	if size == 0 || strings.ContainsAny(word, "./_") {
		return text
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

func ago(t time.Time) string {
	if time.Since(t).Abs() < 5*time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

func dollars(cost float64) string {
	switch {
	case cost == 0:
		return "Free"
	case cost < 0.0001:
		return "< $0.0001"
	}
	return fmt.Sprintf("$%.4f", cost)
}

func scheduleInWords(s engine.Schedule) string {
	switch {
	case s.Every != "":
		return "Every " + s.Every
	case s.Cron != "":
		return "Cron " + s.Cron
	case s.Queue != "":
		return "On events"
	}
	return "On request"
}

func windowInWords(after, before string) string {
	switch {
	case after != "" && before != "":
		return "from " + after + ", before " + before
	case after != "":
		return "from " + after + " on"
	case before != "":
		return "before " + before
	}
	return ""
}

// entityTitle names an entry by what it selects from.
func entityTitle(e engine.Entity) string {
	paths := strings.Join(e.PathNames, ", ")
	if paths == rootPath {
		paths = ""
	}
	family := cmp.Or(e.Alias, e.Wildcard)
	if family != "" && paths != "" {
		return family + " in " + paths
	}
	return cmp.Or(family, paths, "Whole datastore")
}

func transferTitle(t catalog.Transfer) string {
	if t.Name != "" || len(t.TransferEntity) == 0 {
		return t.Name
	}
	title := entityTitle(t.TransferEntity[0])
	if more := len(t.TransferEntity) - 1; more > 0 {
		title += fmt.Sprintf(" and %d more", more)
	}
	return title
}

func runDuration(run catalog.Run) string {
	if run.StartedAt.IsZero() {
		return "–"
	}
	took := cmp.Or(run.FinishedAt, time.Now()).Sub(run.StartedAt)
	if took < 10*time.Second {
		return fmt.Sprintf("%.1fs", took.Seconds())
	}
	return took.Round(time.Second).String()
}

// stateInWords names a status, an outcome, a ledger's state or a scan's change.
func stateInWords(state string) string {
	return cmp.Or(map[string]string{"held": "Held back", "fine": "OK", "new": "Never run"}[state], capital(state))
}

// kindOfRun says why a run began.
func kindOfRun(run catalog.Run) string {
	kind := map[catalog.Trigger]string{catalog.Request: "On request", catalog.Retry: "Retry", catalog.Schedule: "Scheduled", catalog.Event: "On an event"}[run.Trigger]
	if window := windowInWords(run.ModifiedAfter, run.ModifiedBefore); window != "" {
		return pick(run.Trigger == catalog.Retry, "Retry of a backfill ", "Backfill ") + window
	}
	return kind
}

// toneOf gives the colour of a status, an outcome, a ledger's state or a scan's change.
func toneOf(state string) string {
	switch state {
	case "succeeded", "fine", "delivered", "archived", "appeared":
		return "good"
	case "failed", "failing", "gone":
		return "bad"
	case "discovering", "processing", "running":
		return "busy"
	case "paused", "unsettled", "vanished", "skipped", "held", "overdue", "waiting", "columns":
		return "warn"
	}
	return "plain"
}

// pick is the conditional expression that templates need.
func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// columnStyle reads one of a grid's headings.
func columnStyle(heading string) (label, class string) {
	heading, minor := strings.CutPrefix(heading, "~")
	label, number := strings.CutPrefix(heading, "#")
	return label, pick(minor, "minor ", "") + pick(number, "number", "")
}
