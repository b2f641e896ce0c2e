//go:build unix

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// prepareTables races a template that fills 40 tables against the same rows into
// one. Each day's folder has a file of every kind, so the listing mixes them.
func prepareTables(ctx context.Context, r *race) error {
	const kinds = 40
	var tables []string
	csv := fileFormat{extension: ".csv", options: "FORMAT csv"}
	want, err := csv.generate(ctx, r, func(count int) func(int) string {
		for kind := range min(kinds, count) {
			tables = append(tables, fmt.Sprintf("FROM kind%02d", kind))
		}
		return func(i int) string { return fmt.Sprintf("feed/%04d/kind%02d.csv", i/kinds, i%kinds) }
	})
	sumsUp := func(rows string) func(context.Context, product) error {
		return func(ctx context.Context, p product) error {
			return checkQuery(ctx, filepath.Join(p.dir, "out.duckdb"), totalsSQL+rows, want)
		}
	}
	into := func(table string) entrant {
		return r.sluiceWith("load", bucketURL+"feed/", "-g", "*/{kind:*}.csv", "--to", "out.duckdb", "--table", table)
	}
	one := into("orders")
	one.name, one.check = "one table", sumsUp("orders")
	r.ours, r.rivals, r.check = into("{kind}"), []entrant{one}, sumsUp("("+strings.Join(tables, " UNION ALL ")+")")
	r.target = target{speedup: 0.77} // at most 1.3 times as long
	return err
}
