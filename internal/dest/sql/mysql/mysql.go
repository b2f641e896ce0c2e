// Package mysql is the dialect of MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"
	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
	"example.com/sluice/internal/ledger/sqltext"
)

type database struct {
	pool   *sql.DB
	traits dialect.Traits
	// collation compares text by bytes, trailing spaces included.
	collation string
	// localFiles says that the server allows LOAD DATA LOCAL.
	localFiles bool
}

// rowNumber is an invisible column, since InnoDB's own row numbers cannot be read.
// generatedKey is the one that MySQL can be set to add to each table itself.
const rowNumber, generatedKey = "_sluice_row", "my_row_id"

// Open connects to mysql://USER:PASSWORD@HOST:PORT/DATABASE. A password beats the URL's.
func Open(ctx context.Context, address, password string) (dialect.Database, error) {
	config, err := parse(address, password)
	if err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	d := &database{pool: sql.OpenDB(connector), collation: "utf8mb4_0900_bin", traits: dialect.Traits{
		Quote: "`", MaxName: 64, MaxList: 2000, DropTemporary: "DROP TEMPORARY TABLE",
		KeyType:    func(length int) string { return fmt.Sprintf("VARBINARY(%d)", length) },
		Exact:      "CAST(CONVERT(%s USING utf8mb4) AS BINARY)",
		Concat:     "CONCAT(%s, %s)",
		Ledgers:    "SELECT table_schema FROM information_schema.tables WHERE table_name = ? AND table_schema = database()",
		Version:    "SELECT concat(if(version() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), substring_index(version(), '-', 1))",
		DDLCommits: true, JoinsToUpdate: true, LockRows: " FOR UPDATE", Reserved: []string{rowNumber},
	}}
	var version string
	var needsNumber bool // invisible columns came with these versions
	err = d.pool.QueryRowContext(ctx, `SELECT version(), @@local_infile, @@lower_case_table_names > 0,
		0 /*M!100303 + 1 */ /*!80023 + 1 */ /*!80030 - @@sql_generate_invisible_primary_key */, 0 /*!80023 + @@sql_require_primary_key */`).
		Scan(&version, &d.localFiles, &d.traits.FoldsCase, &needsNumber, &d.traits.NeedsKey)
	if err != nil {
		return nil, errors.Join(dialect.Explain(d, err), d.pool.Close())
	}
	if strings.Contains(version, "MariaDB") {
		d.collation = "utf8mb4_nopad_bin"
	}
	key := "UNIQUE" // so that the user can still add a primary key
	if d.traits.NeedsKey {
		key = "PRIMARY KEY"
	}
	if needsNumber {
		d.traits.RowNumber = rowNumber + " BIGINT NOT NULL AUTO_INCREMENT INVISIBLE " + key
	}
	d.traits.TableOptions = " ENGINE=InnoDB ROW_FORMAT=DYNAMIC CHARSET=utf8mb4 COLLATE=" + d.collation
	return d, nil
}

func parse(address, password string) (*driver.Config, error) {
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Trim(u.Path, "/") == "" || strings.Contains(u.Path, "@") {
		// The parser's message would quote the password.
		return nil, errors.New("not a valid MySQL URL; write mysql://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	config := driver.NewConfig()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	config.DBName, config.User = strings.Trim(u.Path, "/"), u.User.Username()
	config.TLSConfig = "preferred"
	inURL, _ := u.User.Password()
	for name, values := range u.Query() {
		switch name {
		case "user":
			config.User = values[0]
		case "password":
			inURL = values[0]
		case "tls":
			config.TLSConfig = values[0]
		case "socket":
			config.Net, config.Addr = "unix", values[0]
		default:
			return nil, fmt.Errorf("a MySQL URL has no option %q; use tls (true, false, skip-verify or preferred) or socket", name)
		}
	}
	if me, err := user.Current(); config.User == "" && err == nil {
		config.User = me.Username
	}
	config.Passwd = cmp.Or(password, inURL, os.Getenv("MYSQL_PWD"))
	config.Timeout, config.InterpolateParams, config.Logger = 15*time.Second, true, &driver.NopLogger{}
	config.Params = map[string]string{"time_zone": "'+00:00'", "sql_safe_updates": "0", "sql_mode": "'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO'"}
	return config, nil
}

func (d *database) Pool() *sql.DB              { return d.pool }
func (d *database) Close() error               { return d.pool.Close() }
func (d *database) Traits() dialect.Traits     { return d.traits }
func (*database) Bind(statement string) string { return statement }

func (*database) Schema(ctx context.Context, conn *sql.Conn, _ string) (schema string, err error) {
	err = conn.QueryRowContext(ctx, "SELECT database()").Scan(&schema)
	return schema, err
}

func (d *database) Describe(ctx context.Context, conn *sql.Conn, name dialect.Name) (*dialect.Table, error) {
	var table *dialect.Table
	var engine, comment string
	args := []any{name.Schema, name.Table}
	err := dialect.Each(ctx, conn, `SELECT coalesce(engine, ''), table_comment FROM information_schema.tables
		WHERE table_schema = ? AND table_name = ?`, args, []any{&engine, &comment}, func() { table = new(dialect.Table) })
	switch {
	case table == nil || err != nil:
		return nil, err
	case engine == "MyISAM" || engine == "Aria" || engine == "MEMORY" || engine == "CSV" || engine == "ARCHIVE":
		return nil, fmt.Errorf("the table uses %s, which has no transactions, so a file could be half loaded; run ALTER TABLE %s ENGINE=InnoDB", engine, d.traits.Table(name))
	}
	table.ReadComment(comment)
	var c dialect.Column
	var numbers bool
	err = dialect.Each(ctx, conn, `
		SELECT column_name, column_type, is_nullable = 'NO',
			coalesce(column_default, 'NULL') <> 'NULL' OR extra LIKE '%auto_increment%', coalesce(collation_name, '') = ?,
			extra LIKE '%auto_increment%' AND (column_name = ? OR column_name = ? AND extra LIKE '%INVISIBLE%')
		FROM information_schema.columns
		WHERE table_schema = ? AND table_name = ? AND coalesce(generation_expression, '') = ''
		ORDER BY ordinal_position`,
		append([]any{d.collation, rowNumber, generatedKey}, args...), []any{&c.Name, &c.Declared, &c.NotNull, &c.HasDefault, &c.Bytewise, &numbers}, func() {
			if numbers {
				table.RowNumber = d.traits.Name(c.Name)
			} else {
				table.Columns = append(table.Columns, parseType(c))
			}
		})
	return table, err
}

func parseType(c dialect.Column) dialect.Column {
	declared, _, _ := strings.Cut(c.Declared, " ")
	name, _, _ := strings.Cut(declared, "(")
	bits := map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}[name]
	unsigned := strings.Contains(c.Declared, " unsigned")
	switch {
	case declared == "tinyint(1)":
		dialect.Parse(&c, "boolean")
	case bits == 64 && unsigned:
		dialect.Parse(&c, "decimal(20,0)")
	case bits > 0:
		c.Type = column.Type{Kind: column.Integer, Bits: bits % 64, Unsigned: unsigned}
	case name == "decimal":
		if dialect.Parse(&c, declared); c.Foreign {
			c.Type = dialect.AnyDecimal
		}
	case name == "float":
		dialect.Parse(&c, "real")
	case name == "datetime" || name == "timestamp":
		dialect.Parse(&c, "timestamp")
	case strings.HasSuffix(name, "text"):
		dialect.Parse(&c, "text")
	case strings.HasSuffix(name, "blob") || strings.HasSuffix(name, "binary"):
		dialect.Parse(&c, "binary")
	default:
		dialect.Parse(&c, declared)
	}
	return c
}

func (d *database) Mark(ctx context.Context, conn *sql.Conn, table dialect.Name, revision int64) error {
	return tryAltering(ctx, conn, func() error {
		_, err := conn.ExecContext(ctx, "ALTER TABLE "+d.traits.Table(table)+" COMMENT '"+dialect.Comment(revision)+"'")
		return err
	})
}

// tryAltering makes a change to a table that loading can do without.
func tryAltering(ctx context.Context, conn *sql.Conn, alter func() error) error {
	// Altering waits for every reader of the table, and later ones wait for it.
	if _, err := conn.ExecContext(ctx, "SET lock_wait_timeout = 1"); err != nil {
		return err
	}
	err := alter()
	if _, refused := errors.AsType[*driver.MySQLError](err); refused {
		err = nil // loading a table does not take the right to alter it
	}
	_, reset := conn.ExecContext(ctx, "SET lock_wait_timeout = DEFAULT")
	return errors.Join(err, reset)
}

// Begin takes a lock of the session, which outlasts the commit that DDL causes.
func (d *database) Begin(ctx context.Context, conn *sql.Conn, lock dialect.Name) (func() error, error) {
	name := fmt.Sprintf("sluice:%x", xxh3.HashString(strings.ToLower(d.traits.Table(lock))))
	for held := false; !held; {
		if err := conn.QueryRowContext(ctx, "SELECT GET_LOCK(?, 60)", name).Scan(&held); err != nil {
			return nil, err
		}
	}
	// In strict mode InnoDB refuses a table of about 200 text columns, for rows that
	// might be too long. Turning that off takes a right, and only such tables need it.
	_, _ = conn.ExecContext(ctx, "SET innodb_strict_mode = 0")
	_, err := conn.ExecContext(ctx, "SET autocommit = 0")
	return func() error {
		_, reset := conn.ExecContext(context.WithoutCancel(ctx), "SET autocommit = 1")
		_, released := conn.ExecContext(context.WithoutCancel(ctx), "DO RELEASE_LOCK(?)", name)
		return errors.Join(reset, released)
	}, err
}

func (d *database) Retype(ctx context.Context, conn *sql.Conn, table dialect.Name, from dialect.Column, to column.Type, clearValues bool) error {
	name, quoted := d.traits.Table(table), d.traits.Name(from.Name)
	if clearValues {
		if _, err := conn.ExecContext(ctx, fmt.Sprintf("UPDATE %s SET %s = NULL", name, quoted)); err != nil {
			return err
		}
	}
	// An index takes only a prefix of text, and all of anything else. The loader
	// makes its own again.
	var drops, index string
	err := dialect.Each(ctx, conn, `SELECT DISTINCT index_name FROM information_schema.statistics
		WHERE table_schema = ? AND table_name = ? AND column_name = ? AND left(index_name, 8) = '_sluice_'`,
		[]any{table.Schema, table.Table, from.Name}, []any{&index}, func() { drops += "DROP INDEX " + d.traits.Name(index) + ", " })
	if err == nil {
		_, err = conn.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s %sMODIFY %s %s", name, drops, quoted, d.TypeName(to)))
	}
	return err
}

func (*database) TypeName(t column.Type) string {
	switch t.Kind {
	case column.Integer:
		return "BIGINT"
	case column.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case column.Float:
		return "DOUBLE" // FLOAT shows only six digits
	case column.Timestamp, column.TimestampTZ:
		return "DATETIME(6)"
	case column.Text, column.JSON:
		return "LONGTEXT" // JSON would pass its numbers through floats
	case column.Binary:
		return "LONGBLOB"
	}
	return strings.ToUpper(t.Kind.String())
}

func (*database) In(values []string, _ column.Kind) (string, []any) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = value
	}
	return "IN " + sqltext.Placeholders(len(values)), args
}

func (*database) Classify(err error) dialect.Fault {
	if _, ok := errors.AsType[warning](err); ok {
		return dialect.Refused
	}
	failure, ok := errors.AsType[*driver.MySQLError](err)
	if !ok {
		return dialect.Broken
	}
	switch failure.Number {
	case 1044, 1045, 1524, 1698: // an unknown user may be told that some plugin is not loaded
		return dialect.Denied
	case 1049:
		return dialect.Missing
	case 1205, 1213: // a lock wait timed out; a deadlock
		return dialect.Transient
	case 1059, 1060, 1117, 1118, 1166, 1300, 1425: // the name, number or size of columns
		return dialect.Refused
	case 1265, 1364, 1366, 3819: // bad values, though their state is a general one
		return dialect.Refused
	}
	if class := string(failure.SQLState[:2]); class == "22" || class == "23" || class == "45" {
		return dialect.Refused
	}
	return dialect.Broken
}
