package load

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// accepted reports whether the file takes the place of what it brought before,
// even if that is with no rows.
func (j *job) accepted() bool {
	return j.result.Outcome == "" || j.result.Outcome == dest.Duplicate || j.result.Outcome == dest.Outdated
}

// writeRows takes the earlier rows of these files out of the table, and adds their
// new ones. If one is streamed, it is the only one.
func (t *txn) writeRows(to *target, jobs []*job, regrouping *regrouping, stream *job) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.accepted() })
	if len(jobs) == 0 {
		return nil
	}
	loadedAt := to.nextLoadTime(jobs)
	var write Write
	removals := map[*job]*Removal{}
	for _, j := range jobs {
		j.entry = t.nextEntry(to, j, loadedAt)
		if removal := t.removalFor(to, j); removal != nil {
			write.Remove, removals[j] = append(write.Remove, removal), removal
		}
	}
	write.Remove = append(write.Remove, regrouping.removals()...)
	if !to.seen.Exists {
		return t.drain(to, stream) // no file has had a column
	}
	if err := t.markOnce(to); err != nil {
		return err
	}
	taken := undecided(jobs)
	write.MayReject = slices.ContainsFunc(taken, t.mayReject)
	changed := func(j *job) bool { return j.earlier.Holds() && j.fate != ledger.Stay && j.earlier.Run != t.RunID }
	write.Searches = len(regrouping.removals()) > 0 || slices.ContainsFunc(jobs, changed)
	var err error
	if t.Options.Mode == ledger.Upsert {
		err = t.upsert(to, write, taken, stream)
	} else {
		write.Insert = to.inserts(taken, nil)
		if err = to.write(write); err == nil {
			err = t.drain(to, stream)
		}
	}
	for j, removal := range removals {
		if removal.Aside {
			j.result.Superseded = removal.Count
		}
	}
	regrouping.countRemovals()
	return err
}

// drain sees a streamed file to its end, which a Write of its rows has reached.
func (t *txn) drain(to *target, stream *job) error {
	if stream == nil {
		return nil
	}
	for rows, ok := stream.next(); ok; rows, ok = stream.next() {
		rows.Release()
	}
	return t.endStream(to, stream)
}

func (t *txn) mayReject(j *job) bool {
	return j.rest != nil && t.Options.MaxBadRows > 0 || slices.ContainsFunc(j.rows, func(r schema.Rows) bool { return len(r.Bad) > 0 })
}

// nextLoadTime returns a value for _loaded_at that tells the rows of these files
// from any that they brought before.
func (t *target) nextLoadTime(jobs []*job) int64 {
	step := time.Microsecond
	if t.Fixed {
		step = time.Second // the user's column may hold no less
	}
	when := time.Now().Truncate(step).UnixMicro()
	for _, j := range jobs {
		if latest := max(j.earlier.LoadedAt, j.earlier.Since); latest != 0 {
			when = max(when, time.UnixMicro(latest).Truncate(step).Add(step).UnixMicro())
		}
	}
	return when
}

// nextEntry returns a file's entry as it will be, but for what its rows will tell.
func (t *txn) nextEntry(to *target, j *job, loadedAt int64) ledger.Entry {
	e := j.Entry(ledger.Delivered)
	e.Held, e.HeldSize, e.Archivals, e.Since = e.Version, j.Size, j.earlier.Archivals, j.earlier.Since
	e.LoadedAt, e.Rank, e.Revision, e.Run = loadedAt, j.rank, to.Revision, t.RunID
	if j.fate == ledger.Stay {
		e.Since = loadedAt
	}
	if j.Reading != nil {
		e.ReadWith = j.Reading.Fingerprint
	}
	return e
}

// removalFor returns what is to be taken away of a file's earlier load, or nil.
func (t *txn) removalFor(to *target, j *job) *Removal {
	r := &Removal{Entry: j.earlier, Count: j.earlier.Rows, Aside: j.fate == ledger.Supersede, Rows: j.fate == ledger.Supersede || j.fate == ledger.Drop}
	if r.Entry.ID = j.id; j.fate == ledger.Drop && t.Options.Mode == ledger.Upsert {
		r.Entry.Since = j.earlier.LoadedAt // what its earlier versions left stays
	}
	// The same bad rows are about to be rejected again. A stage does not know of earlier loads.
	r.Rejects = j.fate == ledger.Drop || j.fate == ledger.Merge && j.hash == j.earlier.Hash || to.Stage != nil && j.result.Outcome == ""
	if !r.Rows && !r.Rejects {
		return nil
	}
	return r
}

// compareRanks orders files from the oldest to the newest.
func (o Options) compareRanks(a, b ledger.Entry) int {
	byName := strings.Compare(ledger.Escape(a.ID), ledger.Escape(b.ID))
	if o.OrderBy == ByName {
		return byName
	}
	return cmp.Or(cmp.Compare(a.Rank, b.Rank), byName)
}
