// Package model_test plays random histories against the real commands, and after each
// run compares the destination with a model of what the docs promise.
//
//	go test ./test/model                                         # a quick set
//	go test ./test/model -run Random -histories 2000 -to sqlite,parquet -timeout 1h
//	go test ./test/model -run Random -seed 417 -histories 1 -to sqlite
//
// A failure is shrunk to a few steps, which the type world explains. Saved in
// testdata, they are played on every destination that takes their options.
package model_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	_ "time/tzdata"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/servers"
)

var (
	histories    = flag.Int("histories", 30, "how many random histories to play on each destination")
	firstSeed    = flag.Int("seed", 1, "the seed of the first history")
	destinations = flag.String("to", strings.Join(destinationNames, ","), "the destinations")
	killPercent  = flag.Int("kills", 4, "how many runs in a hundred are real processes that get SIGKILL; half as many are two at once")
	maxFailures  = flag.Int("failures", 3, "stop a destination after this many histories have failed")
	maxTime      = flag.Duration("for", time.Hour, "stop a destination after this long")
	saved        = flag.String("replay", "testdata/*.txt", "the `files` of histories that TestSavedHistories plays")
)

// killVariable turns the test binary into a sluice that dies at that step.
const killVariable = "SLUICE_TEST_KILL_AT"

// self is the test binary.
var self string

func TestMain(m *testing.M) {
	if killAt, err := strconv.ParseInt(os.Getenv(killVariable), 10, 64); err == nil {
		var steps atomic.Int64
		fault.Inject(func(point string) error {
			if n := steps.Add(1); n == killAt {
				fmt.Println("(killed at", point, ")")
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
			if steps.Load() >= killAt {
				select {}
			}
			return nil
		})
		os.Exit(cli.Main(os.Args[1:]))
	}
	self, _ = os.Executable()
	// Histories spend their time waiting for the disk, unless they have none.
	var memory syscall.Statfs_t
	if syscall.Statfs("/dev/shm", &memory) == nil && memory.Bavail*uint64(memory.Bsize) > 2<<30 && os.Getenv("TMPDIR") == "" {
		os.Setenv("TMPDIR", "/dev/shm")
	}
	os.Setenv("SLUICE_STATE", "state")
	os.Setenv("SLUICE_HASH_KEY", hashKey)
	debug.SetGCPercent(800)
	servers.Main(m)
}

// eachDestination runs a test in an empty folder. Steps are counted for the whole process, so one runs at a time.
func eachDestination(t *testing.T, test func(*testing.T, *destination)) {
	for name := range strings.SplitSeq(*destinations, ",") {
		t.Run(name, func(t *testing.T) {
			to := openDestination(t, name)
			t.Chdir(t.TempDir())
			test(t, to)
		})
	}
}

func TestRandomHistories(t *testing.T) {
	eachDestination(t, func(t *testing.T, to *destination) {
		seed, failures, began := *firstSeed, 0, time.Now()
		for ; seed < *firstSeed+*histories && failures < *maxFailures && time.Since(began) < *maxTime; seed++ {
			steps := generate(seed, to)
			if err := play(t, to, steps); err != nil {
				steps, err = shrink(t, to, steps, err)
				t.Errorf("-seed %d shrinks to\n\n%s\n\n%v", seed, strings.Join(steps, "\n"), err)
				failures++
			}
		}
		t.Logf("%d histories, with %d runs", seed-*firstSeed, to.runs)
	})
}

// TestSavedHistories plays those that once failed. A blank line parts them, and # begins a comment.
func TestSavedHistories(t *testing.T) {
	paths, _ := filepath.Glob(*saved)
	var all []string
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, strings.Split(strings.TrimSpace(string(text)), "\n\n")...)
	}
	if len(all) == 0 {
		t.Fatal("there is no history in ", *saved)
	}
	eachDestination(t, func(t *testing.T, to *destination) {
		for _, history := range all {
			steps := slices.DeleteFunc(strings.Split(history, "\n"), func(line string) bool { return line[0] == '#' })
			if slices.ContainsFunc(steps, func(step string) bool { return !(job{settings: settingsOf(step), to: to}).isValid() }) {
				continue
			}
			if err := play(t, to, steps); err != nil {
				t.Errorf("\n%s\n\n%v", history, err)
			}
		}
	})
}

// settingsOf returns the options of a step that is a run.
func settingsOf(step string) settings {
	switch words := strings.Fields(step); words[0] {
	case "run", "preview", "twice", "relocate":
		return parseSettings(words[1:])
	case "kill", "interrupt":
		return parseSettings(words[2:])
	}
	return nil
}

// shrink leaves out steps, options and rows for as long as the history still fails.
func shrink(t *testing.T, to *destination, steps []string, failure error) ([]string, error) {
	try := func(shorter []string) {
		invalid := func(step string) bool { return !(job{settings: settingsOf(step), to: to}).isValid() }
		if slices.Equal(shorter, steps) || slices.ContainsFunc(shorter, invalid) && !slices.ContainsFunc(steps, invalid) {
			return
		}
		if err := play(t, to, shorter); err != nil {
			steps, failure = shorter, err
		}
	}
	for before := ""; before != fmt.Sprint(steps); {
		before = fmt.Sprint(steps)
		for i := len(steps) - 1; i >= 0; i-- {
			try(slices.Delete(slices.Clone(steps), i, i+1))
		}
		for _, name := range drawn() {
			try(withoutOption(steps, name))
		}
		for i := range steps {
			words := strings.Fields(steps[i])
			if words[0] == "kill" || words[0] == "interrupt" {
				try(slices.Replace(slices.Clone(steps), i, i+1, strings.TrimSpace("run "+strings.Join(words[2:], " "))))
			} else if words[0] == "write" && len(words) > 4 {
				try(slices.Replace(slices.Clone(steps), i, i+1, strings.Join(words[:len(words)-1], " ")))
			}
		}
	}
	return steps, failure
}

func withoutOption(steps []string, name string) (shorter []string) {
	for _, step := range steps {
		if options := settingsOf(step); options.has(name) {
			verb := strings.Fields(step)
			verb = verb[:len(verb)-len(options)]
			if delete(options, name); name == "mode" {
				job{settings: options}.followMode()
			}
			step = strings.TrimSpace(strings.Join(verb, " ") + " " + options.String())
		}
		shorter = append(shorter, step)
	}
	return shorter
}
