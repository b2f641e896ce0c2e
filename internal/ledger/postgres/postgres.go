// Package postgres lets ledgers be kept in PostgreSQL. Import it for that
// effect. Programs that do not are spared its driver.
package postgres

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"example.com/sluice/internal/ledger"
)

// sessionSettings have the server notice within a minute that a writer's machine
// has vanished, and plan each query for the table's present size.
const sessionSettings = `set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3;
	set plan_cache_mode = force_custom_plan; set default_transaction_isolation = 'read committed'`

func init() { ledger.LinkPostgres(connect) }

func connect(url string) (*sql.DB, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// The parser's own message quotes the URL.
		return nil, errors.New("the database is not a valid URL such as postgres://user@host/name")
	}
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	})), nil
}
