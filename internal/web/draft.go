package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// rootPath is how pathNames spells the top of a datastore.
const rootPath = "."

// A target is what one box of the tree ticks: a file, a folder, or an alias in a folder.
type target struct{ path, alias string }

// key spells a target in one way, without spaces.
func (t target) key() string {
	below := strings.TrimSuffix(strings.TrimPrefix(t.path, "./"), "/")
	return url.QueryEscape(cmp.Or(below, rootPath)) + "/" + url.QueryEscape(t.alias)
}

// keysOf returns the key of each path that an entry selects from.
func (w *wizard) keysOf(e engine.Entity) (keys []string) {
	top, _, _ := strings.Cut(w.Datastore.URL, "?")
	for _, name := range pick(len(e.PathNames) == 0, []string{rootPath}, e.PathNames) {
		keys = append(keys, target{strings.TrimPrefix(name, strings.TrimSuffix(top, "/")+"/"), e.Alias}.key())
	}
	return keys
}

func (w *wizard) tickedKeys() string {
	var keys []string
	for _, e := range w.draft.TransferEntity {
		keys = append(keys, w.keysOf(e)...)
	}
	return strings.Join(keys, " ")
}

// toggle takes a target out of every entry that has it. If none does, it gets those that it had before, or a new one.
func (w *wizard) toggle(t target) {
	earlier := w.takeUnticked([]string{t.key()})
	var kept []engine.Entity
	found := false
	for _, e := range w.draft.TransferEntity {
		if at := slices.Index(w.keysOf(e), t.key()); at >= 0 {
			if found = true; len(e.PathNames) <= 1 {
				w.Unticked = append(w.Unticked, e)
				continue
			}
			e.PathNames = slices.Delete(e.PathNames, at, at+1)
		}
		kept = append(kept, e)
	}
	if w.draft.TransferEntity = kept; found {
		return
	}
	for _, e := range pick(len(earlier) > 0, earlier, []engine.Entity{w.entityFor(t)}) {
		if !w.takesRows() && len(kept) > 0 { // a folder shows one set of options, for all the entries
			e.Handling, e.Copying, e.Loading = kept[0].Handling, kept[0].Copying, kept[0].Loading
		}
		w.draft.TransferEntity = append(w.draft.TransferEntity, e)
	}
}

func (w *wizard) entityFor(t target) engine.Entity {
	e := engine.Entity{EntityType: "files"}
	if e.Alias = t.alias; t.path != "" {
		e.PathNames = []string{t.path}
	}
	if w.takesRows() {
		e.Table = w.freeTable(cmp.Or(t.alias, t.path, w.Datastore.Name))
	}
	return e
}

// freeTable names a table after a file or a folder, unlike any other in the draft.
func (w *wizard) freeTable(name string) string {
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(name)), ".")
	stem = strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(stem, "_"), "_")
	if stem == "" || stem[0] <= '9' {
		stem = strings.TrimSuffix("files_"+stem, "_")
	}
	table := stem
	for n := 2; w.firstInto(table) >= 0; n++ {
		table = fmt.Sprint(stem, "_", n)
	}
	return table
}

// firstInto returns the first entry that loads a table, or -1.
func (w *wizard) firstInto(table string) int {
	return slices.IndexFunc(w.draft.TransferEntity, func(e engine.Entity) bool { return e.Table == table })
}

// asJSON writes a value as a person would read it.
func asJSON[T catalog.Transfer | engine.Transfer | selectionDocument | transferBody | memory](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // none of these types can fail
	return text.String()
}
