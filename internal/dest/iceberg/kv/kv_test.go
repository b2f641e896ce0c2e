package kv

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest/iceberg/datafile"
)

// A shelf keeps sealed segments.
type shelf struct {
	files map[string]datafile.Source
	// mixed has every segment looked for among all the files, as after a compaction.
	mixed bool
}

func (s *shelf) open(_ context.Context, id string) ([]datafile.Source, bool, error) {
	if s.mixed {
		return slices.Collect(maps.Values(s.files)), false, nil
	}
	return []datafile.Source{s.files[id]}, true, nil
}

func (s *shelf) seal(t *testing.T, store *Store, wanted func(string) bool) []Ref {
	id := fmt.Sprint(len(s.files))
	file, refs, err := store.Seal(t.Context(), id, wanted)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(file.Discard)
	s.files[id] = localFile{file}
	store.Discard()
	return refs
}

func newShelf(t *testing.T) (*shelf, *Cache) {
	s := &shelf{files: map[string]datafile.Source{}}
	cache := NewCache(s.open)
	t.Cleanup(cache.Close)
	return s, cache
}

func agree(t *testing.T, store *Store, model map[string]Record, keys []string, ranges ...Range) {
	t.Helper()
	got, err := store.Get(t.Context(), keys, true)
	if err != nil {
		t.Fatal(err)
	}
	for i, key := range keys {
		if want := model[key]; got[i].Status != want.Status || got[i].Value != want.Value {
			t.Fatalf("%.20q is %.60v, not %.60v", key, got[i], want)
		}
	}
	var scanned, want []Record
	if err := store.Scan(t.Context(), ranges, true, func(r Record) bool { scanned = append(scanned, r); return true }); err != nil {
		t.Fatal(err)
	}
	for _, key := range slices.Sorted(maps.Keys(model)) {
		if !model[key].isEmpty() && slices.ContainsFunc(ranges, func(r Range) bool { return strings.HasPrefix(key, r.Prefix) && key >= r.From }) {
			want = append(want, model[key])
		}
	}
	if !slices.Equal(scanned, want) {
		t.Fatalf("%v has %d records for %d, or other ones", ranges, len(scanned), len(want))
	}
}

func TestAStoreIsAMap(t *testing.T) {
	for seed := range uint64(3) {
		r := rand.New(rand.NewPCG(seed, 0))
		shelf, cache := newShelf(t)
		key := func() string {
			n := r.IntN(3000)
			if n%111 == 0 {
				return fmt.Sprint(n) + strings.Repeat("\xff", 5000) // too long for a footer's bounds
			}
			return fmt.Sprint(n)
		}
		model, refs := map[string]Record{}, []Ref(nil)
		for commit := range 25 {
			store := cache.Store(refs)
			for update := range 3 {
				next, count, size := maps.Clone(model), r.IntN(4000/(commit+1)), 10
				if seed == 0 && commit == 20 { // enough for several blocks, and to spill
					count, size = 400, 60<<10
				}
				for range count {
					record := Record{Key: key()}
					if r.IntN(5) > 0 {
						record.Status, record.Value = fmt.Sprint(commit), strings.Repeat(fmt.Sprint(update), size)
					}
					if next[record.Key] = record; store.Put(t.Context(), record) != nil {
						t.Fatal("put")
					}
				}
				if r.IntN(3) == 0 {
					store.Undo()
				} else {
					store.Keep()
					model = next
				}
				agree(t, store, model, []string{key(), key(), "", "\xff", key(), "7", "7"}, Range{Prefix: "1", From: key()}, Range{Prefix: "29"}, Range{Prefix: "x"})
			}
			refs = shelf.seal(t, store, nil)
		}
		agree(t, cache.Store(refs), model, slices.Collect(maps.Keys(model)), Range{})

		shelf.mixed = true
		again := NewCache(shelf.open)
		agree(t, again.Store(refs), model, nil, Range{})
		delete(shelf.files, refs[0].ID)
		if _, err := NewCache(shelf.open).Store(refs).Get(t.Context(), []string{"1"}, false); !errors.Is(err, ErrIncomplete) {
			t.Errorf("without a segment: %v", err)
		}
		again.Close()
	}
}

func TestSegmentsStayFewAndDropWhatIsUnwanted(t *testing.T) {
	shelf, cache := newShelf(t)
	var refs []Ref
	var written int64
	const commits, each = 128, 100
	for commit := range commits {
		store := cache.Store(refs)
		for i := range each {
			if err := store.Put(t.Context(), Record{Key: fmt.Sprint(i%2, commit, i), Status: "s"}); err != nil {
				t.Fatal(err)
			}
		}
		refs = shelf.seal(t, store, func(key string) bool { return key[0] == '0' })
		if written += refs[0].Rows; len(refs) > 7 {
			t.Fatalf("%d segments after %d commits", len(refs), commit)
		}
	}
	var held int64
	for _, ref := range refs {
		held += ref.Rows
	}
	if held != commits*each/2 || written > 12*held {
		t.Errorf("%d records were written to hold %d", written, held)
	}
}
