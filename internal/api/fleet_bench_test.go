//go:build unix

package api_test

import (
	"flag"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/cli/gc"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

var backfillFiles = flag.Int("backfill-files", 100_000, "the size of the backfill in BenchmarkPollDuringBackfill")

// pollInterval is that of every transfer in these benchmarks.
const pollInterval = 10 * time.Second

// BenchmarkIdleTransfers reports the share of one core that the service takes for
// 300 transfers, each with a folder, a share and a table of its own.
func BenchmarkIdleTransfers(b *testing.B) {
	const transfers, files = 300, 5
	gc.Serve()
	for _, name := range []string{"PostgreSQL", "DuckDB"} {
		b.Run(name, func(b *testing.B) {
			s := serve(b, service.Config{})
			database := s.path("w.duckdb")
			if name == "PostgreSQL" {
				database = servers.Postgres(b)
			}
			var ids []string
			for i := range transfers {
				for j := range files {
					s.write(fmt.Sprintf("in%d/%d.csv", i, j), smallFile(j))
				}
				ids = append(ids, s.transfer(s.path(fmt.Sprint("in", i)), database, `{"transferEntity": [{"table": "t%d"}]}`, i))
			}
			var runs []string
			for _, id := range ids {
				runs = append(runs, s.startRun(id))
			}
			for _, run := range runs {
				s.await(run, catalog.Succeeded, files)
			}
			for _, id := range ids {
				s.do("PATCH /v1/transfers/"+id, `{"schedule": {"every": %q}}`, pollInterval)
				time.Sleep(pollInterval / transfers) // polls that are spread out share the least
			}
			settled := time.Now().Add(2 * pollInterval)
			for _, id := range ids {
				eventually(b, "each has been idle for a while", func() bool { run := s.runs(id)[0]; return run.Finished() && run.CreatedAt.After(settled) })
			}
			cpu, start := cpuTime(b), time.Now()
			for b.Loop() {
				time.Sleep(3 * pollInterval)
			}
			end, polls := time.Now(), 0
			b.ReportMetric(100*(cpuTime(b)-cpu).Seconds()/end.Sub(start).Seconds(), "%core")
			for _, id := range ids {
				for _, run := range s.runs(id) {
					if run.Status == catalog.Succeeded && run.CreatedAt.After(start) && run.CreatedAt.Before(end) {
						polls++
					}
				}
			}
			b.ReportMetric(float64(polls)/end.Sub(start).Seconds(), "polls/s")
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A probe is a transfer that shows how long a new file waits to be copied.
type probe struct {
	*server
	id    string
	waits []time.Duration
}

func (s *server) probe(interval time.Duration) *probe {
	s.write("probe/first", "x")
	p := &probe{server: s, id: s.transfer(s.path("probe"), s.path("probed"), `{"transferEntity": [{}], "schedule": {"every": %q}}`, interval)}
	s.awaitDelivered(p.id, 1)
	return p
}

// measure adds a file just after a poll, which is the worst moment.
func (p *probe) measure() {
	start := time.Now()
	p.write(fmt.Sprint("probe/", len(p.waits)), "x")
	p.awaitDelivered(p.id, len(p.waits)+2)
	p.waits = append(p.waits, time.Since(start))
}

// BenchmarkPollBesideBlockedTransfers has 100 transfers wait for one DuckDB file,
// and a backfill for a PostgreSQL table.
func BenchmarkPollBesideBlockedTransfers(b *testing.B) {
	s := serve(b, service.Config{})
	p := s.probe(pollInterval)
	blocked := s.blockade(100, 20_000)
	for b.Loop() {
		for range 4 {
			p.measure()
		}
	}
	blocked.lift()
	worst := slices.Max(p.waits)
	if b.ReportMetric(worst.Seconds(), "max-s"); worst > 2*pollInterval {
		b.Errorf("a file waited %v, which is more than two polls", worst)
	}
}

// BenchmarkPollDuringBackfill reports how long a new file waits, of which a second is the interval.
func BenchmarkPollDuringBackfill(b *testing.B) {
	const interval = time.Second // for more samples
	s, source := serve(b, service.Config{}), smallFiles(b, *backfillFiles, s3sim.Realistic())
	p := s.probe(interval)
	for b.Loop() {
		run := s.startRun(s.transfer(source, servers.Postgres(b), `{"transferEntity": [{"table": "t"}]}`))
		for p.measure(); !s.getRun(run).Finished(); {
			p.measure()
		}
		s.await(run, catalog.Succeeded, *backfillFiles)
	}
	b.ReportMetric(percentile(p.waits, 50), "p50-wait-ms")
	b.ReportMetric(percentile(p.waits, 100), "max-wait-ms")
	b.ReportMetric(float64(len(p.waits)), "polls")
}
