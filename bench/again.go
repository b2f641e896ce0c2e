//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"example.com/sluice/internal/s3sim"
)

func againWorkloads() []workload {
	return []workload{
		{name: "again-cp", about: "`cp` with nothing new, 1 million files", prepare: func(ctx context.Context, r *race) error {
			// Empty files keep the first delivery short, and are the same to a ledger.
			return prepareAgain(ctx, r, nil, "cp", bucketURL, filepath.Join(r.dir, "out"))
		}},
		{name: "again-load", about: "`load` with nothing new, 1 million files", prepare: func(ctx context.Context, r *race) error {
			files := make([]s3sim.File, 10_007)
			for i := range files {
				files[i].Body = fmt.Appendf(nil, "id,name\n%d,a\n", i)
			}
			return prepareAgain(ctx, r, files, "load", bucketURL, "--to", filepath.Join(r.dir, "out.duckdb"), "--table", "orders")
		}},
	}
}

// prepareAgain delivers every file, and then races the same command against a bare listing.
func prepareAgain(ctx context.Context, r *race, files []s3sim.File, args ...string) error {
	count := r.scaled(1_000_000)
	keys := r.generateTree(count, ".csv", files...)
	r.ours = r.sluiceWith(append(args, "--json", "--state", filepath.Join(r.dir, "state"))...)

	first := r.ours
	first.check = checkSummary(summary{Selected: count, Delivered: count})
	r.sim.SetInstant(true)
	backfill := r.measure(ctx, first, ourLimit)
	r.sim.SetInstant(false)
	fmt.Fprintf(r.out, "%-36s %-24s %s\n", r.name, "first run, no latency", backfill)

	ls := r.sluiceWith("ls", bucketURL)
	ls.name, ls.check = "sluice ls", listingCheck{want: keys, root: bucketURL, sorted: true}.check
	r.rivals, r.check, r.target = []entrant{ls}, checkSummary(summary{Selected: count}), target{speedup: 0.5, megabytes: 300}
	return backfill.err
}

// A summary is part of what --json prints.
type summary struct{ Selected, Delivered, Failed int }

func checkSummary(want summary) func(context.Context, product) error {
	return func(_ context.Context, p product) error {
		var got summary
		text, err := os.ReadFile(p.stdout)
		if err == nil {
			err = json.Unmarshal(text, &got)
		}
		if err == nil && got != want {
			return fmt.Errorf("the summary is %+v, and not %+v", got, want)
		}
		return err
	}
}
