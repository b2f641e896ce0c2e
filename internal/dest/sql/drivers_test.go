package sql_test

import (
	_ "example.com/sluice/transfer/driver/duckdb"
	_ "example.com/sluice/transfer/driver/mysql"
	_ "example.com/sluice/transfer/driver/postgres"
	_ "example.com/sluice/transfer/driver/sqlite"
)
