package cli_test

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/servers"
)

type withServers struct{ *testing.M }

func (m withServers) Run() int { return servers.Run(m.M) }

// TestMain also puts this binary on PATH as sluice, for tests to run.
func TestMain(m *testing.M) {
	testscript.Main(withServers{m}, map[string]func(){
		"sluice": func() { os.Exit(cli.Main(os.Args[1:])) },
	})
}

// TestScripts runs each file in testdata/scripts as a user's shell session. The
// files that a script starts with are an hour old, so no run waits for them.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLUICE_STATE", filepath.Join(env.WorkDir, "state"))
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			return setTimes(env.WorkDir, time.Now().Add(-time.Hour))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "age": scriptAge, "holds": scriptHolds, "rows": scriptRows,
		},
	})
}

// status N PROGRAM ARG... runs a program that must exit with status N.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if exit, ok := ts.Exec(args[1], args[2:]...).(interface{ ExitCode() int }); ok {
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// age DURATION|DATE PATH... sets the modification time of files.
func scriptAge(ts *testscript.TestScript, _ bool, args []string) {
	when, err := time.Parse(time.DateOnly, args[0])
	if err != nil {
		age, err := time.ParseDuration(args[0])
		ts.Check(err)
		when = time.Now().Add(-age)
	}
	for _, path := range args[1:] {
		ts.Check(setTimes(ts.MkAbs(path), when))
	}
}

// holds FOLDER PATH... checks that a folder holds exactly these files.
func scriptHolds(ts *testscript.TestScript, _ bool, args []string) {
	var got []string
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(args[0])), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	slices.Sort(got)
	if want := slices.Sorted(slices.Values(args[1:])); !slices.Equal(got, want) {
		ts.Fatalf("%s holds [%s], want %s", args[0], strings.Join(got, " "), want)
	}
}

// rows FILE QUERY WANT checks the one value that a query of an SQLite file gives.
func scriptRows(ts *testscript.TestScript, _ bool, args []string) {
	db, err := sql.Open("sqlite", ts.MkAbs(args[0]))
	ts.Check(err)
	defer db.Close()
	var got string
	if ts.Check(db.QueryRow(args[1]).Scan(&got)); got != args[2] {
		ts.Fatalf("got %q, want %q", got, args[2])
	}
}

func setTimes(root string, when time.Time) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.Chtimes(path, when, when)
	})
}
