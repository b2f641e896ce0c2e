//go:build unix

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// columnWorkloads race a load that reshapes its columns against the same load without that.
func columnWorkloads() []workload {
	return []workload{{
		name: "load-columns", about: "`load`, 2,000 CSV files with `--names`, `--rename` and `--drop`, against none", needs: "duckdb", prepare: prepareColumns,
	}}
}

func prepareColumns(ctx context.Context, r *race) error {
	if err := (fileFormat{extension: ".csv", options: "FORMAT csv"}).prepare(ctx, r); err != nil {
		return err
	}
	const totals = "SELECT count(*), sum(hash(id::BIGINT, customer, %s)) FROM %s"
	files := fmt.Sprintf("read_csv('%s', all_varchar = true), range(2000 // %d)", filepath.Join(r.dir, "*.csv"), variants)
	want, err := query(ctx, ":memory:", fmt.Sprintf(totals, "zip", files))

	plain := r.ours
	plain.name = "sluice, plain"
	r.ours.args = slices.Concat(plain.args, []string{"--names", "snake", "--rename", "zip=postcode", "--drop", "paid"})
	r.ours.check = func(ctx context.Context, p product) error {
		const notDropped = "orders WHERE NOT EXISTS (FROM duckdb_columns() WHERE column_name = 'paid')"
		return checkQuery(ctx, filepath.Join(p.dir, "out.duckdb"), fmt.Sprintf(totals, "postcode", notDropped), want)
	}
	r.rivals, r.target = []entrant{plain}, target{speedup: 0.95}
	return err
}
