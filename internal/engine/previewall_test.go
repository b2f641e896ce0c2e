package engine

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestAPreviewEqualsTheRun(t *testing.T) {
	folders, globs := []string{"a/", "a/b/", "c/", "."}, []string{"**", "**/*.csv", "*", "!**/1.*", "b/**", "!**/*.csv"}
	for seed := range uint64(50) {
		random, f := rand.New(rand.NewPCG(seed, 0)), newFixture(t)
		for i := range 24 {
			f.write(fmt.Sprint(filepath.Join(folders[i%4], fmt.Sprint(random.IntN(4))), []string{".csv", ".tmp"}[random.IntN(2)]), fmt.Sprint(i), time.Now().Add(-time.Duration(60+i*7%24)*time.Minute))
		}
		if seed%2 == 0 {
			f.out = filepath.Join(f.source, "c", "out")
			f.write("c/out/earlier.csv", "a copy", time.Now().Add(-time.Hour))
		}
		entities := make([]Entity, 1+random.IntN(3))
		for i := range entities {
			entities[i].PathNames, entities[i].Globs = []string{folders[random.IntN(4)]}, []string{globs[random.IntN(3)], globs[random.IntN(6)]}
			entities[i].Latest = seed >= 25 && random.IntN(3) > 0
		}
		transfer := f.transfer(entities...)
		source, err := OpenSource(t.Context(), transfer.Datastore)
		f.check(err)
		previews, err := source.PreviewTransfer(t.Context(), transfer, f.opts, Budget{Time: time.Minute})
		f.check(err)
		f.check(source.Close())

		var delivered, in []string
		f.opts.OnFile = func(r Report) { delivered = append(delivered, r.Path) }
		summary := f.run(entities...)
		var bytes int64
		for _, p := range previews {
			bytes += p.Bytes
			for _, match := range p.Matches {
				in = append(in, match.Path)
			}
			for _, miss := range p.Misses {
				if slices.Contains(delivered, miss.Path) {
					t.Errorf("seed %d: %s is shown as out, and was delivered", seed, miss.Path)
				}
			}
		}
		slices.Sort(in)
		if slices.Sort(delivered); !slices.Equal(in, delivered) || bytes != summary.Bytes {
			t.Errorf("seed %d: the preview has %q (%d bytes), and the run %q (%d)", seed, in, bytes, delivered, summary.Bytes)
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
	source, err := OpenSource(t.Context(), f.transfer(e).Datastore)
	f.check(err)
	defer source.Close()
	previews, err := source.PreviewTransfer(t.Context(), Transfer{TransferEntity: []Entity{e}}, f.opts, Budget{Time: time.Minute})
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
