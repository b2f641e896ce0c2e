//go:build unix

// Command bench races sluice against the peers on PATH, over a simulated S3, and
// checks every answer. docs/performance.md describes the method.
//
//	go run ./bench                   every workload
//	go run ./bench 'load-*' match    those that these patterns name
//	go run ./bench -write            every workload, then the table and chart in the docs
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
)

// A bench is one run of the benchmark.
type bench struct {
	sluice   string
	scale    float64
	faults   float64
	allPeers bool
	plain    bool // HTTP, in place of HTTPS
	patience time.Duration

	scratch string
	gnuTime string // "" if there is none
	out     io.Writer
}

func main() {
	b := &bench{out: os.Stdout}
	flag.StringVar(&b.sluice, "sluice", "", "the `binary` to measure, in place of a fresh build")
	flag.Float64Var(&b.scale, "scale", 1, "shrink every workload to this `share` of its size")
	flag.Float64Var(&b.faults, "faults", 0, "throttle, cut or shorten this `share` of requests")
	flag.BoolVar(&b.allPeers, "all", false, "run every peer alone and to its end, even one that cannot win")
	flag.BoolVar(&b.plain, "http", false, "serve plain HTTP, where a new connection costs nothing")
	flag.DurationVar(&b.patience, "patience", time.Minute, "cut a peer off after this long")
	seed := flag.Uint64("seed", rand.Uint64N(1_000_000), "the `number` of the first random layout")
	list := flag.Bool("list", false, "print the workloads' names")
	write := flag.Bool("write", false, "put the results in "+docPath)
	flag.Parse()

	chosen, err := choose(flag.Args(), *seed)
	switch {
	case err != nil:
	case b.scale <= 0 || b.scale > 1:
		err = errors.New("-scale must be above 0, and at most 1")
	case *list:
		for _, w := range chosen {
			fmt.Printf("%-36s %s\n", w.name, w.about)
		}
	default:
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		err = b.runAndReport(ctx, chosen, *write)
		stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// choose returns the workloads whose names match any of the patterns, or all.
func choose(patterns []string, seed uint64) ([]workload, error) {
	all := slices.Concat(localWorkloads(), copyWorkloads(), verifyWorkloads(), sendWorkloads(), loadWorkloads(), columnWorkloads(), againWorkloads(), listingWorkloads(seed))
	if len(patterns) == 0 {
		return all, nil
	}
	var chosen []workload
	for _, pattern := range patterns {
		before := len(chosen)
		for _, w := range all {
			if matches, _ := path.Match(pattern, w.name); matches {
				chosen = append(chosen, w)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("no workload is called %q; -list names them", pattern)
		}
	}
	return chosen, nil
}

func (b *bench) runAndReport(ctx context.Context, chosen []workload, write bool) error {
	if write {
		if _, _, err := readDoc(docPath); err != nil { // better now than after the races
			return err
		}
	}
	start := time.Now()
	outcomes, err := b.run(ctx, chosen)
	if err != nil {
		return err
	}
	fmt.Fprintln(b.out)
	printResults(b.out, outcomes)
	fmt.Fprintln(b.out, "took", time.Since(start).Round(time.Second))
	if write {
		err = writeDoc(docPath, b.conditions(), outcomes)
	}
	for _, o := range outcomes {
		if o.ours.err != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", o.name, o.ours.err))
		}
	}
	return err
}

func (b *bench) run(ctx context.Context, chosen []workload) (outcomes []*outcome, err error) {
	if b.scratch, err = os.MkdirTemp("", "sluice-bench-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(b.scratch)
	if err := b.findSluice(ctx); err != nil {
		return nil, err
	}
	if err := os.WriteFile(b.certificateFile(), s3sim.Certificate(), 0o666); err != nil {
		return nil, err
	}
	b.gnuTime = findGNUTime()
	return b.raceAll(ctx, chosen)
}

func (b *bench) findSluice(ctx context.Context) (err error) {
	if b.sluice != "" {
		b.sluice, err = filepath.Abs(b.sluice)
		return err
	}
	b.sluice = filepath.Join(b.scratch, "sluice")
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.sluice, "example.com/sluice/cmd/sluice").CombinedOutput(); err != nil {
		return fmt.Errorf("build sluice: %w\n%s", err, output)
	}
	return nil
}

// certificateFile is what every tool is told to trust.
func (b *bench) certificateFile() string { return filepath.Join(b.scratch, "s3sim.pem") }

// scaled returns a size at the run's scale.
func (b *bench) scaled(size int) int { return max(1, int(float64(size)*b.scale)) }
