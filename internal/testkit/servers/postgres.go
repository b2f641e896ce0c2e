package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	postgres  shared[string]
	databases atomic.Int64
)

// Postgres returns the URL of a new, empty PostgreSQL database.
func Postgres(t testing.TB) string {
	t.Helper()
	initdb, server := Program(t, "initdb"), Program(t, "postgres")
	_, durable := t.(*testing.B) // a benchmark must wait for the disk, as real loads do
	port := postgres.get(t, func() (string, error) { return startPostgres(initdb, server, durable) })
	name := fmt.Sprint("test", databases.Add(1))
	if err := postgresExec(port, "create database "+name); err != nil {
		t.Fatal(err)
	}
	return postgresURL(port, name)
}

func startPostgres(initdb, server string, durable bool) (string, error) {
	dir, err := tempFolder("postgres")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	setup := exec.Command(initdb, "-A", "trust", "-U", "sluice", "-E", "UTF8", "--no-locale", "-N", "-D", dir)
	serve := exec.Command(server, "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", dir, "-c", fmt.Sprint("fsync=", durable),
		"-c", fmt.Sprint("autovacuum=", durable), // in a test, its locks would decide by chance whether an index is made
		"-N", "300")
	setup.Dir, serve.Dir = dir, dir
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		if err := os.Chown(dir, nobody, nobody); err != nil {
			return "", err
		}
		setup.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		serve.SysProcAttr = setup.SysProcAttr
	}
	if output, err := setup.CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return port, launch(serve, syscall.SIGQUIT, func() error { return postgresExec(port, "select 1") })
}

func postgresURL(port, database string) string {
	return "postgres://sluice@127.0.0.1:" + port + "/" + database + "?sslmode=disable"
}

func postgresExec(port, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, postgresURL(port, "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
