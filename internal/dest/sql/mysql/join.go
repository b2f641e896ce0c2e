package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// PlanJoins leaves the planner no choice. An UPDATE has only nested loops, so it reads
// one table for each row of the other if neither has an index, or if the statistics
// are still those of an empty table.
func (d *database) PlanJoins(ctx context.Context, conn *sql.Conn, join dialect.Join) (dialect.JoinPlan, error) {
	table, temporary := d.traits.Table(join.Table), d.traits.Table(join.Temporary)
	index, err := findIndex(ctx, conn, join.Table, join.Key)
	if index != "" || err != nil {
		return dialect.JoinPlan{From: fmt.Sprintf("%s w STRAIGHT_JOIN %s t FORCE INDEX (%s)", temporary, table, d.traits.Name(index))}, err
	}
	key := slices.Clone(join.Key)
	for i := range key {
		key[i].Name = join.Aliases[i]
	}
	if key = slices.DeleteFunc(key, func(c dialect.Column) bool { return c.Type.Kind == column.JSON }); len(key) == 0 {
		return dialect.JoinPlan{}, nil // no index takes it
	}
	return dialect.JoinPlan{
		Indexes: []string{"INDEX by_key (" + d.indexParts(key) + ")"},
		From:    fmt.Sprintf("%s t STRAIGHT_JOIN %s w FORCE INDEX (by_key)", table, temporary),
	}, nil
}

// findIndex returns one that begins with all of a key, or is unique on a part of it, or "".
func findIndex(ctx context.Context, conn *sql.Conn, table dialect.Name, key []dialect.Column) (found string, err error) {
	var index, name string
	var place, columns, inKey int
	var unique bool
	err = dialect.Each(ctx, conn, `
		SELECT index_name, coalesce(column_name, ''), seq_in_index, non_unique = 0, count(*) OVER (PARTITION BY index_name)
		FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND index_type = 'BTREE' /*!80000 AND is_visible = 'YES' */ /*M!100600 AND ignored = 'NO' */
		ORDER BY index_name, seq_in_index`,
		[]any{table.Schema, table.Table}, []any{&index, &name, &place, &unique, &columns}, func() {
			if place == 1 {
				inKey = 0
			}
			if slices.ContainsFunc(key, func(c dialect.Column) bool { return strings.EqualFold(c.Name, name) }) {
				inKey++
			}
			if inKey == place && (place == len(key) || unique && place == columns) && (found == "" || unique) {
				found = index
			}
		})
	return found, err
}
