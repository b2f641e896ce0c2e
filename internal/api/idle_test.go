package api_test

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/testkit/servers"
)

func TestIdlePollsMissNothing(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"w.duckdb", "w.sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			inOwnProcess(t, func() string {
				if name != "postgres" {
					return "none"
				}
				return servers.Postgres(t)
			}, func(postgres string) { testIdlePolls(t, name, postgres) })
		})
	}
}

func testIdlePolls(t *testing.T, name, postgres string) {
	var jobs, lookups atomic.Int64
	defer fault.Inject(func(point string) error {
		switch point {
		case "jobs.worked":
			jobs.Add(1)
		case "transfer.listed":
			lookups.Add(1)
		}
		return nil
	})()
	s := serve(t, service.Config{})
	database, driver := s.path(name), strings.TrimPrefix(name, "w.")
	if name == "postgres" {
		database, driver = postgres, "pgx"
	}
	s.write("in/a.csv", "n\n1\n")
	id := s.transfer(s.path("in"), database, `{"transferEntity": [{"table": "t"}], "schedule": {"every": "1s"}}`)
	// idle waits for a poll that takes no job, and does not open an embedded database.
	idle := func(delivered int) {
		s.awaitDelivered(id, delivered)
		eventually(t, "polls are cheap", func() bool {
			for _, file := range []string{database, database + ".wal"} {
				if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) < time.Minute {
					must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-time.Hour))) // saves waiting until it is old
				}
			}
			jobs.Store(0)
			lookups.Store(0)
			equal(t, "files selected", s.nextPoll(id).Summary.Selected > 0, true)
			return jobs.Load() == 0 && (driver == "pgx" || lookups.Load() == 0)
		})
	}
	idle(1)
	holdLock(t, driver, database, "CREATE TABLE dump AS SELECT * FROM t")()
	idle(1)
	s.write("in/b.csv", "n\n2\n")
	idle(2)
	holdLock(t, driver, database, "BEGIN; DROP TABLE t; CREATE TABLE t AS SELECT * FROM dump; COMMIT")()
	idle(3)
	holdLock(t, driver, database, "DROP TABLE t")()
	s.awaitDelivered(id, 5)
	s.stop()
	equal(t, "sum", query(t, database, "SELECT CAST(sum(n) AS text) FROM t"), "3")
}
