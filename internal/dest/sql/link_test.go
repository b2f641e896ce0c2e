package sql

// An engine is a kind of database, by the name of its driver.
type engine string

const (
	engineDuckDB   engine = "duckdb"
	enginePostgres engine = "postgres"
	engineMariaDB  engine = "mariadb"
	engineMySQL    engine = "mysql"
	engineSQLite   engine = "sqlite"
)
