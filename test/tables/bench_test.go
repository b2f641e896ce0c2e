// Package tables races `sluice load` against each database's own tools.
//
//	go test ./test/tables -bench . -benchtime 1x -timeout 30m
package tables

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// A measure is what one command took and printed.
type measure struct {
	seconds, cpuSeconds, megabytes float64
	output                         string
}

func run(b *testing.B, args ...string) measure {
	b.Helper()
	var output tail
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "SLUICE_STATE="+b.TempDir()), &output, &output
	start := time.Now()
	if err := cmd.Run(); err != nil {
		b.Fatalf("%q: %v\n%s", args, err, output)
	}
	state := cmd.ProcessState
	return measure{
		seconds: time.Since(start).Seconds(), cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(),
		megabytes: float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024, output: strings.TrimSpace(string(output)),
	}
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(len(p)-2000, 0):]...)
	*t = (*t)[max(len(*t)-2000, 0):]
	return len(p), nil
}

func report(b *testing.B, ours measure, peer string, theirs measure) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.seconds, "sluice-s")
	b.ReportMetric(ours.megabytes, "sluice-MB")
	b.ReportMetric(ours.cpuSeconds, "sluice-cpu-s")
	b.ReportMetric(theirs.seconds, peer+"-s")
	b.ReportMetric(theirs.cpuSeconds, peer+"-cpu-s")
	b.ReportMetric(theirs.seconds/ours.seconds, "speedup")
}

const tripColumns = "(trip bigint, began timestamp, rider text, postcode text, station text, minutes bigint, fare numeric(18,2), member boolean)"

// writeTrips writes a CSV file with about 90 bytes in a row.
func writeTrips(to io.Writer, rows int, random *rand.Rand) {
	stations := []string{"Harbour Street", "Königsplatz", `"Market, North Gate"`, "Ueno", "Old Town Square East"}
	fmt.Fprintln(to, "trip,began,rider,postcode,station,minutes,fare,member")
	for range rows {
		began := time.Unix(1767225600+random.Int64N(3e7), 0).UTC().Format(time.DateTime)
		fmt.Fprintf(to, "%d,%s,rider-%08x,%05d,%s,%d,%d.%02d,%t\n", random.IntN(1e10), began, random.Uint32(), random.IntN(1e5),
			stations[random.IntN(len(stations))], random.IntN(300), random.IntN(900), random.IntN(100), random.IntN(2) == 0)
	}
}

// folderOf returns a folder of files that have long been unchanged.
func folderOf(b *testing.B, files int, write func(io.Writer, *rand.Rand)) string {
	folder, random := b.TempDir(), rand.New(rand.NewPCG(1, 2))
	for i := range files {
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("trips_%05d.csv", i)))
		if err != nil {
			b.Fatal(err)
		}
		buffered := bufio.NewWriterSize(file, 1<<16)
		write(buffered, random)
		for _, err := range []error{buffered.Flush(), file.Sync(), file.Close(), os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-time.Hour))} {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	return folder
}

func trips(b *testing.B, files, rows int) string {
	return folderOf(b, files, func(to io.Writer, random *rand.Rand) { writeTrips(to, rows, random) })
}

const totals = "SELECT count(*), sum(trip), sum(round(fare * 100)::bigint), sum(length(postcode)) FROM "

func BenchmarkOneLargeFileIntoDuckDB(b *testing.B) {
	sluice, duckdb := servers.Sluice(b), servers.Program(b, "duckdb")
	for _, megabytes := range []int{100, 1000} {
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			folder := trips(b, 1, megabytes*1e6/85)
			ourFile, theirFile := filepath.Join(b.TempDir(), "a.duckdb"), filepath.Join(b.TempDir(), "b.duckdb")
			theirs := run(b, duckdb, theirFile, "CREATE TABLE t AS FROM read_csv('"+folder+"/*.csv', filename = true)")
			ours := run(b, sluice, "load", folder, "--to", ourFile, "--table", "t")
			wantSame(b, run(b, duckdb, ourFile, totals+"t"), run(b, duckdb, theirFile, totals+"t"))
			report(b, ours, "read_csv", theirs)
			b.ReportMetric(theirs.megabytes, "read_csv-MB")
		})
	}
}

const smallFiles = 2000

// postgresPeers return a program and its script, for loading a folder into the table "peer".
var postgresPeers = []struct {
	name    string
	command func(b *testing.B, folder, url string) (args []string, script string)
}{
	{"copy", func(b *testing.B, folder, url string) ([]string, string) {
		var loop strings.Builder
		for i := range smallFiles {
			fmt.Fprintf(&loop, "\\copy peer from '%s/trips_%05d.csv' csv header\n", folder, i)
		}
		return append(psql(b, url), "-f"), loop.String()
	}},
	{"pgloader", func(b *testing.B, folder, url string) ([]string, string) {
		// With its default buffers it runs out of memory on this many files.
		return []string{servers.Program(b, "pgloader"), "--quiet", "--root-dir", b.TempDir()}, fmt.Sprintf(
			`LOAD CSV FROM ALL FILENAMES MATCHING ~/csv$/ IN DIRECTORY '%s/' WITH ENCODING 'utf-8' INTO %s TARGET TABLE peer
			WITH batch rows = 1000, prefetch rows = 1000, skip header = 1, fields optionally enclosed by '"', fields terminated by ',';`, folder, url)
	}},
}

func psql(b *testing.B, url string) []string {
	return []string{servers.Program(b, "psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", url}
}

func BenchmarkSmallFilesIntoPostgres(b *testing.B) {
	sluice := servers.Sluice(b)
	for _, peer := range postgresPeers {
		for _, rows := range []int{10, 100, 1000} {
			b.Run(fmt.Sprintf("%s/%drows", peer.name, rows), func(b *testing.B) {
				folder, url, path := trips(b, smallFiles, rows), servers.Postgres(b), filepath.Join(b.TempDir(), "script")
				sql := func(statement string) string { return run(b, append(psql(b, url), "-c", statement)...).output }
				args, script := peer.command(b, folder, url)
				if err := os.WriteFile(path, []byte(script), 0o666); err != nil {
					b.Fatal(err)
				}
				sql("CREATE TABLE peer " + tripColumns)
				sql("CHECKPOINT")
				theirs := run(b, append(args, path)...)
				sql("CHECKPOINT")
				ours := run(b, sluice, "load", folder, "--to", url, "--table", "t")
				if got, want := sql(totals+"t"), sql(totals+"peer"); got != want {
					b.Fatalf("loaded %s, want %s", got, want)
				}
				report(b, ours, peer.name, theirs)
			})
		}
	}
}

var databases = []struct {
	name string
	url  func(testing.TB) string
}{
	{"duckdb", func(b testing.TB) string { return filepath.Join(b.TempDir(), "a.duckdb") }},
	{"postgres", servers.Postgres},
	{"sqlite", func(b testing.TB) string { return filepath.Join(b.TempDir(), "a.sqlite") }},
	{"mariadb", servers.MariaDB},
}

// bucket serves n small files, a thousand in each folder, as s3://b/NAME/.
func bucket(b *testing.B, options s3sim.Options, n int) {
	sim := s3sim.Start(b, options)
	servers.SetAWSEnvironment(b, sim.URL)
	random, files := rand.New(rand.NewPCG(1, 2)), make([]s3sim.File, 1000)
	for i := range files {
		var body bytes.Buffer
		writeTrips(&body, 5, random)
		files[i].Body = body.Bytes()
	}
	sim.Bucket("b").Generate(n, func(i int) string { return fmt.Sprintf("trips/%04d/%03d.csv", i/1000, i%1000) }, files...)
}

// The peer is sluice's own listing of the same million files.
func BenchmarkNothingNew(b *testing.B) {
	sluice := servers.Sluice(b)
	for _, db := range databases {
		b.Run(db.name, func(b *testing.B) {
			bucket(b, s3sim.Options{Latency: 25 * time.Millisecond, EntryLatency: 75 * time.Microsecond}, 1e6)
			load := []string{sluice, "load", "s3://b/trips/", "--to", db.url(b), "--table", "t"}
			run(b, append(load, "--mark-delivered")...)
			listing, ours := run(b, sluice, "ls", "s3://b/trips/"), run(b, load...)
			if !strings.Contains(ours.output, "nothing new") {
				b.Fatal(ours.output)
			}
			report(b, ours, "ls", listing)
		})
	}
}

// The last 50,000 files of two million, against the first 50,000. Those between
// are only marked, which gives the ledger its size.
func BenchmarkEndOfABackfill(b *testing.B) {
	sluice := servers.Sluice(b)
	for _, db := range databases {
		b.Run(db.name, func(b *testing.B) {
			bucket(b, s3sim.Options{}, 2e6)
			load := func(args ...string) measure {
				return run(b, append([]string{sluice, "load", "s3://b/trips/", "--table", "t"}, args...)...)
			}
			url := db.url(b)
			start := load("--to", url, "-g", "{0000..0049}/*")
			load("--to", url, "-g", "{0050..1949}/*", "--mark-delivered")
			report(b, load("--to", url, "-g", "{1950..1999}/*"), "start", start)
		})
	}
}
