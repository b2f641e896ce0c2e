package iceberg_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/desttest"
	"example.com/sluice/internal/dest/iceberg"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/dest/iceberg/icebergtest"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/testkit/servers"
)

func read(t testing.TB, url, table string) icebergtest.Table {
	content, err := icebergtest.Read(t.Context(), url, table)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func destination(create func(testing.TB) string) *desttest.Destination {
	return &desttest.Destination{
		New: create,
		Open: func(ctx context.Context, url, table string, config load.Config) (*load.Loader, error) {
			opened, err := iceberg.Open(ctx, iceberg.Config{URL: url, Table: table, Options: config.Options, ReadOnly: config.ReadOnly})
			if err != nil {
				return nil, err
			}
			return load.New(ctx, opened, config)
		},
		Rows: func(t testing.TB, url, table string, columns []string) (rows []string) {
			content := read(t, url, table)
			for _, row := range content.Rows {
				values := slices.Repeat([]string{"NULL"}, len(columns))
				for i, name := range columns {
					at := slices.IndexFunc(content.Columns, func(c datafile.Column) bool { return c.Name == name })
					if at < 0 {
						t.Fatalf("%s has no column %s", table, name)
					} else if row[at] != nil {
						values[i] = *row[at]
					}
				}
				rows = append(rows, strings.Join(values, "|"))
			}
			return rows
		},
		Types: func(t testing.TB, url, table string) string {
			var types []string
			for _, c := range read(t, url, table).Columns {
				if c.Name != "_file" && c.Name != "_loaded_at" {
					types = append(types, c.Name+" "+c.Type.String())
				}
			}
			return strings.Join(types, ", ")
		},
	}
}

func inFolder(t testing.TB) string { return "iceberg:" + t.TempDir() }

func TestSuite(t *testing.T) {
	t.Run("sql", func(t *testing.T) { desttest.Run(t, destination(inFolder)) })
	t.Run("rest", func(t *testing.T) {
		desttest.Run(t, destination(func(t testing.TB) string { return servers.Iceberg(t).URL() }))
	})
}
