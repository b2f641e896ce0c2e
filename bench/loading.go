//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/testkit/s3sim"
)

// The files of a load hold this many different bodies in rotation.
const variants, rowsPerFile = 100, 1000

// ordersSQL makes the rows of a typical export from the hash of a counter.
const ordersSQL = `SELECT i // %[2]d AS variant, (hash(i) %% 1000000000)::BIGINT AS id,
	TIMESTAMP '2026-01-01' + to_seconds((hash(i, 1) %% 30000000)::BIGINT) AS placed,
	printf('cust-%%06x', hash(i, 2) %% 16777216) AS customer, printf('%%05d', hash(i, 3) %% 100000) AS zip,
	['Wellington', 'Zürich', 'Austin, TX'][(1 + hash(i, 4) %% 3)::INT] AS city, (1 + hash(i, 5) %% 50)::INT AS quantity,
	((hash(i, 6) %% 500000) / 100)::DECIMAL(18, 2) AS amount, hash(i, 7) %% 2 = 0 AS paid
	FROM range(%[1]d * %[2]d) AS counter(i)`

// totalsSQL sums up every column, whichever types a loader has given them.
const totalsSQL = `SELECT count(*), sum(hash(id::BIGINT, placed::TIMESTAMP, customer, zip, city,
	quantity::BIGINT, round(amount * 100)::BIGINT, paid::BOOLEAN)) FROM `

// A fileFormat says how DuckDB writes and reads one kind of file.
type fileFormat struct {
	name, title, extension, options, reader string
	// threads is DuckDB's quickest setting. It has one request in flight for each.
	threads int
}

func loadWorkloads() (list []workload) {
	for _, f := range []fileFormat{
		{"csv", "CSV", ".csv", "FORMAT csv", "read_csv", 64},
		{"gzip", "gzip CSV", ".csv.gz", "FORMAT csv, COMPRESSION gzip", "read_csv", 64},
		{"json", "JSON lines", ".jsonl", "FORMAT json", "read_ndjson", 128},
		{"parquet", "Parquet", ".parquet", "FORMAT parquet", "read_parquet", 128},
	} {
		list = append(list, workload{
			name: "load-" + f.name, about: "`load`, 2,000 " + f.title + " files into DuckDB", needs: "duckdb", prepare: f.prepare,
		})
	}
	list = append(list, workload{
		name: "load-tables", about: "`load`, 2,000 CSV files into 40 DuckDB tables, against one table", needs: "duckdb", prepare: prepareTables,
	})
	list = slices.Concat(list, logWorkloads(), decryptWorkloads())
	return append(list, icebergWorkloads()...)
}

// generate fills the bucket with orders, and returns what they sum up to.
func (f fileFormat) generate(ctx context.Context, r *race, keys func(count int) func(int) string) (want string, err error) {
	files := make([]s3sim.File, r.scaled(variants))
	count := len(files) * 2000 / variants
	path := func(variant int) string { return filepath.Join(r.dir, fmt.Sprint(variant, f.extension)) }

	var sql strings.Builder
	fmt.Fprintf(&sql, "CREATE TABLE orders AS "+ordersSQL+";", len(files), rowsPerFile)
	for i := range files {
		fmt.Fprintf(&sql, "COPY (SELECT * EXCLUDE variant FROM orders WHERE variant = %d) TO '%s' (%s);", i, path(i), f.options)
	}
	fmt.Fprintf(&sql, "%s orders, range(%d)", totalsSQL, count/len(files))
	want, err = query(ctx, ":memory:", sql.String())
	for i := 0; i < len(files) && err == nil; i++ {
		files[i].Body, err = os.ReadFile(path(i))
	}
	r.bucket.Generate(count, keys(count), files...)
	return want, err
}

func (f fileFormat) prepare(ctx context.Context, r *race) error {
	want, err := f.generate(ctx, r, func(count int) func(int) string { return treeKeys(count, 20, f.extension) })
	r.check = func(ctx context.Context, p product) error {
		return checkQuery(ctx, filepath.Join(p.dir, "out.duckdb"), totalsSQL+"orders", want)
	}
	source := bucketURL + "orders/**/*" + f.extension
	r.ours, r.target = r.sluiceWith("load", source, "--to", "out.duckdb", "--table", "orders"), target{speedup: 2}
	r.rivals = []entrant{r.duckDB("out.duckdb", f.threads, fmt.Sprintf("CREATE TABLE orders AS FROM %s('%s', filename = true)", f.reader, source))}
	return err
}

func checkQuery(ctx context.Context, database, sql, want string) error {
	got, err := query(ctx, database, sql)
	if err == nil && got != want {
		return fmt.Errorf("the rows sum up to %s, and not to %s", got, want)
	}
	return err
}
