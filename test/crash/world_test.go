package crash_test

import (
	"cmp"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// A world is the source, destination and state of one round.
type world struct {
	*testing.T
	*scenario
	// disk holds all that sluice writes on this machine. It is a small file
	// system of its own if canFill.
	disk    string
	canFill bool
	// source and destination are as the command line has them. stored is where
	// the test finds the destination: a path, or the server's own URL.
	source, destination, stored string

	sim   *s3sim.Server
	relay *servers.Relay
	// cuts counts the requests to sim that are yet to be cut off.
	cuts           atomic.Int64
	denied, slowed atomic.Bool
	wasCut         bool

	clock  time.Time
	edited bool
	// runSawEdits says that the latest run began after the source's last change.
	runSawEdits bool
	// transfer and pendingRun are IDs in the service.
	transfer, pendingRun string
	log                  transcript
}

func emptyWorld(t *testing.T, s *scenario, smallDisk bool) *world {
	w := &world{T: t, scenario: s, disk: t.TempDir(), source: filepath.Join(t.TempDir(), "in"), clock: firstDay}
	if (s.to == duckDB || s.to == parquet) && !slices.Contains(sql.Drivers(), "duckdb") {
		t.Skip("this build has no DuckDB")
	}
	if smallDisk {
		w.canFill = exec.Command("mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", w.disk).Run() == nil
	}
	if w.canFill {
		t.Cleanup(func() { must(t, exec.Command("umount", "-l", w.disk).Run()) })
	}
	w.sim = s3sim.Start(t, s3sim.Options{PageSize: 4})
	if s.from == bucket {
		w.source = "s3://in/"
	}
	w.chooseDestination()
	return w
}

// newWorld returns a world whose first day has been delivered, and whose second has come.
func newWorld(t *testing.T, s *scenario, smallDisk bool) *world {
	w := emptyWorld(t, s, smallDisk)
	w.writeFirstDay()
	if !w.runCommand(blow{}).succeeded {
		t.Fatalf("the first day's run failed\n%s", &w.log)
	}
	w.writeSecondDay()
	w.sim.Script(w.answer)
	return w
}

func (w *world) chooseDestination() {
	w.stored = filepath.Join(w.disk, "out")
	switch w.destination = w.stored; w.to {
	case bucket:
		w.sim.Bucket("out")
		w.destination = "s3://out/"
	case sftp:
		server := servers.SFTP(w.T)
		w.destination, w.stored = server.URL(""), server.Dir
	case ftp:
		server := servers.FTP(w.T, servers.FTPOddities{})
		w.destination, w.stored = server.URL(""), server.Dir
	case duckDB, sqlite, parquet, iceberg:
		if w.destination = string(w.to) + ":" + w.stored; w.rest {
			w.destination = servers.Iceberg(w.T).URL()
		}
	case postgres, mariaDB, mySQL:
		w.stored = serverOf[w.to](w.T)
		address, err := url.Parse(w.stored)
		must(w.T, err)
		w.relay = servers.NewRelay(w.T, address.Host, 0)
		address.Host = w.relay.Host
		w.destination = address.String()
	}
	if w.overSFTP {
		server := servers.SFTP(w.T)
		w.destination, w.stored = "parquet:"+server.URL(""), server.Dir
	}
}

func (w *world) archiveFolder() string  { return filepath.Join(w.disk, "archive") }
func (w *world) manifestFolder() string { return filepath.Join(w.disk, "manifests") }
func (w *world) stateFolder() string    { return filepath.Join(w.disk, "state") }

// arguments returns the scenario's command line.
func (w *world) arguments() []string {
	args := []string{"cp", w.source, w.destination}
	if w.loads() {
		args = []string{"load", w.source, "--to", w.destination, "--table", cmp.Or(w.table, "t"), "--mode", w.mode}
	}
	if w.mode == "upsert" {
		args = append(args, "--key", "id")
	}
	if w.mirror {
		args = append(args, "--mirror")
	}
	if w.archive {
		args = append(args, "--archive-to", w.archiveFolder())
	}
	if w.manifests {
		args = append(args, "--manifest", w.manifestFolder())
	}
	return append(args, strings.Fields(w.flags)...)
}

// commitWait is a little longer than a table waits for more files before it commits.
const commitWait = 1200 * time.Millisecond

// answer decides what befalls a request to a bucket.
func (w *world) answer(r s3sim.Request) s3sim.Fault {
	if r.Key == slowFile && w.loads() && w.to != parquet && !w.slowed.Swap(true) {
		time.Sleep(commitWait)
	}
	switch {
	case w.denied.Load():
		return s3sim.AccessDenied
	case w.cuts.Add(-1) >= 0:
		return s3sim.Fault{Damage: s3sim.Cut}
	}
	return s3sim.Fault{}
}

func (w *world) ballast() string { return filepath.Join(w.disk, "ballast") }

// fill leaves the disk without a free block.
func (w *world) fill() {
	file, err := os.Create(w.ballast())
	must(w.T, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		w.Fatal(err)
	}
}

// undoHarm ends whatever harm outlasts its blow.
func (w *world) undoHarm() {
	w.cuts.Store(0)
	w.denied.Store(false)
	must(w.T, os.RemoveAll(w.ballast()))
}

// A transcript gathers what a round's processes print, for its failure to show.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
