//go:build unix

package api_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/testkit/servers"
)

var (
	featureFiles = flag.Int("files", 2000, "how many files each job of BenchmarkFeaturesAgainstCLI has")
	featureRows  = flag.Int("rows", 100, "how many rows each of those files has")
	featureKinds = flag.Int("kinds", 10, "how many kinds of file there are, and so tables of the template")
)

// A stopwatch adds up the time that some work takes, and the processor time of this process.
type stopwatch struct{ wall, cpu time.Duration }

func (w *stopwatch) time(b *testing.B, work func()) {
	start, cpu := time.Now(), cpuTime(b)
	work()
	w.wall, w.cpu = w.wall+time.Since(start), w.cpu+cpuTime(b)-cpu
}

func (w stopwatch) report(b *testing.B, name string) {
	b.ReportMetric(w.wall.Seconds()/float64(b.N), name+"-s")
	b.ReportMetric(w.cpu.Seconds()/float64(b.N), name+"-cpu-s")
}

// command runs sluice in this process, and returns what it prints.
func (s *server) command(args ...string) []byte {
	s.t.Helper()
	var output, problems bytes.Buffer
	if status := cli.Run(s.t.Context(), append(args, "--state", s.config.State), nil, &output, &problems); status != 0 {
		s.t.Fatalf("sluice %s: status %d\n%s", args, status, &problems)
	}
	return output.Bytes()
}

// writeFeed writes files of several kinds over two days. Each key comes twice, and one row in ten is a delete.
func (s *server) writeFeed(files, rows int) {
	for i := range files {
		var text strings.Builder
		text.WriteString("id,email,card,amount,op\n")
		for row := range rows {
			id := (i*rows + row) % max(files*rows/2, 1)
			fmt.Fprintf(&text, "%d,user%[1]d@example.com,4111-%04d,%d.50,%c\n", id, row, i, "DUUUUUUUUU"[(i+row)%10])
		}
		s.write(fmt.Sprintf("in/2026-01-%02d/kind%d_%07d.csv", 1+i*2/files, i%*featureKinds, i), text.String())
	}
}

// BenchmarkFeaturesAgainstCLI times each feature through sluice run, and then through the API.
// A database server's own processor time is not counted.
func BenchmarkFeaturesAgainstCLI(b *testing.B) {
	const upsert = `"table": "t", "mode": "upsert", "key": ["id"], "deleteWhen": "op=D", "orderBy": "name"`
	n, s := *featureFiles, serve(b, service.Config{})
	s.writeFeed(n, *featureRows)
	made := 0
	for _, c := range []struct {
		name, destination, entry string
		files                    int
	}{
		{"upsert with deletes in DuckDB", "HERE/w.duckdb", upsert, n},
		{"upsert with deletes in PostgreSQL", "postgres", upsert, n},
		{"latest with replace", "HERE/w.duckdb", `"table": "t", "globs": ["{YYYY}-{MM}-{DD}/*"], "latest": true, "mode": "replace"`, n / 2},
		{"table template", "HERE/w.duckdb", `"table": "{kind}", "globs": ["*/{kind:*}_*.csv"]`, n},
		{"column options", "HERE/w.duckdb", `"table": "t", "rename": {"amount": "total"}, "drop": ["card"], "hash": ["email"], "type": {"op": "text"}`, n},
		{"Iceberg", "iceberg:HERE/lake", `"table": "main.t"`, n},
		{"as with a manifest", "HERE/out", `"globs": ["{YYYY}-{MM}-{DD}/{kind:*}_*"], "as": "{kind}/dt={YYYY}{MM}{DD}/{file}", "manifest": "HERE/manifests"`, n},
		{"unload", "HERE/w.duckdb", `"table": "t"`, n},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := *s
			s.t = b
			// fresh returns a destination that is empty, and the entries that fill it.
			fresh := func() (url, destination, entries string) {
				made++
				s.write(fmt.Sprint(made, "/made"), "")
				here := strings.NewReplacer("HERE", s.path(fmt.Sprint(made)))
				if url = here.Replace(c.destination); url == "postgres" {
					url = servers.Postgres(b)
				}
				credentials := ""
				if strings.Contains(c.entry, "hash") {
					credentials = `, "credentials": {"hashKey": "the key of this benchmark's hashes"}`
				}
				return url, fmt.Sprintf(`{"url": %q%s}`, url, credentials), `[{"settle": "0", ` + here.Replace(c.entry) + `}]`
			}
			var direct, served stopwatch
			for b.Loop() {
				url, destination, entries := fresh()
				s.write("transfer.json", fmt.Sprintf(`{"datastore": {"url": %q}, "destination": %s, "transferEntity": %s}`, s.path("in"), destination, entries))
				work := func() {
					var summary struct{ Delivered int }
					must(b, json.Unmarshal(s.command("run", s.path("transfer.json"), "--json"), &summary))
					equal(b, "files", summary.Delivered, c.files)
				}
				if c.name == "unload" {
					work()
					work = func() { s.command("unload", url, "--table", "t", "--glob", "*/kind0_*") }
				}
				direct.time(b, work)

				_, destination, entries = fresh()
				datastore := s.do("POST /v1/datastores", `{"name": "d", "url": %q}`, s.path("in"))
				share := s.do("POST /v1/shares", `{"name": "s", "datastore": %q, "destination": %s}`, datastore, destination)
				id := s.do("POST /v1/shares/"+share+"/transfers", `{"transferEntity": %s}`, entries)
				if work = func() { s.run(id, c.files) }; c.name == "unload" {
					work()
					work = func() {
						equal(b, "files", call[api.Changed](&s, "POST /v1/transfers/"+id+"/unload", `{"globs": ["*/kind0_*"]}`).Files, int64((n-1) / *featureKinds + 1))
					}
				}
				served.time(b, work)
			}
			direct.report(b, "cli")
			served.report(b, "api")
			b.ReportMetric(served.wall.Seconds()/direct.wall.Seconds(), "api/cli")
		})
	}
}

// BenchmarkApplyAndExport times a folder of transfers, each with its own datastore and share. One in three is an upsert.
func BenchmarkApplyAndExport(b *testing.B) {
	b.Setenv("SLUICE_TOKEN", testToken)
	for _, transfers := range []int{30, 300} {
		b.Run(fmt.Sprint(transfers), func(b *testing.B) {
			var first, again, export, status stopwatch
			for b.Loop() {
				s := serve(b, service.Config{})
				for i := range transfers {
					s.write(fmt.Sprintf("in%d/a.csv", i), smallFile(i))
					s.write(fmt.Sprintf("transfers/t%d.json", i), fmt.Sprintf(
						`{"datastore": {"url": %q}, "destination": {"url": %q}, "transferEntity": [{"table": "t%d"%s}]}`,
						s.path(fmt.Sprint("in", i)), s.path("w.duckdb"), i, [3]string{`, "mode": "upsert", "key": ["row"]`}[i%3]))
				}
				apply := func() { s.command("apply", "-f", s.path("transfers"), "--server", s.url) }
				first.time(b, apply)
				again.time(b, apply)
				export.time(b, func() { s.command("export", s.path("exported"), "--server", s.url) })
				status.time(b, func() { s.command("status", "--server", s.url) })
				equal(b, "exported files", len(s.files("exported")), transfers)
				s.stop()
			}
			first.report(b, "apply")
			again.report(b, "reapply")
			export.report(b, "export")
			status.report(b, "status")
		})
	}
}
