//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/testkit/s3sim"
)

// The simulator's one bucket.
const (
	bucketName = "bench"
	bucketURL  = "s3://" + bucketName + "/"
)

// A workload is one row of the results.
type workload struct {
	name, about string
	// layout, if set, counts it in the geometric means of the listings.
	layout origin
	// needs is a program without which its answers cannot be checked.
	needs string
	// prepare makes the input, and fills in the race's entrants, check and target.
	prepare func(context.Context, *race) error
}

// An origin says where a layout comes from.
type origin int

const (
	named origin = iota + 1 // the planner was tuned on these
	drawn                   // at random, for this run
)

// A race is a workload that is ready to run.
type race struct {
	*bench
	*outcome
	// dir holds the input. Each command runs in an empty folder below it.
	dir    string
	sim    *s3sim.Server
	server *httptest.Server
	bucket *s3sim.Bucket

	// stop, if set, ends any other server.
	stop func()

	ours   entrant
	rivals []entrant
	// check judges what an entrant has printed, or left in its folder.
	check func(context.Context, product) error
}

// An entrant is one command that does the job.
type entrant struct {
	name  string
	args  []string
	stdin string // a file's path
	// floor is the least time that the simulator's latency leaves it.
	floor time.Duration
	// waits is true if it mostly has one request in flight, and so barely uses the CPU.
	waits bool
	// check replaces the race's own.
	check func(context.Context, product) error
}

// A product is what one run of an entrant left behind.
type product struct {
	dir, stdout string // paths
	byPeer      bool
}

func (b *bench) newRace(w workload) (*race, error) {
	dir, err := os.MkdirTemp(b.scratch, w.name+"-")
	if err != nil {
		return nil, err
	}
	opts := s3sim.Realistic()
	opts.Faults = b.faults
	sim := s3sim.New(opts)
	return &race{
		bench: b, outcome: &outcome{workload: w}, dir: dir,
		sim: sim, server: b.serve(sim), bucket: sim.Bucket(bucketName),
	}, nil
}

// serve gives the simulator an address.
func (b *bench) serve(sim *s3sim.Server) *httptest.Server {
	if b.plain {
		return httptest.NewServer(sim)
	}
	return s3sim.ServeTLS(sim, s3sim.RealisticHandshake)
}

// close frees the input, since only the outcome is kept.
func (r *race) close() {
	r.server.CloseClientConnections()
	r.server.Close()
	if r.stop != nil {
		r.stop()
	}
	os.RemoveAll(r.dir)
}

// sluiceWith returns sluice as an entrant.
func (b *bench) sluiceWith(args ...string) entrant {
	return entrant{name: "sluice", args: append([]string{b.sluice}, args...)}
}

// A target is what sluice aims for. Zero fields ask nothing.
type target struct {
	speedup float64
	// minPeerTime waives the speedup where the best peer is quicker than this.
	minPeerTime time.Duration
	within      time.Duration
	requests    int
	megabytes   int
	// lessCPU asks for less than the best peer's.
	lessCPU bool
}

// judge spells the target, with each part that the outcome misses marked.
func (t target) judge(o *outcome) string {
	var parts []string
	add := func(asked, met bool, format string, value any) {
		if !met {
			format += " (missed)"
		}
		if asked {
			parts = append(parts, fmt.Sprintf(format, value))
		}
	}
	ratio, raced := o.ratio()
	best, _ := o.best()
	add(t.speedup > 0 && raced && best.wall > t.minPeerTime, ratio >= t.speedup, "%gx", t.speedup)
	add(t.lessCPU && raced, o.ours.cpu < best.cpu, "less %s", "CPU")
	add(t.within > 0, o.ours.wall <= t.within, "%s", seconds(t.within))
	add(t.requests > 0, o.ours.requests <= t.requests, "%s requests", humanize.Comma(int64(t.requests)))
	add(t.megabytes > 0 && o.ours.megabytes > 0, o.ours.megabytes <= t.megabytes, "%d MB", t.megabytes)
	return strings.Join(parts, ", ")
}
