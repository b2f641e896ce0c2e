package winners

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A memory is a Store that counts the pages which it reads, but for the manifest.
type memory struct {
	pages map[int64][]byte
	loads map[LoadID]Load
	read  int
}

func newMemory() *memory { return &memory{pages: map[int64][]byte{}, loads: map[LoadID]Load{}} }

func (m *memory) ReadPages(first, last int64, only []int64, use func([]byte)) error {
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(m.pages))) {
		if _, listed := slices.BinarySearch(only, number); first <= number && number <= last && (only == nil || listed) {
			m.read += int(min(number, 1))
			use(m.pages[number])
		}
	}
	return nil
}

func (m *memory) AddPages(pages []Page) error {
	for _, p := range pages {
		if m.pages[p.Number] != nil {
			return fmt.Errorf("page %x is there already", p.Number)
		}
		m.pages[p.Number] = slices.Clone(p.Data)
	}
	return nil
}

func (m *memory) DeletePages(first, last int64) error {
	maps.DeleteFunc(m.pages, func(number int64, _ []byte) bool { return first <= number && number <= last })
	return nil
}

func (m *memory) ReadLoads(ids []LoadID, into map[LoadID]Load) error {
	for _, id := range ids {
		if l, ok := m.loads[id]; ok {
			into[id] = l
		}
	}
	return nil
}

func (m *memory) AddLoads(first LoadID, loads []Load) error {
	for i, l := range loads {
		m.loads[first+LoadID(i)] = l
	}
	return nil
}

func keyOf(n int) Key {
	random := rand.NewPCG(uint64(n), 1)
	return Key{random.Uint64(), random.Uint64()}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// merge returns the places of the rows that win.
func merge(t testing.TB, x *Index, rows []Claim, rules Rules) (places []int32) {
	t.Helper()
	won, err := x.Decide(slices.Clone(rows), rules)
	must(t, err)
	for _, c := range won {
		x.Record(c)
		places = append(places, c.Place)
	}
	slices.Sort(places)
	return places
}

// A plain index has an entry for each key, and takes one row at a time.
type plain struct {
	winners map[Key]*plainWinner
	vacated map[Key]bool
}

type plainWinner struct {
	Load
	sequence string
	shared   bool
}

func (p *plain) merge(l Load, rows []Claim, rules Rules) (places []int32) {
	won := map[Key]int32{}
	for _, row := range rows {
		w := p.winners[row.Key]
		if rules.Restoring && !p.vacated[row.Key] {
			continue
		}
		if w == nil {
			w = &plainWinner{Load: l, shared: p.vacated[row.Key]}
			p.winners[row.Key] = w
		}
		other := w.File != l.File || w.LoadedAt < l.Since
		newer := w.File > l.File
		if !rules.ByName {
			newer = other && (w.Rank > l.Rank || w.Rank == l.Rank && newer)
		}
		if w.shared = w.shared || other; w.sequence < row.Sequence || w.sequence == row.Sequence && !newer {
			w.Load, w.sequence, won[row.Key] = l, row.Sequence, row.Place
		}
	}
	return slices.Sorted(maps.Values(won))
}

func (p *plain) vacate(file string, since int64) {
	for key, w := range p.winners {
		if w.File == file && w.LoadedAt >= since {
			if delete(p.winners, key); w.shared {
				p.vacated[key] = true
			}
		}
	}
}

func (p *plain) vacancies() (all, open int64) {
	for key := range p.vacated {
		if all++; p.winners[key] == nil {
			open++
		}
	}
	return all, open
}

func TestAnIndexAgreesWithAPlainOne(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 7))
		store, want := newMemory(), &plain{winners: map[Key]*plainWinner{}}
		keys, sequenced, since := 1+random.IntN(1500), seed%3 == 0, map[string]int64{}
		for now := int64(1); now <= 60; now++ {
			x, err := Open(store)
			must(t, err)
			want.vacated = map[Key]bool{}
			rules := Rules{ByName: seed%4 == 1 || seed%4 == 2 && random.IntN(2) == 0}
			if random.IntN(5) == 0 {
				file := fmt.Sprint(random.IntN(9))
				var loads []LoadID
				for id, l := range store.loads {
					if l.File == file && l.LoadedAt >= since[file] {
						loads = append(loads, id)
					}
				}
				must(t, x.Vacate(loads))
				want.vacate(file, since[file])
			}
			for step := range random.IntN(4) {
				l := Load{File: fmt.Sprint(random.IntN(9)), Rank: now/2 - int64(random.IntN(2)*random.IntN(20)), LoadedAt: now}
				if random.IntN(10) == 0 {
					since[l.File] = now // another file has taken the name
				}
				l.Since, rules.Restoring = since[l.File], step > 0 && len(want.vacated) > 0
				id, rows := x.AddLoad(l), make([]Claim, random.IntN(1+random.IntN(keys)))
				for i := range rows {
					if rows[i] = (Claim{Key: keyOf(random.IntN(keys)), Load: id, Place: int32(i)}); sequenced {
						rows[i].Sequence = fmt.Sprintf("%03d", int(now)+random.IntN(3))
					}
				}
				if got, want := merge(t, x, rows, rules), want.merge(l, rows, rules); !slices.Equal(got, want) {
					t.Fatalf("seed %d, time %d: the winners are %v, want %v", seed, now, got, want)
				}
			}
			if got, want := fmt.Sprint(x.Vacancies()), fmt.Sprint(want.vacancies()); got != want {
				t.Fatalf("seed %d, time %d: the vacancies are %s, want %s", seed, now, got, want)
			}
			must(t, x.Save())
		}
	}
}

// upsert merges keys from first up to end as one transaction, and counts the winners.
func upsert(t testing.TB, store *memory, rank int64, first, end int) int {
	x, err := Open(store)
	must(t, err)
	id := x.AddLoad(Load{File: fmt.Sprint(rank), Rank: rank})
	var rows []Claim
	for n := first; n < end; n++ {
		rows = append(rows, Claim{Key: keyOf(n), Load: id})
	}
	won := merge(t, x, rows, Rules{})
	must(t, x.Save())
	return len(won)
}

func TestWorkIsInProportionToTheChange(t *testing.T) {
	const size = MaxClaims / 6
	store := newMemory()
	for i := range mergeRatio + 1 { // they end as one run, too large to merge at once
		upsert(t, store, int64(10+i), i*size, (i+1)*size)
	}
	if store.read = 0; upsert(t, store, 100, 0, 100) != 100 || store.read != 0 {
		t.Errorf("the newest file lost a key, or read %d pages", store.read)
	}
	const end = (mergeRatio + 1) * size
	if won := upsert(t, store, 1, end-90, end+10); won != 10 || store.read > 102 {
		t.Errorf("a late file of 100 rows won %d keys, and read %d pages", won, store.read)
	}
	if won := upsert(t, store, 2, 0, end); won != 0 {
		t.Errorf("a late file won %d keys", won)
	}
}

func TestBeatenClaimsAreDropped(t *testing.T) {
	store := newMemory()
	upsert(t, store, 0, 0, 1000)
	size := func() int { return len(slices.Concat(slices.Collect(maps.Values(store.pages))...)) }
	once := size()
	for rank := range int64(50) {
		if upsert(t, store, 1+rank, 0, 1000); size() > (mergeRatio+1)*once {
			t.Fatalf("%d loads of the same keys take %d bytes, and one %d", rank+2, size(), once)
		}
	}
}

func TestAMissingLoadIsDamage(t *testing.T) {
	store := newMemory()
	upsert(t, store, 5, 0, 10)
	clear(store.loads)
	x, err := Open(store)
	must(t, err)
	if _, err := x.Decide([]Claim{{Key: keyOf(1), Load: x.AddLoad(Load{})}}, Rules{}); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}

func FuzzReadPage(f *testing.F) {
	f.Add(appendClaim([]byte{pageFormat}, &Claim{Key: keyOf(1), Sequence: "p011", Load: 300, flags: shared}))
	f.Fuzz(func(t *testing.T, page []byte) {
		all := func(Key, LoadID) bool { return true }
		claims, err := readPage(nil, page, all)
		if err != nil {
			return
		}
		again := []byte{pageFormat}
		for i := range claims {
			again = appendClaim(again, &claims[i])
		}
		if got, err := readPage(nil, again, all); err != nil || !slices.Equal(got, claims) {
			t.Errorf("read %v (%v), want %v", got, err, claims)
		}
	})
}
