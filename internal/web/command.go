package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/option"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/shell"
)

const nextLine = " \\\n  "

// commandFor returns a command for a POSIX shell that does what a transfer does:
// cp or load if flags can say it all, or else run.
func commandFor(t engine.Transfer) string {
	lines, ok := flagLines(t)
	if !ok {
		follow := pick(t.Schedule.Every == "", "", " --follow "+shell.Word(t.Schedule.Every))
		return "sluice run /dev/stdin" + follow + hereDocument(asJSON(t))
	}
	quoted := make([]string, len(lines))
	for i, words := range lines {
		for j, word := range words {
			words[j] = shell.Word(word)
		}
		quoted[i] = strings.Join(words, " ")
	}
	return strings.Join(quoted, nextLine)
}

// flagLines returns the words of cp or load, with a line for each flag.
func flagLines(t engine.Transfer) (lines [][]string, ok bool) {
	if len(t.TransferEntity) != 1 {
		return nil, false
	}
	e, from, to := t.TransferEntity[0], t.Datastore.URL, t.Destination.URL
	e.Wildcard = cmp.Or(e.Wildcard, t.Datastore.Wildcards[e.Alias])
	lines = [][]string{{"sluice", "cp", from, to}}
	if t.Destination.TakesRows() {
		reading := t.Datastore.ReadingFor(e)
		if len(reading.Layout) > 0 { // --layout takes a file
			return nil, false
		}
		e.Reading, lines = *reading, [][]string{{"sluice", "load", from}, {"--to", to}, {"--table", e.Table}}
	}
	for _, o := range slices.Concat(option.All(&e), option.All(&t.Schedule)) {
		switch {
		case o.Flag == "" || o.Value.IsZero():
		case o.Name == "dot":
			lines = append(lines, pick(*e.Dot, nil, [][]string{{"--" + o.Flag}})...)
		case isSwitch(o):
			lines = append(lines, []string{"--" + o.Flag})
		case o.ListsColumns() && strings.ContainsAny(strings.Join(o.Texts(), ""), `,"`):
			return nil, false
		default:
			for _, text := range o.Texts() {
				lines = append(lines, []string{"--" + o.Flag, text})
			}
		}
	}
	// A terminal would act on a control character, and JSON escapes them.
	plain := !strings.ContainsFunc(strings.Join(slices.Concat(lines...), ""), unicode.IsControl)
	return lines, plain && !strings.HasPrefix(from, "-") && !strings.HasPrefix(to, "-")
}

// hereDocument feeds JSON to a command. No line of it can be the bare delimiter.
func hereDocument(json string) string { return " <<'JSON'\n" + json + "JSON" }

// A transferBody is the part of a transfer that a client of the API writes.
type transferBody struct {
	Name             string              `json:"name,omitempty"`
	TransferEntity   []engine.Entity     `json:"transferEntity"`
	Schedule         engine.Schedule     `json:"schedule,omitzero"`
	Expect           catalog.Expectation `json:"expect,omitzero"`
	Paused           bool                `json:"paused,omitempty"`
	NotifyOnDelivery bool                `json:"notifyOnDelivery,omitempty"`
}

// curlFor returns the call that saves a transfer of a share, or its changes.
func curlFor(origin, shareID string, t catalog.Transfer) string {
	method, path := http.MethodPost, "/v1/shares/"+shareID+"/transfers"
	if t.ID != "" {
		method, path = http.MethodPut, "/v1/transfers/"+t.ID
	}
	return strings.Join([]string{
		"curl -X " + method + " " + shell.Word(origin+path),
		`-H "Authorization: Bearer $SLUICE_TOKEN"`,
		"--data-binary @-" + hereDocument(asJSON(transferBody{t.Name, t.TransferEntity, t.Schedule, t.Expect, t.Paused, t.NotifyOnDelivery})),
	}, nextLine)
}
