package winners

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

const (
	// pageClaims is the most claims in a page, on average. That keeps it within a database's own.
	pageClaims = 64
	// A run is merged with all the later ones once they are mergeRatio times its size.
	mergeRatio = 7
)

// A run has at most one claim to each key. The first Bits of a key number its page.
type run struct {
	ID     int64 `json:"id"`
	Bits   int   `json:"bits"`
	Claims int64 `json:"claims"`
	bounds
}

// No claim of a run lies beyond its bounds.
type bounds struct {
	FirstLoad LoadID `json:"firstLoad"`
	LastLoad  LoadID `json:"lastLoad"`
	Sequence  string `json:"sequence,omitempty"`
	// Rank and NewestFile are those of the newest load, and LastFile is the last by name.
	Rank       int64  `json:"rank"`
	NewestFile string `json:"newestFile"`
	LastFile   string `json:"lastFile"`
}

var noBounds = bounds{FirstLoad: math.MaxUint32, Rank: math.MinInt64}

func (b *bounds) widen(to bounds) {
	b.FirstLoad, b.LastLoad = min(b.FirstLoad, to.FirstLoad), max(b.LastLoad, to.LastLoad)
	b.Sequence, b.LastFile = max(b.Sequence, to.Sequence), max(b.LastFile, to.LastFile)
	if cmp.Or(cmp.Compare(to.Rank, b.Rank), cmp.Compare(to.NewestFile, b.NewestFile)) > 0 {
		b.Rank, b.NewestFile = to.Rank, to.NewestFile
	}
}

// bound widens the bounds to take in some claims.
func (b *bounds) bound(claims []Claim, loads map[LoadID]Load) {
	var last LoadID
	for i := range claims {
		c := &claims[i]
		if b.Sequence = max(b.Sequence, c.Sequence); c.Load != last && c.Load != 0 {
			l := loads[c.Load]
			b.widen(bounds{FirstLoad: c.Load, LastLoad: c.Load, Rank: l.Rank, NewestFile: l.File, LastFile: l.File})
			last = c.Load
		}
	}
}

// mayBeat reports whether a claim within the bounds could beat a row of a load.
func (b *bounds) mayBeat(sequence string, l Load, byName bool) bool {
	switch {
	case b.Sequence != sequence:
		return b.Sequence > sequence
	case byName:
		return b.LastFile > l.File
	}
	return b.Rank > l.Rank || b.Rank == l.Rank && b.NewestFile > l.File
}

func (x *Index) newRun(claims int64) run {
	x.LastRun++
	return run{ID: x.LastRun, Bits: bitsFor(claims, pageClaims), bounds: noBounds}
}

// bitsFor returns how many bits of their keys divide claims into parts of at most a size.
func bitsFor(claims, size int64) int { return bits.Len64(uint64(max(claims-1, 0) / size)) }

// page returns the number of the page for keys that begin with these 64 bits.
func (r *run) page(hi uint64) int64 { return r.ID<<32 | int64(hi>>(64-r.Bits)) }

// write adds sorted claims to a run, in pages that it does not have yet.
func (x *Index) write(r *run, claims []Claim) error {
	var pages []Page
	data := slices.Grow(x.encoded[:0], len(claims)*(claimHead+3))
	for i := 0; i < len(claims); {
		number, start := r.page(claims[i].Key.Hi), len(data)
		for data = append(data, pageFormat); i < len(claims) && r.page(claims[i].Key.Hi) == number; i++ {
			data = appendClaim(data, &claims[i])
		}
		pages = append(pages, Page{number, data[start:]})
	}
	r.Claims, x.encoded = r.Claims+int64(len(claims)), data
	return x.store.AddPages(pages)
}

// read appends the claims that wanted picks, of the pages from first to last.
func (x *Index) read(claims []Claim, first, last int64, only []int64, wanted func(Key, LoadID) bool) ([]Claim, error) {
	var damage error
	err := x.store.ReadPages(first, last, only, func(data []byte) {
		if damage == nil {
			claims, damage = readPage(claims, data, wanted)
		}
	})
	return claims, cmp.Or(err, damage)
}

// scan calls use with those claims of some runs that belong to the loads which wanted
// picks. It does so for each of the parts that the first partBits of keys make, in
// order. Within a part, the claims of later runs come first.
func (x *Index) scan(runs []run, partBits int, wanted func(LoadID) bool, use func([]Claim) error) (err error) {
	var claims []Claim
	for part := range uint64(1) << partBits {
		low := part << (64 - partBits)
		high := low | math.MaxUint64>>partBits
		claims = claims[:0]
		for _, r := range slices.Backward(runs) {
			claims, err = x.read(claims, r.page(low), r.page(high), nil, func(k Key, id LoadID) bool { return low <= k.Hi && k.Hi <= high && wanted(id) })
			if err != nil {
				return err
			}
		}
		if err := use(claims); err != nil {
			return err
		}
	}
	return nil
}

// find returns, in order and with their loads read, the winners that some runs have for these sorted keys.
func (x *Index) find(runs []run, keys []Key) (claims []Claim, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	at := 0 // keys mostly come in order, so the search goes on from the last
	wanted := func(k Key, _ LoadID) bool {
		if at > 0 && keys[at-1].compare(k) >= 0 || at+1 < len(keys) && keys[at+1].compare(k) < 0 {
			at, _ = slices.BinarySearchFunc(keys, k, Key.compare)
		} else if at < len(keys) && keys[at].compare(k) < 0 {
			at++
		}
		return at < len(keys) && keys[at] == k
	}
	for _, r := range slices.Backward(runs) {
		var pages []int64
		for _, k := range keys {
			if number := r.page(k.Hi); len(pages) == 0 || pages[len(pages)-1] != number {
				pages = append(pages, number)
			}
		}
		first, last := pages[0], pages[len(pages)-1]
		if int64(2*len(pages)) > last-first {
			pages = nil // they are most of the range
		}
		if claims, err = x.read(claims, first, last, pages, wanted); err != nil {
			return nil, err
		}
	}
	if claims, err = x.fold(claims); err != nil {
		return nil, err
	}
	claims = slices.DeleteFunc(claims, forgets)
	return claims, x.readLoads(claims, func(int) bool { return true })
}

func forgets(c Claim) bool { return c.Load == 0 }

// fold sorts claims, of which the later come first, and leaves each key's latest
// with all that the earlier ones add.
func (x *Index) fold(claims []Claim) ([]Claim, error) {
	claims = sortByKey(claims)
	err := x.readLoads(claims, func(i int) bool {
		return i > 0 && claims[i-1].Key == claims[i].Key || i+1 < len(claims) && claims[i+1].Key == claims[i].Key
	})
	return foldByKey(claims, func(latest *Claim, earlier Claim) {
		if latest.flags&final != 0 {
			return
		}
		latest.flags = latest.flags&shared | earlier.flags
		if !forgets(earlier) && x.loads[latest.Load].isOtherThan(x.loads[earlier.Load]) {
			latest.flags |= shared
		}
	}), err
}

// compact keeps the runs few, and drops the claims that later ones have beaten. A
// claim is written again about once for each time that the index grows eightfold.
func (x *Index) compact() error {
	from, later := -1, int64(0)
	for i, r := range slices.Backward(x.Runs) {
		if later >= mergeRatio*r.Claims {
			from = i
		}
		later += r.Claims
	}
	if from < 0 {
		return nil
	}
	runs := x.Runs[from:]
	merged := x.newRun(claimsIn(runs))
	for _, r := range runs {
		merged.widen(r.bounds)
	}
	err := x.scan(runs, bitsFor(claimsIn(runs), MaxClaims), func(LoadID) bool { return true }, func(claims []Claim) error {
		claims, err := x.fold(claims)
		if err != nil {
			return err
		}
		if from == 0 {
			claims = slices.DeleteFunc(claims, forgets)
		}
		return x.write(&merged, claims)
	})
	if err != nil {
		return err
	}
	first := runs[0].page(0)
	x.Runs = append(x.Runs[:from], merged)
	return x.store.DeletePages(first, merged.page(0)-1)
}

func claimsIn(runs []run) (n int64) {
	for _, r := range runs {
		n += r.Claims
	}
	return n
}
