package parquet

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A tx implements [load.Tx]. Its entries go into the commit's first segment,
// except those of files whose outputs change, which wait for the second.
type tx struct {
	reader
	segment *journal.Tx
	blind   bool
	staged  state
	changes []*change
	byID    map[string]*change
}

// A change is a pending one with its output, if it puts one.
type change struct {
	pending
	// loads says that the file brings rows in place of any that go.
	loads  bool
	output *output
	// kept is the earlier entry, if its output has these very rows and stays.
	kept *ledger.Entry
	// archivals is the least that the entry may count, given its output's name.
	archivals int64
}

func (tx *tx) discard() {
	for _, c := range tx.changes {
		if c.output != nil {
			c.output.discard()
		}
	}
}

func (tx *tx) changeOf(id string) *change {
	if tx.byID[id] == nil {
		tx.byID[id] = new(change)
		tx.changes = append(tx.changes, tx.byID[id])
	}
	return tx.byID[id]
}

func (tx *tx) Snapshot() (load.Snapshot, error) { return tx.staged.snapshot(), nil }

func (tx *tx) Get(ids []string) (map[string]ledger.Entry, error) {
	entries, err := tx.segment.Get(ids)
	for _, id := range ids {
		if c := tx.byID[id]; c != nil && c.Entry != nil && err == nil {
			entries[id] = c.Entry.Entry()
		}
	}
	return entries, err
}

func (tx *tx) Page(q ledger.Query, size int) ([]ledger.Entry, error) {
	entries, err := tx.segment.Page(q, size)
	for i, e := range entries {
		if c := tx.byID[e.ID]; c != nil && c.Entry != nil {
			entries[i] = c.Entry.Entry()
		}
	}
	return entries, err
}

func (tx *tx) Save(loader []byte) error {
	tx.staged.Loader = loader
	return nil
}

func (tx *tx) Put(entries []ledger.Entry) error {
	var now []ledger.Entry
	for _, e := range entries {
		c := tx.byID[e.ID]
		switch {
		case c == nil:
			now = append(now, e)
			continue
		case c.kept != nil:
			e.Copy, e.CopySize, e.LoadedAt = c.kept.Copy, c.kept.CopySize, c.kept.LoadedAt
		case c.output != nil:
			e.Copy, e.CopySize, e.Archivals = c.Put, c.output.size(), max(e.Archivals, c.archivals)
		default:
			e.Copy, e.CopySize = "", 0
		}
		c.Entry = new(e.Stored())
	}
	return tx.segment.Put(now)
}

func (tx *tx) Delete(ids []string) error { return tx.segment.Delete(ids) }
func (tx *tx) Clear() error              { return tx.segment.Clear() }
func (tx *tx) Mark(int64) error          { return nil }

func (tx *tx) Alter(a load.Alteration) error {
	before := tx.staged
	tx.staged.Exists, tx.staged.Columns = true, fieldsOf(a.To)
	if !before.Written || slices.Equal(before.outputFields(), tx.staged.outputFields()) {
		return nil
	}
	if tx.blind {
		return &load.Refusal{Err: remedy.Errorf("new or wider columns mean rewriting the files in %s, which may not be read; allow that, or fail such files with %v",
			tx.URL(""), remedy.Set("schema", load.Strict))}
	}
	tx.staged.Uneven = true
	return nil
}

func (tx *tx) Relocate(m load.Move) error {
	if tx.blind {
		return errors.New("relocating means rewriting the files in " + tx.URL("") + ", which may not be read")
	}
	tx.staged.Move = &move{ledger.Raw(m.From), ledger.Raw(m.To)}
	tx.staged.Relocations++
	return nil
}

func (tx *tx) Write(w load.Write) (err error) {
	if tx.staged, err = tx.staged.partitioned(tx.config.Options); err != nil {
		return err
	}
	for _, r := range w.Remove {
		if r.Rows && r.Entry.Copy != "" {
			tx.changeOf(r.Entry.ID).Remove = r.Entry.Copy
		}
	}
	var encoders errgroup.Group
	encoders.SetLimit(runtime.GOMAXPROCS(0))
	for _, insert := range w.Insert {
		l := tx.staged.layout(insert.Columns)
		for _, file := range insert.Files {
			c := tx.changeOf(file.Entry.ID)
			c.loads = true
			encoders.Go(func() error { return tx.stage(c, file, l) })
		}
	}
	if err := encoders.Wait(); err != nil {
		return err
	}
	return eachAtOnce(len(w.Remove), func(i int) error {
		r := w.Remove[i]
		c := tx.byID[r.Entry.ID]
		switch {
		case !r.Aside:
			return nil
		case c != nil && !c.loads:
			return tx.keepOutput(r.Entry, "unloaded/")
		}
		r.Count = 0 // which would be reported as rows of TABLE_superseded
		if c == nil || r.Entry.Copy == "" || r.Entry.Copy != c.Remove && r.Entry.Copy != c.Put || tx.blind {
			return nil
		}
		// Loading needs no right to read outputs.
		if err := tx.keepOutput(r.Entry, "superseded/"); !errors.Is(err, store.ErrDenied) {
			return err
		}
		return nil
	})
}

// keepOutput copies an output that is about to go, to a folder where no reader takes it for data.
func (tx *tx) keepOutput(e ledger.Entry, folder string) error {
	there, err := tx.Store.Stat(tx.ctx, tx.Prefix+e.Copy)
	if err == nil {
		path := fmt.Sprintf("%s%s%s.%d", store.JournalFolder, folder, e.Copy, e.LoadedAt)
		tx.DiscardPartial(tx.ctx, path)
		_, err = store.Transfer(tx.ctx, tx.Store, there, tx.Store, tx.Prefix+path, store.TransferOptions{})
	}
	return unlessTaken(err)
}

// stage encodes a file's output, and decides where it goes.
func (tx *tx) stage(c *change, file *load.FileRows, l layout) error {
	earlier := file.Earlier
	var now *digest
	if isAdopted(earlier) && !earlier.Moved {
		now = newDigest(l.fields, earlier.Rows)
	}
	out, folder, err := l.encode(file, now)
	if c.output = out; err != nil || out == nil {
		return err
	}
	// The loader removes nothing of a file that holds nothing, but it may have a path.
	replaces := earlier.Copy != "" && (c.Remove != "" || !earlier.Moved)
	c.archivals = earlier.Archivals
	if now != nil {
		same, err := now.matches(tx.ctx, tx.Folder, earlier.Copy)
		switch {
		case err != nil:
			return err
		case same && now.rows == earlier.Rows:
			out.discard()
			c.output, c.kept, c.Remove = nil, &earlier, ""
			return nil
		case !same && tx.config.Archives:
			replaces, c.Remove = false, ""
		}
	}
	name := baseName(earlier.Copy)
	if !replaces {
		if name = outputName(file.Entry.ID, c.archivals, tx.staged.Relocations); name == baseName(earlier.Copy) || now != nil {
			c.archivals++
			name = outputName(file.Entry.ID, c.archivals, tx.staged.Relocations)
		}
	}
	if c.Put, c.Hash = folder+name, out.hash; replaces {
		c.Remove = earlier.Copy
	}
	if c.Remove == c.Put {
		c.Remove = ""
	}
	return nil
}
