package sql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"

	"example.com/sluice/internal/fault"
)

const childVariable = "SLUICE_TEST_CHILD"

// A child is a run in a process of its own, which may be killed.
type child struct {
	desttest.Job
	// It dies Delay after its Step'th named step, if Step is not zero.
	Step  int64
	Delay time.Duration
}

func runChild(encoded string) {
	var c child
	err := json.Unmarshal([]byte(encoded), &c)
	c.Destination = &desttest.Destination{Open: open}
	var steps atomic.Int64
	die := func() {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	}
	fault.Inject(func(string) error {
		if steps.Add(1) == c.Step {
			if c.Delay == 0 {
				die()
			}
			time.AfterFunc(c.Delay, die)
		}
		return nil
	})
	if err == nil {
		_, err = c.Run(context.Background())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Print(steps.Load())
	os.Exit(0)
}

// start returns a function that waits for the child, and returns how many steps
// it took, or zero if it was killed.
func (r *rig) start(c child) (wait func() int64) {
	encoded, err := json.Marshal(c)
	r.Must(err)
	var output strings.Builder
	cmd := exec.CommandContext(r.Context(), os.Args[0])
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), childVariable+"="+string(encoded)), &output, &output
	r.Must(cmd.Start())
	return func() int64 {
		r.Helper()
		// A delayed kill may land after the child has printed its count.
		if err := cmd.Wait(); err != nil && (c.Step == 0 || cmd.ProcessState.Exited()) {
			r.Fatalf("%v: %s", err, &output)
		}
		steps, _ := strconv.ParseInt(output.String(), 10, 64)
		return steps
	}
}

// eventful loads a first file, and leaves files that take a run through every
// kind of step: a changed file, new columns, widening, a second pass and rejects.
func (r *rig) eventful(mode string) {
	r.reset()
	r.Options = load.Options{Mode: mode, MaxBadRows: 1}
	if mode == ledger.Upsert {
		r.Options.Key = []string{"id"}
	}
	r.Put("0.csv", "id,n\n1,1\n2,2\n")
	r.Load("0.csv")
	r.Put("0.csv", "id,n\n1,10\n")
	r.Put("1.csv", "id,n,code,due\n3,1.5,1.5,04/09/2025\nragged\n")
	r.Put("2.csv", "id,code,due\n4,2.25,25/09/2025\n")
	r.Put("3.csv", "id,code\n"+desttest.Lines(50, "1#,007"))
}

// snapshot returns all that a run leaves for the user.
func (r *rig) snapshot() []string {
	all := slices.Concat(r.Rows("t", "id,n,code,due"), r.Rows("t_rejects", "raw"), r.Rows(ledgerTable, "table_name,path,state,row_count"))
	if r.Options.Mode == ledger.Append {
		all = append(all, r.Rows("t_superseded", "id")...)
	}
	r.Put("4.csv", "id,due\n99,soon\n100,never\n")
	r.Fails("4.csv", `"due"`) // so the new columns have been settled
	return all
}

func (r *rig) wantSnapshot(clean []string, after string) {
	r.Helper()
	if got := r.snapshot(); !slices.Equal(got, clean) {
		for len(got) > 0 && len(clean) > 0 && got[0] == clean[0] {
			got, clean = got[1:], clean[1:]
		}
		r.Fatalf("after %s, the rows go on with\n%q\nbut after one clean run with\n%q", after, got, clean)
	}
}

// rounds is how often each mode is interrupted. SLUICE_TEST_ROUNDS asks for more.
func rounds() int {
	n, _ := strconv.Atoi(os.Getenv("SLUICE_TEST_ROUNDS"))
	return max(n, 1)
}

func TestKillsLeaveOneCleanRun(t *testing.T) {
	onEach(t, func(r *rig) {
		r.letGo()
		random := rand.New(rand.NewPCG(uint64(rounds()), uint64(len(r.kind))))
		for _, mode := range []string{ledger.Append, ledger.Upsert, ledger.Replace} {
			r.eventful(mode)
			r.OneByOne = true
			steps := r.start(child{Job: r.Job})()
			clean := r.snapshot()
			for range rounds() {
				r.eventful(mode)
				var kills []string
				for range 3 {
					c := child{Job: r.Job, Step: 1 + random.Int64N(steps/2), Delay: time.Duration(random.IntN(2) * random.IntN(5e6))}
					c.OneByOne, c.Streamed = true, random.IntN(2) == 0
					r.start(c)()
					kills = append(kills, fmt.Sprint(c.Step, "+", c.Delay, c.Streamed))
					if rows := len(r.Rows("t", "id")); mode == ledger.Replace && rows != 2 && rows != 53 {
						r.Fatalf("kills at %q left %d rows", kills, rows)
					}
				}
				r.Try()
				r.wantSnapshot(clean, fmt.Sprintf("kills in mode %s at %q", mode, kills))
			}
		}
	})
}

func TestRunsAtOnceLeaveOneCleanRun(t *testing.T) {
	onEach(t, func(r *rig) {
		r.letGo()
		for _, mode := range []string{ledger.Append, ledger.Upsert, ledger.Replace} {
			r.eventful(mode)
			r.Try()
			clean := r.snapshot()
			for range rounds() {
				r.eventful(mode)
				forwards := r.Job
				forwards.OneByOne = true
				backwards := forwards
				backwards.Reversed = true
				wait := r.start(child{Job: forwards})
				var errs [2]error
				var runs sync.WaitGroup
				for i, j := range []desttest.Job{forwards, backwards} {
					runs.Go(func() { _, errs[i] = j.Run(r.Context()) })
				}
				runs.Wait()
				wait()
				r.Must(errors.Join(errs[:]...))
				r.wantSnapshot(clean, "three runs at once in mode "+mode)
			}
		}
	})
}
