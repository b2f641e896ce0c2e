package engine

import (
	"slices"
	"testing"

	"example.com/sluice/internal/ledger"
)

func TestAFileOfAServerThatIsAwayIsForgottenAlone(t *testing.T) {
	f := newFixture(t)
	const ours, theirs = "sftp://127.0.0.1:1/out/a.csv", "sftp://127.0.0.1:1/other/out/a.csv"
	history, err := OpenHistory(t.Context(), Destination{URL: f.out}, nil, f.opts)
	f.check(err)
	defer history.Close()
	var entries []ledger.Entry
	for _, id := range []string{ours, theirs} {
		entries = append(entries, ledger.Entry{ID: id, Path: "a.csv", Status: ledger.Status{Version: "1", State: ledger.Marked}})
	}
	f.check(history.targets[0].Record(t.Context(), entries))

	var forgotten []string
	away := Datastore{URL: "sftp://127.0.0.1:1/out/", Credentials: map[string]string{"password": "unused"}}
	_, err = history.Forget(t.Context(), Filter{Source: away, SourceMayBeAway: true, Members: []string{ours}}, func(r Record) { forgotten = append(forgotten, r.ID) })
	if f.check(err); !slices.Equal(forgotten, []string{ours}) {
		t.Errorf("forgot %q, want only %s", forgotten, ours)
	}
}
