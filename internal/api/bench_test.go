package api_test

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// Run these with -benchtime 1x, or a few: each reports figures of its own.

// smallFiles serves n files of 20 rows.
func smallFiles(b *testing.B, n int, options s3sim.Options) string {
	sim := s3sim.Start(b, options)
	for i := range n {
		sim.Bucket("b").Put(numbered(i), smallFile(i))
	}
	return simURL(sim)
}

func smallFile(i int) string {
	text := "file,row,name\n"
	for row := range 20 {
		text += fmt.Sprintf("%d,%d,some text\n", i, row)
	}
	return text
}

// BenchmarkRunAgainstCLI compares a run through the API with transfer.Execute,
// which is all that cp and load do.
func BenchmarkRunAgainstCLI(b *testing.B) {
	const n = 20_000
	for _, c := range []struct{ name, source, destination, table string }{
		{"folder to folder", "folder", "out", ""},
		{"S3 to folder", "s3", "out", ""},
		{"S3 to DuckDB", "s3", "w.duckdb", "t"},
		{"S3 to PostgreSQL", "s3", "postgres", "t"},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := serve(b, service.Config{})
			source := s.path("in")
			if c.source == "s3" {
				source = smallFiles(b, n, s3sim.Realistic())
			} else {
				for i := range n {
					s.write(numbered(i), smallFile(i))
				}
			}
			made := 0
			destination := func() string {
				if made++; c.destination == "postgres" {
					return servers.Postgres(b)
				}
				return s.path(fmt.Sprint(made, c.destination))
			}
			var direct, served time.Duration
			for b.Loop() {
				t := engine.Transfer{
					Datastore: engine.Datastore{URL: source}, Destination: engine.Destination{URL: destination()},
					TransferEntity: []engine.Entity{{Table: c.table, Handling: engine.Handling{Settle: "0"}}},
				}
				start := time.Now()
				summary, err := engine.Execute(b.Context(), t, engine.Options{State: s.config.State})
				must(b, err)
				equal(b, "files", summary.Delivered, n)
				direct += time.Since(start)

				id := s.transfer(source, destination(), `{"transferEntity": [{"table": %q, "settle": "0"}]}`, c.table)
				start = time.Now()
				s.run(id, n)
				served += time.Since(start)
			}
			b.ReportMetric(direct.Seconds()/float64(b.N), "cli-s")
			b.ReportMetric(served.Seconds()/float64(b.N), "api-s")
			b.ReportMetric(served.Seconds()/direct.Seconds(), "api/cli")
		})
	}
}

func BenchmarkIdlePoll(b *testing.B) {
	s := serve(b, service.Config{})
	sim, _ := datedBucket(b, 200)
	id := s.transfer(simURL(sim), s.path("out"),
		`{"transferEntity": [{"globs": ["logs/{YYYY}/{MM}/{DD}"], "markDelivered": true}], "schedule": {"every": "2s"}}`)
	s.nextPoll(id)
	s.nextPoll(id)
	sim.ResetCounts()
	for b.Loop() {
		s.nextPoll(id)
	}
	b.ReportMetric(float64(sim.Counts()[s3sim.List])/float64(b.N), "LISTs/poll")
}

// BenchmarkEventToRows times an upload until the run that loads it has ended.
func BenchmarkEventToRows(b *testing.B) {
	for _, name := range []string{"DuckDB", "PostgreSQL"} {
		b.Run(name, func(b *testing.B) {
			var config service.Config
			if name == "PostgreSQL" {
				config.DB = servers.Postgres(b)
			}
			s, f := serve(b, config), newFeed(b)
			f.notify("sns")
			id := s.listen(bucketURL(f.S3Bucket), cmp.Or(config.DB, s.path("w.duckdb")), f.queue, `{"table": "t"}`)
			var times []time.Duration
			for b.Loop() {
				start := time.Now()
				put(b, f.S3Bucket, numbered(len(times)), smallFile(len(times)))
				s.awaitDelivered(id, len(times)+1)
				times = append(times, time.Since(start))
			}
			b.ReportMetric(percentile(times, 50), "p50-ms")
			b.ReportMetric(percentile(times, 100), "max-ms")
		})
	}
}

func BenchmarkReadsDuringBackfill(b *testing.B) {
	const n = 40_000
	s, source := newServer(b, service.Config{}), smallFiles(b, n, s3sim.Realistic())
	s.startWorker() // or the client and the bucket would wait their turn with the run
	var times []time.Duration
	for b.Loop() {
		id := s.transfer(source, s.path(fmt.Sprint(len(times), ".duckdb")), `{"transferEntity": [{"table": "t"}]}`)
		run := s.startRun(id)
		paths := []string{"/v1/runs/" + run, "/v1/runs/" + run + "/files", "/v1/runs", "/v1/transfers/" + id, "/v1/shares"}
		for !s.getRun(run).Finished() {
			for _, path := range paths {
				time.Sleep(5 * time.Millisecond)
				start := time.Now()
				s.do("GET "+path, "")
				times = append(times, time.Since(start))
			}
		}
		s.await(run, catalog.Succeeded, n)
	}
	b.ReportMetric(percentile(times, 50), "p50-ms")
	b.ReportMetric(percentile(times, 99), "p99-ms")
	b.ReportMetric(float64(len(times)), "reads")
}

// BenchmarkTwoMillionFiles shows the rate and the live heap in each quarter of a
// long backfill into DuckDB. Files are tiny, so that the cost of each stands out.
func BenchmarkTwoMillionFiles(b *testing.B) {
	const n, quarter = 2_000_000, 500_000
	s, sim := serve(b, service.Config{}), s3sim.Start(b, s3sim.Options{})
	files := make([]s3sim.File, n)
	for i := range files {
		files[i].Body = fmt.Appendf(nil, "file\n%d\n", i)
	}
	sim.Bucket("b").Generate(n, numbered, files...)
	before := liveHeap()
	for i := 0; b.Loop(); i++ {
		run := s.startRun(s.transfer(simURL(sim), s.path(fmt.Sprint(i, ".duckdb")), `{"transferEntity": [{"table": "t"}]}`))
		for q := int64(1); q*quarter <= n; q++ {
			start := time.Now()
			eventually(b, "a quarter is done", func() bool { return s.getRun(run).Summary.Delivered >= q*quarter })
			b.ReportMetric(quarter/time.Since(start).Seconds(), fmt.Sprintf("q%d-files/s", q))
			b.ReportMetric(liveHeap()-before, fmt.Sprintf("q%d-heap-MB", q))
		}
		s.await(run, catalog.Succeeded, n)
	}
}

func liveHeap() (megabytes float64) {
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / 1e6
}

func percentile(times []time.Duration, p int) (milliseconds float64) {
	slices.Sort(times)
	return times[(len(times)-1)*p/100].Seconds() * 1000
}
