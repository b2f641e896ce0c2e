package files

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A plan decides, within one transaction, what becomes of a batch of files.
type plan struct {
	*Sink
	jobs     []*job        // are claimed
	busy     []dest.File   // must wait for another claim
	finished []dest.Result // need nothing sent

	claimedIDs   map[string]bool
	claimedSlots map[string]bool
	maybeSent    map[string]bool
	occupants    map[string][]ledger.Entry // by slot
	changes      map[string]ledger.Entry
}

func (p *plan) make(tx *ledger.Tx, files []dest.File) error {
	jobs := make([]*job, len(files))
	ids, slots := make([]string, len(files)), make([]string, len(files))
	for i, file := range files {
		ids[i] = file.ID()
	}
	earlier, err := tx.Get(ids)
	if err != nil {
		return err
	}
	for i, file := range files {
		j := &job{file: file, id: ids[i], earlier: earlier[ids[i]]}
		j.path, j.err = file.CopyPath()
		jobs[i], slots[i] = j, ledger.Slot(j.path)
	}
	if err := p.readClaims(tx, slots); err != nil {
		return err
	}
	for i, j := range jobs {
		j.maybeSent = p.maybeSent[j.id]
		p.decide(j, slots[i])
	}
	return p.write(tx)
}

// readClaims reads who else is sending what, and who has these slots.
func (p *plan) readClaims(tx *ledger.Tx, slots []string) error {
	claims, err := tx.Claims()
	if err != nil {
		return err
	}
	size := len(claims) + len(slots)
	p.claimedIDs, p.claimedSlots = make(map[string]bool, size), make(map[string]bool, size)
	p.maybeSent, p.occupants, p.changes = map[string]bool{}, map[string][]ledger.Entry{}, map[string]ledger.Entry{}
	for _, c := range claims {
		if c.Writer == ledger.Nobody {
			p.maybeSent[c.ID] = true
		} else {
			p.claimedIDs[c.ID], p.claimedSlots[ledger.Slot(c.Path)] = true, true
		}
	}
	occupants, err := tx.Occupants(slots)
	for _, e := range occupants {
		slot := ledger.Slot(e.Occupies())
		p.occupants[slot] = append(p.occupants[slot], e)
	}
	return err
}

func (p *plan) decide(j *job, slot string) {
	decision := ledger.Decide(j.earlier, ledger.File{Version: j.file.Version()}, ledger.Policy{OnChange: p.config.OnChange})
	j.replaces = decision.Changed
	j.repair = decision.Action == ledger.Leave && p.config.Repair && repairable(j.earlier)
	switch {
	case p.claimedIDs[j.id] || p.claimedSlots[slot]:
		p.busy = append(p.busy, j.file)
	case decision.Action == ledger.Leave && !j.repair:
		p.finished = append(p.finished, dest.Result{File: j.file, Outcome: dest.Unchanged})
	case decision.Action == ledger.Skip:
		p.finish(j, dest.Ignored, nil)
	case decision.Action == ledger.Refuse:
		p.finish(j, dest.Failed, decision.Err)
	case j.err != nil:
		p.finish(j, dest.Failed, j.err)
	default:
		err := checkPath(j.path)
		if err == nil {
			err = p.takePath(j, slot)
		}
		if err != nil {
			p.finish(j, dest.Failed, fmt.Errorf("%s: %w", p.URL(j.path), err))
			return
		}
		p.claimedIDs[j.id], p.claimedSlots[slot] = true, true
		p.jobs = append(p.jobs, j)
	}
}

func (p *plan) finish(j *job, outcome dest.Outcome, err error) {
	j.outcome, j.err = outcome, err
	p.changes[j.id] = j.entry()
	p.finished = append(p.finished, j.result())
}

// checkPath refuses a path that a store, or whoever downloads from it, could
// take to lead out of the destination. Each store has further rules of its own.
func checkPath(path string) error {
	if path == "" || strings.HasSuffix(path, "/") {
		return fmt.Errorf("%w: it names a folder", store.ErrBadKey)
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "." || name == ".." {
			return fmt.Errorf("%w: one of its parts is %q", store.ErrBadKey, name)
		}
	}
	return nil
}

// takePath fails if the job's path belongs to another source file.
func (p *plan) takePath(j *job, slot string) error {
	for _, other := range p.occupants[slot] {
		switch {
		case other.ID == j.id:
		case other.Occupies() != j.path:
			j.caseCollision = &other
		case other.Held != "" && !other.Moved && j.outdates(other):
			// It is pending again, in case it should once more become the latest.
			other.Copy, other.Held, other.At = "", "", time.Now()
			if other.State.Received() || other.State == ledger.Marked {
				other.State = ledger.Forgotten
			}
			p.changes[other.ID] = other
		case other.Held != "" || other.Moved:
			return remedy.Errorf("that path already belongs to %s; copy to another folder, or %v that file to let this one take its place", other.ID, remedy.Command("forget"))
		default: // it was forgotten, and now its copy is no longer its own
			other.Copy = ""
			p.changes[other.ID] = other
		}
	}
	return nil
}

func (j *job) outdates(other ledger.Entry) bool {
	copying := j.file.Copying
	return copying != nil && copying.Outdates != nil && copying.Outdates(j.file, other)
}

func (p *plan) write(tx *ledger.Tx) error {
	var claims []ledger.Claim
	var takenOver []string
	for _, j := range p.jobs {
		claims = append(claims, ledger.Claim{Writer: tx.Writer(), ID: j.id, Path: j.path})
		if j.maybeSent {
			takenOver = append(takenOver, j.id)
		}
	}
	return inOrder(
		func() error { return tx.Put(slices.Collect(maps.Values(p.changes))) },
		func() error { return tx.Release(ledger.Nobody, takenOver) },
		func() error { return tx.Claim(claims) })
}
