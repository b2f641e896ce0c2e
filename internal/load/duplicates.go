package load

import (
	"slices"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

// Of the files whose rows came from the same bytes, one is the original. Only
// that is found by its hash, so that a million equal files cost no more than two.

// markDuplicates names, for each file that has been read to its end, another
// whose rows in the table came from the same bytes.
func (t *txn) markDuplicates(to *target, jobs []*job) error {
	var hashes []string
	leaving := map[string]bool{}
	for _, j := range jobs {
		if leaving[j.id] = j.fate != ledger.Stay; j.surveyed {
			hashes = append(hashes, j.hash)
		}
	}
	if t.traits.NoHashes || len(hashes) == 0 {
		return nil
	}
	found, err := to.tx.WithHash(hashes, true)
	originals := map[string]string{}
	for _, e := range found {
		if isOwn(e) {
			originals[e.Hash] = e.Path
		} else if !leaving[e.ID] {
			originals[e.Hash] = e.ID
		}
	}
	// In an upsert the same bytes may say something new, since other files came between.
	skips := t.Options.SkipDuplicates && t.Options.Mode != ledger.Upsert
	for _, j := range jobs {
		switch original, found := originals[j.hash]; {
		case !j.surveyed:
		case found && skips:
			j.result = dest.Result{Outcome: dest.Duplicate, SameAs: original, Repeated: j.result.Repeated}
		case found:
			j.result.SameAs = original
		case j.hasRows():
			originals[j.hash], j.original = j.id, true
		}
	}
	return err
}

// keptHash returns an entry to stand for the rows of an original that stay in the
// table, when another file takes its name.
func keptHash(e ledger.Entry) ledger.Entry {
	return ledger.Entry{
		ID: ownEntries + "kept/" + e.Hash, Path: e.ID, Status: ledger.Status{State: ledger.Archived, ReadWith: e.ReadWith},
		ModTime: e.ModTime, At: e.At, Hash: e.Hash, Original: true, LoadedAt: e.LoadedAt, Since: e.Since, Rank: e.Rank,
	}
}

// A departure is an original that no longer has its hash.
type departure struct {
	hash string
	// grownInto is the hash of a file in the table that begins with the same bytes, if any.
	grownInto string
}

// departures returns those among the files of a transaction, given their new entries.
func departures(jobs []*job, changed map[string]ledger.Entry) (all []departure) {
	for _, j := range jobs {
		next, ok := changed[j.id]
		if !ok || !j.earlier.Original || j.fate == ledger.Stay || next.Original && next.Hash == j.earlier.Hash {
			continue
		}
		d := departure{hash: j.earlier.Hash}
		if j.fate == ledger.Drop {
			d.grownInto = next.Hash
		}
		all = append(all, d)
	}
	return all
}

// handOver finds each departed hash another original. Where the table no longer
// has its rows at all, the files that were left out in their favour are due.
func (t *txn) handOver(to *target, departed []departure) error {
	if len(departed) == 0 {
		return nil
	}
	orphans := map[string]departure{}
	var hashes []string
	for _, d := range departed {
		orphans[d.hash], hashes = d, append(hashes, d.hash)
	}
	originals, err := to.tx.WithHash(hashes, true)
	if err != nil {
		return err
	}
	for _, e := range originals {
		delete(orphans, e.Hash)
	}
	others, err := to.tx.WithHash(hashes, false)
	if err != nil {
		return err
	}
	var changed []ledger.Entry
	for _, e := range others {
		if _, orphaned := orphans[e.Hash]; orphaned && e.Rows > 0 {
			delete(orphans, e.Hash)
			e.Original = true
			changed = append(changed, e)
		}
	}
	for _, e := range slices.DeleteFunc(others, func(e ledger.Entry) bool { return e.State != ledger.Duplicate }) {
		switch d, orphaned := orphans[e.Hash]; {
		case !orphaned:
			continue
		case d.grownInto != "":
			e.Hash = d.grownInto
		default:
			e.State, to.join(t.RunID).NeedsAnotherPass = ledger.Forgotten, true
		}
		changed = append(changed, e)
	}
	return put(to.tx, changed)
}
