package parquet_test

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/parquet"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load"
	"example.com/sluice/store/local"
)

// eachBatch reads a table's outputs without its journal.
func eachBatch(folder, table string, visit func(*column.Batch)) {
	disk := must(local.Open(filepath.Join(folder, table)))
	for _, path := range must(filepath.Glob(filepath.Join(folder, table, "*.parquet"))) {
		file := format.File{Store: disk, Object: must(disk.Stat(context.Background(), filepath.Base(path))), Options: &format.Options{}}
		reader := must(format.Open(context.Background(), file))
		for batch, err := reader.Next(); err != io.EOF; batch, err = reader.Next() { //nolint:errorlint // only a bare one is the end
			visit(must(batch, err))
		}
		check(reader.Close())
	}
}

func TestSuite(t *testing.T) {
	desttest.Run(t, &desttest.Destination{
		Refuse: parquet.Validate, Drops: true, Surveys: true,
		New: func(t testing.TB) string { return t.TempDir() },
		Open: func(ctx context.Context, folder, table string, config load.Config) (*load.Loader, error) {
			state := filepath.Join(folder, "state"+config.RunID) // so that every run has a new one
			return parquet.Open(ctx, parquet.Config{Place: &connect.Place{Store: must(local.Open(folder))}, Table: table, State: state, Config: config})
		},
		Rows: func(t testing.TB, folder, table string, names []string) (rows []string) {
			eachBatch(folder, table, func(batch *column.Batch) {
				values := make([][]string, batch.Rows())
				for _, name := range names {
					at := slices.IndexFunc(batch.Columns, func(c column.Column) bool { return c.Name == name })
					if at < 0 {
						t.Fatalf("an output has no column %s", name)
					}
					for row := range values {
						value, ok := batch.Columns[at].Value(row)
						if !ok {
							value = "NULL"
						}
						values[row] = append(values[row], value)
					}
				}
				for _, row := range values {
					rows = append(rows, strings.Join(row, "|"))
				}
			})
			return rows
		},
		Types: func(t testing.TB, folder, table string) (all string) {
			eachBatch(folder, table, func(batch *column.Batch) {
				var types []string
				for _, c := range batch.Columns[:len(batch.Columns)-2] {
					types = append(types, c.Name+" "+c.Declared.String())
				}
				if own := strings.Join(types, ", "); all == "" {
					all = own
				} else if own != all {
					t.Fatalf("one output has %s, and another %s", all, own)
				}
			})
			return all
		},
	})
}
