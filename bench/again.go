//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

func againWorkloads() []workload {
	return []workload{
		{name: "again-cp", about: "`cp` with nothing new, 1 million files", prepare: func(ctx context.Context, r *race) error {
			return prepareAgain(ctx, r, "cp", bucketURL, filepath.Join(r.dir, "out"))
		}},
		{name: "again-load", about: "`load` with nothing new, 1 million files", prepare: func(ctx context.Context, r *race) error {
			return prepareAgain(ctx, r, "load", bucketURL, "--to", filepath.Join(r.dir, "out.duckdb"), "--table", "orders")
		}},
		{name: "again-iceberg", about: "`load` into Iceberg with nothing new, 1 million files", prepare: func(ctx context.Context, r *race) error {
			err := prepareAgain(ctx, r, "load", bucketURL, "--to", "iceberg:"+filepath.Join(r.dir, icebergLake), "--table", icebergTable)
			r.target.megabytes = 500
			return err
		}},
	}
}

// prepareAgain races a delivery against a bare listing. It fills the ledger with
// --mark-delivered, since sending a million files would take minutes.
func prepareAgain(ctx context.Context, r *race, args ...string) error {
	count := r.scaled(1_000_000)
	keys := r.generateTree(count, ".csv")
	args = append(args, "--json", "--state", filepath.Join(r.dir, "state"))
	mark := r.sluiceWith(append(args, "--mark-delivered")...)
	mark.check = checkSummary(summary{Selected: count, Due: count})
	mark.name = "sluice --mark-delivered"
	marked := r.measure(ctx, mark, ourLimit)
	r.print(marked)
	r.ours = r.sluiceWith(args...)
	ls := r.sluiceWith("ls", bucketURL)
	ls.name, ls.check = "sluice ls", listingCheck{want: keys, root: bucketURL, sorted: true}.check
	r.rivals, r.check, r.target = []entrant{ls}, checkSummary(summary{Selected: count}), target{speedup: 0.5, requests: pages(count) * 11 / 10, megabytes: 250}
	return marked.err
}

// A summary is part of what --json prints.
type summary struct{ Selected, Due, Delivered, Failed int }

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
