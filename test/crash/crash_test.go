// Package crash_test harms the real commands at the steps that internal/fault
// names, and checks that they end up where one clean run does.
//
// A round plays one scenario: a first day's files are delivered, the source
// moves on to a second day, and up to three runs are harmed before one is left
// in peace. A failure names its round; -first-round and -rounds replay it.
package crash_test

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/testkit/servers"
)

var (
	rounds     = flag.Int("rounds", 24, "how many random rounds to play")
	firstRound = flag.Int("first-round", 1, "the number, and so the seed, of the first random round")
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(runChild())
	}
	servers.Main(m)
}

// TestKillAtEveryPoint fails if no scenario reaches a point that the source names.
func TestKillAtEveryPoint(t *testing.T) {
	if testing.Short() {
		t.Skip("it plays every scenario")
	}
	points := namedPoints(t)
	// Knowing every scenario's steps lets the points spread over them.
	sideBySide(t, len(scenarios), func(i int) string { return scenarios[i].name }, func(t *testing.T, i int) { scenarios[i].cleanRun(t) })
	skipped := slices.ContainsFunc(scenarios, func(s *scenario) bool { return s.clean == nil })

	sideBySide(t, len(points), func(i int) string { return points[i] }, func(t *testing.T, i int) {
		if test := ownTests[points[i]]; test != nil {
			test(t, points[i])
			return
		}
		blows := []blow{{harm: kill, point: points[i], nth: 1}}
		if points[i] == "files.recovered" { // only a killed run leads there
			blows = slices.Insert(blows, 0, blow{harm: kill, point: "files.sent", nth: 1})
		}
		reaching := slices.DeleteFunc(slices.Clone(scenarios), func(s *scenario) bool {
			return s.clean == nil || !slices.Contains(s.clean.steps, blows[0].point)
		})
		if len(reaching) == 0 && skipped {
			t.Skip("only scenarios that cannot run here might reach it")
		} else if len(reaching) == 0 {
			t.Fatal("no scenario reaches this point; add one")
		}
		reaching[i%len(reaching)].mustPlay(t, blows)
	})
}

// TestNarrowWindows aims at moments that chance would seldom find.
func TestNarrowWindows(t *testing.T) {
	killAt := func(point string) blow { return blow{harm: kill, point: point, nth: 1} }
	cases := []struct {
		scenario string
		blows    []blow
	}{
		// The table has asked for another pass, and the catalog has yet to hear of it.
		{"serve an append to Parquet", []blow{killAt("jobs.left")}},
		{"append to Parquet over SFTP", []blow{killAt("parquet.put"), killAt("journal.appended")}},
		{"append to Parquet over SFTP", []blow{killAt("parquet.rewrite"), killAt("journal.put")}},
		// The next run has nothing to load, and must clear up all the same.
		{"append to Parquet", []blow{killAt("parquet.recorded")}},
		{"serve an append to PostgreSQL", []blow{killAt("jobs.left")}},
		{"serve a replace in SQLite", []blow{killAt("jobs.left")}},
		{"serve an append to Parquet", []blow{{harm: noSpace, point: "parquet.rewrite", nth: 1}}},
		// Each kill leaves unfinished files in the archive.
		{"append to SQLite and archive", []blow{killAt("local.rename"), killAt("local.rename")}},
		// A ledger's segment is stored and never counts, and then a commit is made and never heard of.
		{"append to Iceberg over REST", []blow{killAt("iceberg.ledger"), killAt("iceberg.committed")}},
		{"append to Iceberg over REST", []blow{killAt("iceberg.journal"), killAt("iceberg.commit")}},
		{"upsert to Iceberg over REST", []blow{killAt("iceberg.commit"), {harm: rivalRun, point: "iceberg.ledger", nth: 1}}},
		// The rival deletes the stage that the first run is about to commit.
		{"replace in Iceberg", []blow{{harm: rivalRun, point: "load.swapped", nth: 1}}},
		{"serve a replace in Iceberg over REST", []blow{killAt("iceberg.ledger"), killAt("iceberg.committed")}},
	}
	sideBySide(t, len(cases), func(i int) string { return fmt.Sprint(cases[i]) }, func(t *testing.T, i int) {
		named := slices.IndexFunc(scenarios, func(s *scenario) bool { return s.name == cases[i].scenario })
		scenarios[named].mustPlay(t, cases[i].blows)
	})
}

func TestRandomRounds(t *testing.T) {
	var mu sync.Mutex
	byHarm, byPoint := map[harm]int{}, map[string]int{}
	scenarioOf := func(i int) *scenario { return scenarios[(*firstRound+i)%len(scenarios)] }
	name := func(i int) string { return fmt.Sprint(*firstRound+i, " ", scenarioOf(i).name) }

	sideBySide(t, *rounds, name, func(t *testing.T, i int) {
		s, random := scenarioOf(i), rand.New(rand.NewPCG(uint64(*firstRound+i), 0))
		steps, harms := s.cleanRun(t).steps, s.harms()
		points := slices.Compact(slices.Sorted(slices.Values(steps)))
		blows := make([]blow, 1+random.IntN(3))
		for j := range blows {
			b := blow{harm: harms[random.IntN(len(harms))], nth: 1 + random.IntN(len(steps)/(2*j+1))}
			// Nobody knows what points a later run will reach, so it is struck by count alone.
			if j == 0 {
				b.point = points[random.IntN(len(points))]
				b.nth = 1 + random.IntN(count(steps, b.point))
			}
			blows[j] = b
		}
		landed := s.play(t, blows)
		mu.Lock()
		defer mu.Unlock()
		for _, b := range landed {
			byHarm[b.harm]++
			byPoint[b.point]++
		}
	})
	t.Logf("blows landed, by harm: %v\nand by point: %v", byHarm, byPoint)
}

// play lets each blow fall on one run, and returns those that landed. Any run
// that claims success for the final source must have left what a clean one does.
func (s *scenario) play(t *testing.T, blows []blow) (landed []blow) {
	want := s.cleanRun(t).state
	has := func(h harm) bool { return slices.ContainsFunc(blows, func(b blow) bool { return b.harm == h }) }
	w := newWorld(t, s, has(fillDisk))
	if !has(editSource) && !has(editAndKill) {
		w.editSource()
	}
	// The service first resumes a harmed run, which may well end as failed.
	for _, b := range append(blows, blow{}, blow{}) {
		resumes := w.pendingRun != ""
		if b == (blow{}) {
			w.editSource()
		}
		a := w.attempt(b)
		if a.landed != (blow{}) {
			landed = append(landed, a.landed)
		}
		if a.succeeded && w.runSawEdits {
			if got := w.state(); !slices.Equal(got, want) {
				t.Fatalf("%s: after %v the destination has\n%s\nin place of\n%s\n%s", s.name, landed, without(got, want), without(want, got), &w.log)
			}
			return landed
		}
		if b == (blow{}) && !resumes {
			break
		}
	}
	t.Fatalf("%s: after %v a run that nothing harmed failed\n%s", s.name, landed, &w.log)
	return nil
}

// mustPlay is play for blows that all have to land.
func (s *scenario) mustPlay(t *testing.T, blows []blow) {
	if landed := s.play(t, blows); len(landed) < len(blows) {
		t.Errorf("%s: of the blows %v, only %v landed", s.name, blows, landed)
	}
}

// sideBySide runs n subtests, more at once than there are cores, since they mostly wait.
func sideBySide(t *testing.T, n int, name func(int) string, test func(*testing.T, int)) {
	var group errgroup.Group
	group.SetLimit(3 * runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			t.Run(name(i), func(t *testing.T) { test(t, i) })
			return nil
		})
	}
	_ = group.Wait() // the subtests report for themselves
}

// namedPoints returns every point that the product's source names.
func namedPoints(t *testing.T) []string {
	call, points := regexp.MustCompile(`fault\.At\("([^"]+)"\)`), map[string]bool{}
	must(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range call.FindAllSubmatch(source, -1) {
			points[string(match[1])] = true
		}
		return err
	}))
	if len(points) == 0 {
		t.Fatal("the source names no points")
	}
	return slices.Sorted(maps.Keys(points))
}

// without returns the lines that all has more often than other does.
func without(all, other []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(all), func(line string) bool { return count(all, line) <= count(other, line) }), "\n")
}

func count(all []string, one string) (n int) {
	for _, s := range all {
		if s == one {
			n++
		}
	}
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
