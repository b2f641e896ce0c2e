//go:build !windows

package cli

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/testkit/servers"
)

// writeSettled writes a file that no run waits for.
func (o *office) writeSettled(name, text string) {
	o.t.Helper()
	o.write(name, text)
	if err := os.Chtimes(name, time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		o.t.Fatal(err)
	}
}

func TestStateInPostgresNeedsNoDiskAndIsSharedWithTheService(t *testing.T) {
	database := servers.Postgres(t)
	o := newOffice(t, database)
	t.Setenv("SLUICE_STATE", database)
	o.writeSettled("in/a.csv", "n\n1\n")

	// The first run ends between its delivery and its record of that, as if killed.
	undo := fault.Inject(func(point string) error {
		if point == "hook.delivered" {
			return errors.New("cut short")
		}
		return nil
	})
	o.sluice("cp in out --on-delivery cat", 1, "cut short")
	undo()
	if err := os.Remove("out/a.csv"); err != nil { // only a ledger now knows of it
		t.Fatal(err)
	}
	o.sluice("cp in out --on-delivery cat", 0, "nothing new", `"interrupted":true`)
	o.sluice("cp in out --on-delivery false", 0, "nothing new")
	o.sluice("history out", 0, "a.csv")
	o.sluice("load in --to parquet:lake --table t", 0, "loaded 1 file")
	o.sluice("load in --to parquet:lake --table t", 0, "nothing new")
	o.sluice("cp sftp://u@127.0.0.1:1/in?read-once out", 2, "read-once")
	o.sluice("token list", 2, "SLUICE_SECRET_KEY")
	t.Setenv("SLUICE_SECRET_KEY", "the secret key of this one test")
	o.sluice("token list --db postgres://127.0.0.1:1/other", 2, "two databases")
	o.sluice("token create viewer", 0)

	o.write("git/copy.yaml", "datastore: {url: in}\ndestination: {url: out}\ntransferEntity: [{}]\nschedule: {every: 1h}")
	o.sluice("apply -f git", 0)
	o.writeSettled("in/b.csv", "n\n2\n")
	_, stop := startServing(t, 1, "--allow-path", ".")
	await(t, "the service has run", func() bool { return !o.transfers()[0].Memory.LastPoll.IsZero() })
	stop()
	o.sluice("cp in out", 0, "nothing new: 2 files")
	if _, err := os.Stat("out/a.csv"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the service delivered the command's file again: %v", err)
	}

	var names []string
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != "git in lake out service.log" {
		t.Errorf("the working folder holds %s", got)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
