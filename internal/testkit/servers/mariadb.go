package servers

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

var mariaDB shared[string]

// MariaDB returns the mysql:// URL of a new, empty MariaDB database.
func MariaDB(t testing.TB) string {
	t.Helper()
	install, server := Program(t, "mariadb-install-db"), Program(t, "mariadbd")
	port := mariaDB.get(t, func() (string, error) { return startMariaDB(install, server) })
	name := fmt.Sprint("test", databases.Add(1))
	if err := mariaDBExec(port, "create database "+name); err != nil {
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
		"--no-defaults", "--datadir=" + dir,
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
	return port, launch(serve, syscall.SIGKILL, func() error { return mariaDBExec(port, "select 1") })
}

func mariaDBExec(port, statement string) error {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr = "root", "tcp", "127.0.0.1:"+port
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}
