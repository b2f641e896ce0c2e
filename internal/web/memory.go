package web

import (
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/service/catalog"
)

// A memory is what the wizard's form carries beside the draft.
type memory struct {
	// ETag is that of the saved transfer, as it was when the wizard opened.
	ETag string `json:"etag,omitempty"`
	// Run asks for a run once the transfer is saved.
	Run bool `json:"run,omitempty"`
	// Unticked has the entries that were taken out, in case they are ticked again.
	Unticked []engine.Entity `json:"unticked,omitempty"`
	// Recipes has those of the saved transfer, and then those of each edit since.
	Recipes []catalog.Recipes `json:"recipes,omitempty"`
	// Entries is by [wizard.keyOf].
	Entries map[string]*entryMemory `json:"entries,omitempty"`
}

// An entryMemory is what went into one entry, and cannot be told from it.
type entryMemory struct {
	// Layout and LayoutUnit are kept while another format is chosen.
	Layout     []format.Field `json:"layout,omitempty"`
	LayoutUnit string         `json:"layoutUnit,omitempty"`
	// Columns are those of the column editor, while it is open.
	Columns []string `json:"columns,omitempty"`
}

// recipesOf returns the latest recipes that wrote a selection. They have no answers if it was written or changed by hand.
func (m memory) recipesOf(s engine.Selection) catalog.Recipes {
	for _, r := range slices.Backward(m.Recipes) {
		if reflect.DeepEqual(r.After, s) {
			return r
		}
	}
	return catalog.Recipes{}
}

// recipesInUse returns those to save with the draft. It is never nil.
func (w *wizard) recipesInUse() []catalog.Recipes {
	used := []catalog.Recipes{}
	for _, e := range w.draft.TransferEntity {
		if r := w.recipesOf(e.Selection); len(r.Answers) > 0 {
			used = append(used, r)
		}
	}
	return used
}

// keyOf names an entry by its paths, and among those with the same paths by its place.
func (w *wizard) keyOf(at int) string {
	keys, earlier := w.keysOf(w.draft.TransferEntity[at]), 0
	for _, e := range w.draft.TransferEntity[:at] {
		if slices.Equal(w.keysOf(e), keys) {
			earlier++
		}
	}
	return strings.Join(keys, " ") + strings.Repeat("+", earlier)
}

// remembered returns an entry's memory, which can be changed.
func (w *wizard) remembered(at int) *entryMemory {
	key := w.keyOf(at)
	if w.Entries == nil {
		w.Entries = map[string]*entryMemory{}
	}
	if w.Entries[key] == nil {
		w.Entries[key] = &entryMemory{}
	}
	return w.Entries[key]
}

// remove takes an entry out of the draft, and keeps it in place of any earlier ones with its paths.
func (w *wizard) remove(at int) {
	e := w.draft.TransferEntity[at]
	w.takeUnticked(w.keysOf(e))
	w.Unticked, w.draft.TransferEntity = append(w.Unticked, e), slices.Delete(w.draft.TransferEntity, at, at+1)
}

// takeUnticked returns the entries that are kept for some paths, and forgets them.
func (w *wizard) takeUnticked(keys []string) (taken []engine.Entity) {
	w.Unticked = slices.DeleteFunc(w.Unticked, func(e engine.Entity) bool {
		same := slices.Equal(w.keysOf(e), keys)
		if same {
			taken = append(taken, e)
		}
		return same
	})
	return taken
}
