//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Short commands are noisy, so each is repeated until it has taken enoughTime.
	enoughTime = time.Second
	maxRuns    = 25
	// lanes is how many waiting peers run at once. Each needs a tenth to a quarter of a core.
	lanes = 7
	// ourLimit ends a run of sluice that hangs.
	ourLimit = 10 * time.Minute
)

// An outcome is the results of one race.
type outcome struct {
	workload
	target target
	ours   result
	peers  []result
}

// best returns the quickest peer that gave the right answer, or else one that was cut off.
func (o *outcome) best() (best result, found bool) {
	for _, r := range o.peers {
		if r.err == nil && (!found || r.wall < best.wall) {
			best, found = r, true
		}
	}
	if i := slices.IndexFunc(o.peers, result.wasCutOff); !found && i >= 0 {
		return o.peers[i], true
	}
	return best, found
}

// ratio returns how many times faster than the best peer sluice was.
func (o *outcome) ratio() (float64, bool) {
	best, found := o.best()
	return best.wall.Seconds() / o.ours.wall.Seconds(), found && o.ours.err == nil
}

// raceAll runs each entrant alone, except the peers that only wait for the
// simulator. Those take many times longer than the rest, and run side by side at the end.
func (b *bench) raceAll(ctx context.Context, chosen []workload) ([]*outcome, error) {
	var outcomes []*outcome
	var unfinished []*race
	for _, w := range chosen {
		if w.needs != "" && !onPath(w.needs) {
			fmt.Fprintf(b.out, "%s: skipped, since %s is not on PATH\n", w.name, w.needs)
			continue
		}
		r, err := b.newRace(w)
		if err != nil {
			return nil, err
		}
		if err = r.start(ctx); err != nil || len(r.rivals) == 0 {
			r.close()
		} else {
			unfinished = append(unfinished, r)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		outcomes = append(outcomes, r.outcome)
	}
	var group errgroup.Group
	group.SetLimit(lanes)
	for _, r := range unfinished {
		group.Go(func() error {
			defer r.close()
			r.finish(ctx)
			return ctx.Err()
		})
	}
	return outcomes, group.Wait()
}

// start measures sluice and the peers that need the machine to themselves, and leaves the others in rivals.
func (r *race) start(ctx context.Context) error {
	if err := r.prepare(ctx, r); err != nil {
		return err
	}
	syscall.Sync() // or sluice, which makes its work durable, would pay for writing the input
	r.outcome.ours = r.median(ctx, r.ours, ourLimit)

	peers := slices.DeleteFunc(r.rivals, func(e entrant) bool { return !onPath(e.args[0]) })
	slices.SortStableFunc(peers, func(a, b entrant) int { return cmp.Compare(a.floor, b.floor) })
	r.rivals = nil
	for _, peer := range peers {
		switch {
		case r.allPeers:
			r.peers = append(r.peers, r.median(ctx, peer, r.patience))
		case peer.floor >= r.timeToBeat():
		case len(r.rivals) > 0 && (!peer.waits || peer.floor == r.rivals[len(r.rivals)-1].floor):
			// It would send the same requests as one that is entered already, or many more.
		case peer.waits && peer.floor > enoughTime:
			r.rivals = append(r.rivals, peer)
		default:
			r.peers = append(r.peers, r.median(ctx, peer, r.timeToBeat()))
		}
	}
	return nil
}

func (r *race) finish(ctx context.Context) {
	for _, peer := range r.rivals {
		if peer.floor < r.timeToBeat() {
			r.peers = append(r.peers, r.median(ctx, peer, r.timeToBeat()))
		}
	}
}

func (r *race) timeToBeat() time.Duration {
	if best, found := r.best(); found {
		return best.wall
	}
	return r.patience
}

// median measures an entrant and prints its result. A run that is cut off counts
// as one of that length, and any other failure is the result.
func (r *race) median(ctx context.Context, e entrant, limit time.Duration) result {
	var results []result
	for spent := time.Duration(0); spent < enoughTime && len(results) < r.scaled(maxRuns); {
		one := r.measure(ctx, e, limit)
		if one.err != nil && !errors.Is(one.err, errCutOff) {
			results = []result{one}
			break
		}
		results, spent = append(results, one), spent+one.wall
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
	middle := results[len(results)/2]
	r.print(middle)
	return middle
}

func (r *race) print(res result) { fmt.Fprintf(r.out, "%-36s %-24s %s\n", r.name, res.entrant, res) }
