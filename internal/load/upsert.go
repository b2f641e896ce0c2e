package load

import (
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// upserts is what is remembered of how a table's files were merged.
type upserts struct {
	// Options are those of the latest merge.
	Options Options `json:"options"`
	// Unique names the key by which the table is known to have no two rows alike.
	Unique string `json:"unique,omitempty"`
	// Recipes has, by the fingerprint of a reading, how to open its files again.
	// The newest comes first.
	Recipes map[string][]json.RawMessage `json:"recipes,omitempty"`
}

// maxRecipes bounds the sources that are remembered for one way of reading.
const maxRecipes = 16

var errNoMerger = errors.New("this destination cannot upsert")

// refusal says why a table takes no file under these options, or returns nil.
// One forgotten option must not undo what an upsert has kept right.
func (t *target) refusal(o Options) error {
	var was Options
	if t.Upserts != nil {
		was = t.Upserts.Options
	}
	startOver := remedy.Sprintf("or start the table over with %v", remedy.Set("mode", ledger.Replace))
	switch {
	case !t.Upserted || o.Mode == ledger.Replace:
	case o.Mode != ledger.Upsert:
		return remedy.Errorf("the table was loaded with %v, and appending could double its keys; pass that mode and its %v, %v",
			remedy.Set("mode", ledger.Upsert), remedy.Option("key"), startOver)
	case was.Sequence != "" && column.Key(was.Sequence) != column.Key(o.Sequence):
		return remedy.Errorf("the table was loaded with %v, and other rows cannot be ranked against those; pass that, %v", remedy.Set("sequence", was.Sequence), startOver)
	case was.DeleteWhen != "" && o.DeleteWhen == "":
		return remedy.Errorf("the table was loaded with %v, and without it deletions would load as rows; pass that, %v", remedy.Set("deleteWhen", was.DeleteWhen), startOver)
	}
	return nil
}

// forgetKeys clears the winners of the table's keys.
func (t *txn) forgetKeys() error {
	merger, ok := t.live.tx.(Merger)
	if !t.live.Upserted || !ok {
		return nil
	}
	t.live.Upserted = false
	return merger.ForgetKeys()
}

// upsert is the end of [txn.writeRows] in that mode.
func (t *txn) upsert(to *target, write Write, taken []*job, stream *job) error {
	merger, ok := to.tx.(Merger)
	if !ok {
		return errNoMerger
	}
	t.rememberUpsert(to, taken)
	slices.SortFunc(taken, func(a, b *job) int { return t.Options.compareRanks(a.entry, b.entry) })
	// A corrected file gives up all its keys, and wins back those that it still has.
	// So does one that has gone back in time, since others may now be newer.
	search := keySearch{except: idsOfJobs(taken), above: math.MaxInt64}
	for _, j := range taken {
		older := j.fate == ledger.Merge || j.fate == ledger.Supersede
		if older = older && j.rank < j.earlier.Rank && t.Options.OrderBy != ByName; older {
			search.above = min(search.above, j.rank)
		}
		if search.fill = search.fill || j.fate == ledger.Supersede; older || j.fate == ledger.Supersede {
			write.Vacate = append(write.Vacate, j.earlier)
		}
	}
	write.Merge, write.Insert = to.merge(t.Options), to.inserts(taken, to.rankers(t.Options))
	if err := to.write(write); err != nil {
		return err
	}
	if err := t.drain(to, stream); err != nil {
		return err
	}
	if len(write.Vacate) > 0 {
		if err := t.restoreKeys(to, merger, search); err != nil {
			return err
		}
	}
	return t.tellOfLeftovers(to, taken)
}

func (t *txn) rememberUpsert(to *target, taken []*job) {
	if to.Upserts == nil {
		to.Upserts = new(upserts)
	}
	u, key := to.Upserts, keysOf(t.Options.KeyColumns())
	if !to.HasRows && !to.Fixed {
		u.Unique = key
	} else if u.Unique != key {
		u.Unique = ""
	}
	to.Upserted, u.Options = true, t.Options
	for _, j := range taken {
		if j.Reading == nil || j.Reading.Recipe == nil {
			continue
		}
		known := u.Recipes[j.Reading.Fingerprint]
		if slices.ContainsFunc(known, func(recipe json.RawMessage) bool { return slices.Equal(recipe, j.Reading.Recipe) }) {
			continue
		}
		if u.Recipes == nil {
			u.Recipes = map[string][]json.RawMessage{}
		}
		u.Recipes[j.Reading.Fingerprint] = append([]json.RawMessage{j.Reading.Recipe}, known[:min(len(known), maxRecipes-1)]...)
	}
}

func (t *target) merge(o Options) *Merge {
	m := &Merge{ByName: o.OrderBy == ByName, NotUnique: t.Upserts.Unique == "", UsersOwn: t.Fixed}
	for _, at := range t.keyColumns(o) {
		m.Key = append(m.Key, t.Schema.Columns[at].Name)
	}
	return m
}

// keyColumns returns the indexes in the schema of the key's columns.
func (t *target) keyColumns(o Options) (indexes []int) {
	for _, name := range o.KeyColumns() {
		if at := t.Schema.Find(name); at >= 0 && !slices.Contains(indexes, at) {
			indexes = append(indexes, at)
		}
	}
	return indexes
}

// sumKeys takes the keys of the file's next rows.
func (j *job) sumKeys(keys []xxh3.Uint128) {
	for _, key := range keys {
		j.entry.KeySum += int64(key.Lo)
		j.keepsKeys = j.keepsKeys || j.entry.KeySum == j.earlier.KeySum
	}
}

// tellOfLeftovers counts the rows that files brought before and no longer give,
// because they have changed or are read under other options. That takes a search, so it
// passes over the usual change, which corrects values or adds rows at the end.
func (t *txn) tellOfLeftovers(to *target, taken []*job) error {
	changed := map[string]*job{}
	var ids []string
	for _, j := range taken {
		differs := j.hash != j.earlier.Hash || j.entry.ReadWith != j.earlier.ReadWith
		overwrites := j.keepsKeys && t.Options.Sequence == "" // or an earlier row may outrank its successor
		if j.fate == ledger.Merge && differs && !overwrites && t.Options.OnChange != ledger.Keep {
			changed[j.id], ids = j, append(ids, j.id)
		}
	}
	if len(ids) == 0 || !to.has(schema.FileColumn) || !to.has(schema.LoadedAtColumn) {
		return nil
	}
	to.Scans++
	counts, err := to.tx.Census(ids)
	left := map[string]int{}
	for _, c := range counts {
		if j := changed[c.ID]; j != nil && c.LoadedAt >= j.entry.Since && c.LoadedAt < j.entry.LoadedAt {
			left[c.ID] += int(c.Rows)
		}
	}
	for _, id := range ids {
		if n := left[id]; n > 0 {
			t.tell(remedy.Sprintf("%s of the earlier version of %q %s, since the new one lacks %s; to remove such rows, run %v on the file and load it with %v",
				english.Plural(n, "row", ""), changed[id].Path, english.PluralWord(n, "stays", "stay"), english.PluralWord(n, "its key", "their keys"),
				remedy.Command("forget"), remedy.Set("onChange", ledger.Replace)))
		}
	}
	return err
}
