package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/dest/sql/dialect"
	"github.com/jackc/pgx/v5/pgconn"
)

// An index is what the catalog says of one that a table is to have.
type index struct {
	// name is its own if it exists, and otherwise one that is free.
	name string
	// mayChange says that the user may create and maintain it.
	exists, mayChange bool
	serverVersion     int
}

// findIndex stands in for IF NOT EXISTS, which would lock the table, and takes its
// owner. A table that was renamed may have kept the name, which then gets a suffix.
func findIndex(ctx context.Context, conn *sql.Conn, table dialect.Name, name string) (found index, err error) {
	err = conn.QueryRowContext(ctx, `
		SELECT coalesce(i.relname::text, $2::text || CASE WHEN to_regclass($3) IS NULL THEN '' ELSE '_' || t.oid END), i.relname IS NOT NULL,
			pg_has_role(t.relowner, 'USAGE') AND has_schema_privilege(t.relnamespace, 'CREATE'), current_setting('server_version_num')::int
		FROM pg_class t LEFT JOIN (pg_index x JOIN pg_class i ON i.oid = x.indexrelid) ON x.indrelid = t.oid AND x.indisvalid AND starts_with(i.relname::text, $2::text)
		WHERE t.oid = to_regclass($1)`, traits.Table(table), name, traits.Table(dialect.Name{Schema: table.Schema, Table: name})).
		Scan(&found.name, &found.exists, &found.mayChange, &found.serverVersion)
	return found, err
}

func (database) Index(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, columns []dialect.Column) error {
	found, err := findIndex(ctx, conn, table, name)
	if found.exists || err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX %s ON %s (%s)", traits.Name(found.name), traits.Table(table), traits.Names("", columns)))
	return err
}

// IndexFiles keeps a BRIN index, which takes one scan to make and a thousandth of the
// table's size. Loads leave their new pages out of it, so those are added here.
func (database) IndexFiles(ctx context.Context, conn *sql.Conn, table dialect.Name, name string, file dialect.Column) (dialect.Hint, error) {
	found, err := findIndex(ctx, conn, table, name)
	if err != nil || !found.mayChange || file.Declared != "text" {
		return dialect.Hint{}, err
	}
	// A vacuum holds a lock that both need, for as long as it takes. It adds the pages itself.
	lock := "SHARE"
	if found.exists {
		lock = "SHARE UPDATE EXCLUSIVE"
	}
	switch locked, lockErr := tryLock(ctx, conn, table, lock); {
	case !locked:
		err = lockErr
	case found.exists:
		_, err = conn.ExecContext(ctx, "SELECT brin_summarize_new_values($1::regclass)", traits.Table(dialect.Name{Schema: table.Schema, Table: found.name}))
	default:
		var class string
		if found.serverVersion >= 14_00_00 { // unlike a range of names, a filter serves files that came in any order
			class = " text_bloom_ops (n_distinct_per_range = 300, false_positive_rate = 0.005)"
		}
		_, err = conn.ExecContext(ctx, fmt.Sprintf("CREATE INDEX %s ON %s USING brin (%s%s) WITH (pages_per_range = 64)",
			traits.Name(found.name), traits.Table(table), traits.Name(file.Name), class))
	}
	return without("seqscan"), err // the planner expects little of BRIN where names are not in order
}

// tryLock locks a table until the transaction ends, unless it would have to wait.
func tryLock(ctx context.Context, conn *sql.Conn, table dialect.Name, mode string) (bool, error) {
	_, err := conn.ExecContext(ctx, fmt.Sprintf("SAVEPOINT unlocked; LOCK TABLE %s IN %s MODE NOWAIT; RELEASE unlocked", traits.Table(table), mode))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "55P03" {
		_, err = conn.ExecContext(ctx, "ROLLBACK TO unlocked; RELEASE unlocked")
		return false, err
	}
	return err == nil, err
}

// PlanJoins makes up for the statistics that a new table lacks, without which the
// planner would rather scan it than use its index.
func (database) PlanJoins(_ context.Context, _ *sql.Conn, join dialect.Join) (dialect.JoinPlan, error) {
	hint := without("hashjoin", "mergejoin")
	if !join.Indexed {
		hint = dialect.Hint{Before: fmt.Sprintf("ANALYZE %s (%s)", traits.Table(join.Temporary), strings.Join(join.Aliases, ", "))}
	}
	return dialect.JoinPlan{Hint: hint}, nil
}

// without returns the hint to avoid some kinds of plan.
func without(plans ...string) (hint dialect.Hint) {
	for _, plan := range plans {
		hint.Before += "SET LOCAL enable_" + plan + " = off;"
		hint.After += "SET LOCAL enable_" + plan + " = DEFAULT;"
	}
	return hint
}
