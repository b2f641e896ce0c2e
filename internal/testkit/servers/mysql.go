package servers

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var mariaDB, mySQL shared[string]

// MariaDB returns the mysql:// URL of a new, empty MariaDB database.
func MariaDB(t testing.TB) string {
	t.Helper()
	install, server := Program(t, "mariadb-install-db"), Program(t, "mariadbd")
	return newMySQLDatabase(t, mariaDB.get(t, func() (string, error) { return startMariaDB(install, server) }))
}

// MySQL returns the mysql:// URL of a new, empty MySQL 8.4 database. The server
// must be on PATH as mysqld-8.4, since MariaDB takes the name mysqld.
func MySQL(t testing.TB) string {
	t.Helper()
	server := Program(t, "mysqld-8.4")
	return newMySQLDatabase(t, mySQL.get(t, func() (string, error) { return startMySQL(server) }))
}

// OwnMySQL is [MySQL] on a server of its own, whose settings the test may change.
func OwnMySQL(t testing.TB) string {
	t.Helper()
	server := Program(t, "mysqld-8.4")
	return newMySQLDatabase(t, new(shared[string]).get(t, func() (string, error) { return startMySQL(server) }))
}

// OpenMySQL connects to a URL from [MySQL] or [MariaDB], until the test ends. One
// call may hold several statements.
func OpenMySQL(t testing.TB, address string) *sql.DB {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	db, err := openMySQL(parsed.Port(), path.Base(parsed.Path))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func newMySQLDatabase(t testing.TB, port string) string {
	t.Helper()
	name := fmt.Sprint("test", databases.Add(1))
	if err := mySQLExec(port, "create database "+name); err != nil {
		t.Fatal(err)
	}
	return "mysql://root@127.0.0.1:" + port + "/" + name
}

func startMariaDB(install, server string) (string, error) {
	dir, err := tempFolder("mariadb")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	common := []string{
		"--no-defaults", "--datadir=" + dir, "--tmpdir=" + dir, // a server that starts clears the temporary tables in its folder
		"--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0", "--debug-no-sync",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	setup := exec.Command(install, append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	if output, err := setup.CombinedOutput(); err != nil {
		return "", fmt.Errorf("mariadb-install-db: %w\n%s", err, output)
	}
	serve := exec.Command(server, append(common,
		"--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"), "--local-infile=1")...)
	return port, launch(serve, syscall.SIGKILL, func() error { return mySQLExec(port, "select 1") })
}

func startMySQL(link string) (string, error) {
	server, err := filepath.EvalSymlinks(link) // it finds its plugins and messages beside itself
	if err != nil {
		return "", err
	}
	dir, err := tempFolder("mysql")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-log-bin", "--performance-schema=0",
		"--innodb-redo-log-capacity=32M", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0",
		"--innodb-doublewrite=0", "--innodb-flush-method=nosync", "--innodb-log-writer-threads=0", "--innodb-use-native-aio=0",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	if output, err := exec.Command(server, append(common, "--initialize-insecure")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("mysqld --initialize-insecure: %w\n%s", err, output)
	}
	serve := exec.Command(server, append(common,
		"--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "socket"), "--mysqlx=0", "--local-infile=1")...)
	return port, launch(serve, syscall.SIGKILL, func() error { return mySQLExec(port, "select 1") })
}

func openMySQL(port, database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "tcp", "127.0.0.1:"+port, database
	config.MultiStatements = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func mySQLExec(port, statement string) error {
	db, err := openMySQL(port, "")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}
