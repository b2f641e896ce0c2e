package load

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// claim reads each file's ledger entry, which nobody else can now change, and
// decides whether the file is still pending and what it does to its earlier rows.
func (t *txn) claim(to *target, jobs []*job) error {
	entries, err := get(to.tx, idsOfJobs(jobs))
	if err != nil {
		return err
	}
	policy := to.policy(t.Options)
	var own []string
	var known []*job
	if placed, ok := t.live.tx.(Placed); ok {
		if own, err = placed.Folders(strings.TrimSuffix(jobs[0].id, jobs[0].Path)); err != nil {
			return err
		}
	}
	for _, j := range jobs {
		j.verdict = verdict{earlier: entries[j.id], rank: j.ModTime.UnixNano()}
		if slices.ContainsFunc(own, func(folder string) bool { return strings.HasPrefix(j.id, folder) }) {
			j.result.Outcome = dest.Unchanged // the listing began before the table had a place
		} else if j.earlier.Holds() || j.earlier.Hash != "" {
			known = append(known, j)
		} else {
			t.apply(j, ledger.Decide(j.earlier, ledger.File{Version: j.Version()}, policy))
		}
	}
	t.inParallel(known, func(j *job) {
		if err := t.reclaim(j, policy); err != nil {
			j.fail(err)
		}
	})
	return errors.Join(context.Cause(t.ctx), fault.At("load.claimed"))
}

func idsOfJobs(jobs []*job) []string {
	ids := make([]string, len(jobs))
	for i, j := range jobs {
		ids[i] = j.id
	}
	return ids
}

// reclaim decides on a file that has been read before, which may take a look at the source.
func (t *txn) reclaim(j *job, policy ledger.Policy) error {
	e, file := j.earlier, ledger.File{Version: j.Version()}
	decision := ledger.Decide(e, file, policy)
	same := e.Held == file.Version
	if decision.Action != ledger.Leave && j.against != nil && (e.Moved && same || j.against.revision < e.Revision && !same) {
		// Another run may have loaded a later version since this one read the file,
		// or have loaded this very version and moved it away.
		if now, err := j.Source.Stat(t.ctx, j.Key); err != nil {
			return err
		} else if now.Version() != file.Version {
			return store.ErrChanged
		}
	}
	// A file that was only touched or restored must not count as newer than others.
	mayKeepRank := t.Options.ranksFiles() && decision.Action == ledger.Deliver && decision.Earlier != ledger.Stay && e.Hash != "" && e.HeldSize == j.Size && e.Rank != 0
	if decision.Earlier == ledger.Compare || mayKeepRank {
		includes, err := j.beginsWith(t.ctx, e.HeldSize, e.Hash)
		if err != nil {
			return err
		}
		if file.Content = ledger.Differs; includes {
			file.Content = ledger.Includes
		}
		if includes && mayKeepRank {
			j.rank = e.Rank
		}
		decision = ledger.Decide(e, file, policy)
	}
	t.apply(j, decision)
	j.result.Repeated = j.result.Outcome == "" && same && !e.Moved && e.Run == t.RunID
	return nil
}

func (t *txn) apply(j *job, d ledger.Decision) {
	switch d.Action {
	case ledger.Leave:
		j.result = dest.Result{Outcome: dest.Unchanged, Rows: j.earlier.Rows}
	case ledger.Skip:
		j.result = dest.Result{Outcome: dest.Ignored}
	case ledger.Refuse:
		j.fail(d.Err)
	case ledger.Deliver:
		j.fate, j.result = d.Earlier, dest.Result{Replaced: d.Changed || j.replaces}
	}
}

// beginsWith reports whether the file's first size bytes have this hash.
func (j *job) beginsWith(ctx context.Context, size int64, hash string) (bool, error) {
	if j.Size == size && j.surveyed {
		return j.hash == hash, nil
	}
	return store.BeginsWith(ctx, j.Source, j.Object, size, hash)
}
