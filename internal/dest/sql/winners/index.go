// Package winners remembers which row has won each key of an upserted table.
//
// The table itself cannot say: it may be the user's, its rows may have been taken
// away, and the winner may have deleted the key. A database row for each key would
// cost more than the upsert itself. So claims are packed into the pages of a
// log-structured merge tree: they are written in runs, a key's latest claim is its
// winner, and runs are merged as they pile up. Rows that outrank all that came
// before, as a new file's do, are recorded without reading anything.
package winners

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
)

// A LoadID numbers the loads of one table, from 1.
type LoadID uint32

// A Load is one reading of one file.
type Load struct {
	// File is its escaped ID. The rest is as in its ledger entry.
	File                  string
	Rank, LoadedAt, Since int64
}

// isOtherThan reports whether an earlier load was of another file than l, even one of the same name.
func (l Load) isOtherThan(earlier Load) bool {
	return earlier.File != l.File || earlier.LoadedAt < l.Since
}

// A Page is a stored part of the index.
type Page struct {
	Number int64
	Data   []byte
}

// A Store holds one table's index, within a transaction.
type Store interface {
	// ReadPages calls use for each page from first to last, in any order. If only is
	// not nil, it has the ones that are wanted. The data is valid during the call.
	ReadPages(first, last int64, only []int64, use func(data []byte)) error
	// AddPages does not keep their data.
	AddPages([]Page) error
	DeletePages(first, last int64) error
	// ReadLoads adds these loads to a map.
	ReadLoads(ids []LoadID, into map[LoadID]Load) error
	// AddLoads stores loads under consecutive IDs.
	AddLoads(first LoadID, loads []Load) error
}

// The manifest is page 0, as JSON.
type manifest struct {
	// Stamp changes with each transaction that writes the index.
	Stamp    string `json:"stamp"`
	LastLoad LoadID `json:"lastLoad"`
	LastRun  int64  `json:"lastRun"`
	// Runs goes from the oldest to the latest.
	Runs []run `json:"runs"`
}

// An Index is the winners of one table, for the length of one transaction.
type Index struct {
	store Store
	manifest
	changed bool
	// loads has those that have been read or added. The last of them are newLoads.
	loads    map[LoadID]Load
	newLoads []Load
	// pending has the claims of the next run, each with another key.
	pending []Claim
	// sorted and encoded are memory for writing a run.
	sorted  []Claim
	encoded []byte
	// vacancies has, in order, the shared keys that this transaction has vacated.
	vacancies []vacancy
	open      int64
}

// MaxClaims is how many claims are worked on in memory at a time.
const MaxClaims = 1 << 18

// Open reads the manifest of an index, which need not exist.
func Open(store Store) (*Index, error) {
	x := &Index{store: store, loads: map[LoadID]Load{}}
	var damage error
	err := store.ReadPages(0, 0, nil, func(data []byte) { damage = json.Unmarshal(data, &x.manifest) })
	if damage != nil {
		return nil, errDamaged
	}
	return x, err
}

// Version is "" for an index that has never been saved, and differs after each change.
func (x *Index) Version() string { return x.Stamp }

// IsEmpty reports whether no key has been claimed.
func (x *Index) IsEmpty() bool { return len(x.Runs) == 0 && len(x.pending) == 0 }

// AddLoad returns the ID of a new load. It does not use the store.
func (x *Index) AddLoad(l Load) LoadID {
	x.LastLoad++
	x.loads[x.LastLoad], x.newLoads, x.changed = l, append(x.newLoads, l), true
	return x.LastLoad
}

// Record makes a claim the winner of its key, which must have had no other since
// the last [Index.Flush]. It does not use the store.
func (x *Index) Record(c Claim) { x.pending = Append(x.pending, c) }

// RecordShared is Record for a key that other files may have had too.
func (x *Index) RecordShared(c Claim) {
	c.flags |= shared
	x.Record(c)
}

// IsFull reports whether it is time to Flush.
func (x *Index) IsFull() bool { return len(x.pending) >= MaxClaims }

// Flush stores the claims that have been recorded.
func (x *Index) Flush() error {
	if len(x.pending) == 0 {
		return nil
	}
	r := x.newRun(int64(len(x.pending)))
	r.bound(x.pending, x.loads)
	x.sorted = sortInto(x.sorted, x.pending)
	if err := x.write(&r, x.sorted); err != nil {
		return err
	}
	x.Runs, x.pending, x.changed = append(x.Runs, r), x.pending[:0], true
	return x.compact()
}

// Save stores all that has changed.
func (x *Index) Save() error {
	if err := x.Flush(); err != nil || !x.changed {
		return err
	}
	if err := x.store.AddLoads(x.LastLoad-LoadID(len(x.newLoads))+1, x.newLoads); err != nil {
		return err
	}
	if x.Stamp != "" {
		if err := x.store.DeletePages(0, 0); err != nil {
			return err
		}
	}
	x.Stamp, x.newLoads, x.changed = rand.Text(), nil, false
	data, _ := json.Marshal(x.manifest) // it holds nothing that could fail
	return x.store.AddPages([]Page{{Data: data}})
}

// Renamed tells the index that the store's loads have other file names now, of
// which this is the greatest.
func (x *Index) Renamed(lastFile string) {
	clear(x.loads)
	for i := range x.Runs {
		x.Runs[i].NewestFile, x.Runs[i].LastFile, x.changed = lastFile, lastFile, true
	}
}

// readLoads makes sure of the loads of those claims that needed picks.
func (x *Index) readLoads(claims []Claim, needed func(i int) bool) error {
	missing := map[LoadID]bool{}
	var last LoadID
	for i := range claims {
		if id := claims[i].Load; id != last && id != 0 && needed(i) {
			if _, known := x.loads[id]; !known {
				missing[id] = true
			}
			last = id
		}
	}
	if len(missing) == 0 {
		return nil
	}
	want := len(x.loads) + len(missing)
	if err := x.store.ReadLoads(slices.Sorted(maps.Keys(missing)), x.loads); err != nil || len(x.loads) == want {
		return err
	}
	return errDamaged
}
