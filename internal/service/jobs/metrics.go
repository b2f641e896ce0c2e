package jobs

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// metrics count what this process has done.
type metrics struct {
	runs, files, bytes, rows, listings, overdue, messages *prometheus.CounterVec
	duration                                              prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer, c *catalog.Catalog) metrics {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "sluice_" + name + "_total", Help: help}, labels)
	}
	registry.MustRegister(unfinishedRuns{c})
	return metrics{
		runs:     counter("runs", "Runs that have ended.", "transfer", "status"),
		files:    counter("files", "Files that were delivered or failed.", "transfer", "outcome"),
		bytes:    counter("delivered_bytes", "Source bytes of delivered files.", "transfer"),
		rows:     counter("loaded_rows", "Rows loaded into tables.", "transfer"),
		listings: counter("list_requests", "Listing requests sent to stores.", "transfer"),
		overdue:  counter("overdue", "Deadlines that passed without a file.", "transfer"),
		messages: counter("queue_messages", "Messages received from queues.", "kind"),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "sluice_run_duration_seconds", Help: "Time from the request for a run to its end.",
			Buckets: prometheus.ExponentialBuckets(0.1, 4, 10),
		}),
	}
}

func (m metrics) count(transferID string, did engine.Summary) {
	m.files.WithLabelValues(transferID, "delivered").Add(float64(did.Delivered))
	m.files.WithLabelValues(transferID, "failed").Add(float64(did.Failed))
	m.bytes.WithLabelValues(transferID).Add(float64(did.Bytes))
	m.rows.WithLabelValues(transferID).Add(float64(did.Rows))
	m.listings.WithLabelValues(transferID).Add(float64(did.Requests))
}

func (m metrics) ended(run catalog.Run) {
	m.runs.WithLabelValues(run.Transfer, string(run.Status)).Inc()
	m.duration.Observe(run.FinishedAt.Sub(run.CreatedAt).Seconds())
}

// unfinishedRuns is a gauge that is read from the catalog, so it covers every process.
type unfinishedRuns struct{ catalog *catalog.Catalog }

func (unfinishedRuns) description() *prometheus.Desc {
	return prometheus.NewDesc("sluice_unfinished_runs", "Runs that are queued or under way, in all processes.", []string{"status"}, nil)
}

func (u unfinishedRuns) Describe(out chan<- *prometheus.Desc) { out <- u.description() }

func (u unfinishedRuns) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counts, err := catalog.CountUnfinished(ctx, u.catalog.Reader())
	if err != nil {
		return // an absent gauge is truer than a zero
	}
	for status, n := range counts {
		out <- prometheus.MustNewConstMetric(u.description(), prometheus.GaugeValue, float64(n), string(status))
	}
}
