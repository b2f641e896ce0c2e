package engine

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/dest"
)

func TestAPreviewEqualsTheRun(t *testing.T) {
	folders, globs := []string{"a/", "a/b/", "c/", "."}, []string{"**", "**/*.csv", "*", "!**/1.*", "b/**", "!**/*.csv"}
	var left, waiting int64
	for seed := range uint64(32) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		if seed%4 == 0 {
			f.out = filepath.Join(f.source, "c", "out")
			f.write("c/out/earlier.csv", "a copy", longAgo)
		}
		onChange := []string{"", "", "ignore", "fail"}[random.IntN(4)]
		entities := make([]Entity, 1+random.IntN(3))
		for i := range entities {
			e := &entities[i]
			e.PathNames, e.Globs = []string{folders[random.IntN(4)]}, []string{globs[random.IntN(3)], globs[random.IntN(6)]}
			e.Latest, e.Marker, e.OnChange = seed%3 == 0 && random.IntN(3) > 0, []string{"", "READY"}[seed/2%2], onChange
			if seed%4 == 3 {
				f.out, e.Table = f.source+".sqlite", fmt.Sprint("t", i)
			}
		}
		for round := range 3 { // new files, changed files and markers come between the runs
			for i := range 12 {
				name := fmt.Sprint(random.IntN(4), []string{".csv", ".tsv"}[random.IntN(2)])
				if random.IntN(6) == 0 {
					name = "READY"
				}
				f.write(filepath.Join(folders[i%4], name), fmt.Sprintln("n\n", round*12+i), longAgo.Add(time.Duration(round*12+i*7%12)*time.Minute))
			}
			previews, err := PreviewTransfer(t.Context(), f.transfer(entities...), f.opts, Budget{Time: time.Minute})
			f.check(err)

			var delivered, in []string
			real := f
			real.opts.OnFile = func(r Report) {
				if r.Outcome == dest.Delivered {
					delivered = append(delivered, r.Path)
				}
			}
			summary := real.run(entities...)
			var total Preview
			for _, p := range previews {
				total.Selected, total.PendingBytes, total.Waiting = total.Selected+p.Selected, total.PendingBytes+p.PendingBytes, total.Waiting+p.Waiting
				total.NoLedger += p.NoLedger
				for _, match := range p.Matches {
					if match.NotPending == "" {
						in = append(in, match.Path)
					} else {
						left++
					}
				}
				for _, miss := range p.Misses {
					if slices.Contains(delivered, miss.Path) {
						t.Errorf("seed %d: %s is shown as out, and was delivered", seed, miss.Path)
					}
				}
			}
			waiting += total.Waiting
			slices.Sort(in)
			slices.Sort(delivered)
			got := fmt.Sprint(in, total.Selected, total.PendingBytes, total.Waiting, total.NoLedger)
			if want := fmt.Sprint(delivered, summary.Selected, summary.Bytes, summary.Waiting, ""); got != want {
				t.Errorf("seed %d, run %d: the preview has %s, and the run %s", seed, round, got, want)
			}
		}
	}
	if left == waiting || waiting == 0 {
		t.Errorf("%d files were left and %d waited, so the ledger or the markers played no part", left, waiting)
	}
}

func TestAPreviewDoesWithoutALedgerThatCannotBeRead(t *testing.T) {
	f := newFixture(t)
	f.write("a.csv", "n\n1\n", longAgo)
	f.write("../damaged.sqlite", strings.Repeat("not a database", 100), longAgo)
	f.out = filepath.Join(f.source, "../damaged.sqlite")
	for _, table := range []string{"t", "", "{unclosed"} {
		previews, err := PreviewTransfer(t.Context(), f.transfer(Entity{Table: table}), f.opts, Budget{Time: time.Minute})
		if f.check(err); previews[0].Pending != 1 || previews[0].NoLedger == "" {
			t.Errorf("with the table %q: %+v", table, previews[0])
		}
	}
}

func TestAPreviewHasTheLatestPeriodOfEachTable(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a/2020-01/1.csv", "a/2020-02/1.csv", "a/2020-02/2.csv", "a/2020-03/READY", "b/2020-01/1.csv"} {
		f.write(name, "n\n1\n", time.Now().Add(-time.Hour))
	}
	var e Entity
	e.Globs, e.Table, e.Latest, e.Marker = []string{"{kind:*}/{YYYY}-{MM}/*"}, "{kind}", true, "READY"
	previews, err := PreviewTransfer(t.Context(), Transfer{Datastore: Datastore{URL: f.source}, TransferEntity: []Entity{e}}, f.opts, Budget{Time: time.Minute})
	f.check(err)
	var in []string
	for _, match := range previews[0].Matches {
		in = append(in, match.Path)
	}
	if want := []string{"a/2020-02/1.csv", "a/2020-02/2.csv", "b/2020-01/1.csv"}; !slices.Equal(in, want) || previews[0].Selected != 3 {
		t.Errorf("the preview has %q and counts %d, want %q", in, previews[0].Selected, want)
	}
}

func TestSevenIsSundayInCron(t *testing.T) {
	for days, want := range map[string]string{"7": "Sun", "5-7": "Fri Sat Sun", "1,7": "Mon Sun", "1-7/3": "Mon Thu Sun", "2-7/4": "Tue Sat", "8": ""} {
		s, got := Schedule{Cron: "CRON_TZ=UTC 0 6 * * " + days}, ""
		monday := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
		for at := s.Next(monday); !at.IsZero() && at.Before(monday.AddDate(0, 0, 7)); at = s.Next(at) {
			got += " " + at.Format("Mon")
		}
		if got != " "+want && got != want {
			t.Errorf("%s runs on%s, want %s", days, got, want)
		}
	}
}
