package parquet

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash"
	"maps"
	"net/url"
	"path"
	"slices"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/dest/parquet/journal"
	"example.com/sluice/internal/dest/parquetfile"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/store"
)

// maxArchivals bounds the search for the number in an output's name. It is a
// file of one name every hour, for seven years.
const maxArchivals = 1 << 16

func hasOutputs(ctx context.Context, folder *files.Folder) (bool, error) {
	for _, err := range listOutputs(ctx, folder) {
		if errors.Is(err, store.ErrDenied) {
			break
		}
		return true, err
	}
	return false, nil
}

// isAdopted reports whether all that is known of a file is its output.
func isAdopted(e ledger.Entry) bool { return e.Copy != "" && e.Hash == "" && e.LoadedAt != 0 }

// An adoption takes up a table that has no whole journal. The ledger gains the
// outputs that it lacks, and the table their columns.
type adoption struct {
	state
	folder *files.Folder
	tx     *ledger.Tx
	// inferred is the schema of a cache from before journals, with its notations.
	inferred schema.Schema
	revision int64
	// runs are those that had put files off.
	runs []string
	// some is any output that was listed, and adopted counts those that the ledger lacked.
	some    store.Object
	adopted int
}

func (t *table) adopt(ctx context.Context, folder *files.Folder, tx *ledger.Tx, remains journal.Remains) (_ json.RawMessage, err error) {
	a := &adoption{folder: folder, tx: tx}
	if a.state, err = decodeState(remains.State); err == nil && remains.Settings != nil {
		err = a.upgrade(remains.Settings)
	}
	if err != nil {
		return nil, err
	}
	// Putting is the only permission needed, unless there are outputs of which nothing is known.
	known := a.Exists
	if err := describeOutputs(ctx, folder, a.unknown, a.add); err != nil && (a.some.Key != "" && !known || !errors.Is(err, store.ErrDenied)) {
		return nil, err
	}
	if a.Loader == nil && (a.Exists || len(a.runs) > 0) {
		a.Loader = load.StateOf(a.schema(), a.revision, a.runs...)
	}
	if remains.State != nil && a.some.Key != "" {
		if _, err := folder.Store.Stat(ctx, a.some.Key); err == nil {
			a.Uneven = true // they may have been restored from before a change of columns
		}
		t.notef("its journal is missing, so it goes on from the state folder; if it was restored from a copy without %s, load it with a new state folder", store.JournalFolder)
	}
	if a.adopted > 0 {
		t.notef("took up %d Parquet files that its ledger did not have; a source file of the same name is read again, and compared with its rows", a.adopted)
	}
	return a.encode()
}

// upgrade takes over what a cache from before journals has.
func (a *adoption) upgrade(settings []byte) error {
	var first struct {
		Schema   schema.Schema       `json:"schema"`
		Revision int64               `json:"revision"`
		Uneven   bool                `json:"uneven"`
		Runs     map[string]struct{} `json:"runs"`
	}
	if err := json.Unmarshal(settings, &first); err != nil {
		return err
	}
	a.inferred, a.revision, a.runs = first.Schema, first.Revision, slices.Collect(maps.Keys(first.Runs))
	a.Columns, a.Uneven = fieldsOf(first.Schema), first.Uneven
	a.Exists, a.Written = len(a.Columns) > 0, len(a.Columns) > 0
	for rest := (ledger.Query{}); ; {
		page, err := a.tx.Page(rest, outputsAtOnce)
		if err != nil || len(page) == 0 {
			return err
		}
		rest.After = page[len(page)-1].ID
		for i, e := range page {
			switch {
			case e.Copy == "":
			case e.Copy == outputName(e.ID, e.Archivals, 0):
				page[i].LoadedAt = e.At.UnixMicro()
			case e.Held == "": // the output is an archived file's, whatever has come since
				page[i].LoadedAt, page[i].Moved, page[i].Held = e.At.UnixMicro(), true, "archived"
			default:
				page[i].Copy, page[i].CopySize, page[i].Hash, page[i].Rows = "", 0, "", 0
			}
		}
		if err := a.tx.Put(page); err != nil {
			return err
		}
	}
}

// unknown leaves out the outputs that an entry or a pending change names.
func (a *adoption) unknown(outputs []store.Object) ([]store.Object, error) {
	a.some = outputs[0]
	slots := make([]string, len(outputs))
	for i, o := range outputs {
		slots[i] = ledger.Slot(o.Key[len(a.folder.Prefix):])
	}
	entries, err := a.tx.Occupants(slots)
	known := map[string]bool{}
	for _, e := range entries {
		known[e.Copy] = true
	}
	for _, p := range a.Pending {
		known[p.Put] = true
	}
	return slices.DeleteFunc(outputs, func(o store.Object) bool { return known[o.Key[len(a.folder.Prefix):]] }), err
}

func (a *adoption) add(outputs []description) error {
	var ids []string
	for _, o := range outputs {
		a.addColumns(o)
		ids = append(ids, o.ID)
	}
	entries, err := a.tx.Get(ids)
	if err != nil {
		return err
	}
	for _, o := range outputs {
		if o.ID == "" {
			continue
		}
		e, known := entries[o.ID]
		archivals, named := archivalsIn(o, a.Relocations)
		if !named { // its source has been relocated, so new outputs need other names
			archivals = e.Archivals
		}
		if known && (named && archivals < e.Archivals || !named && (!isAdopted(e) || o.LoadedAt < e.LoadedAt)) {
			continue // it is of an earlier file of that name
		}
		a.adopted++
		at := time.UnixMicro(o.LoadedAt)
		entries[o.ID] = ledger.Entry{
			ID: o.ID, Path: path.Base(o.ID), Status: ledger.Status{State: ledger.Delivered}, ModTime: at, At: at,
			Rows: o.Rows, LoadedAt: o.LoadedAt, Copy: o.path, CopySize: o.size, Archivals: archivals,
		}
	}
	return a.tx.Put(slices.Collect(maps.Values(entries)))
}

// archivalsIn finds how many files of its source's name came before an output's.
func archivalsIn(o description, relocations int) (archivals int64, ok bool) {
	for name := baseName(o.path); archivals < maxArchivals; archivals++ {
		for moves := range relocations + 1 {
			if outputName(o.ID, archivals, moves) == name {
				return archivals, true
			}
		}
	}
	return 0, false
}

// addColumns widens the table to hold an output.
func (a *adoption) addColumns(o description) {
	own := slices.Clone(o.fields[:len(o.fields)-len(originFields())])
	partitions, _ := partitionsIn(o.path)
	for _, name := range partitions {
		name, _ = url.PathUnescape(name)
		if key := column.Key(name); !slices.Contains(a.PartitionBy, key) && !a.Exists {
			a.PartitionBy, own = append(a.PartitionBy, key), append(own, field{name, column.Type{Kind: column.Text}})
		}
	}
	before := a.outputFields()
	for i, f := range own {
		if at := findField(a.Columns, f.Name, i); at < 0 {
			a.Columns = append(a.Columns, f)
		} else {
			a.Columns[at].Type = commonType(a.Columns[at].Type, f.Type)
		}
	}
	a.Uneven = a.Uneven || a.Exists && !slices.Equal(before, o.fields)
	a.Exists, a.Written = true, true
}

// commonType returns one that holds every value of both.
func commonType(a, b column.Type) column.Type {
	decimal := column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: max(a.Scale, b.Scale)}
	for _, t := range []column.Type{a, b, {Kind: column.Integer}, decimal} {
		if (t == a || schema.Widens(a, t)) && (t == b || schema.Widens(b, t)) {
			return t
		}
	}
	return column.Type{Kind: column.Text}
}

// schema returns the columns as final ones.
func (a *adoption) schema() (s schema.Schema) {
	for i, f := range a.Columns {
		c := schema.Column{Name: f.Name, Key: column.Key(f.Name), Target: column.Target{Origin: column.Final}}
		if i < len(a.inferred.Columns) {
			c = a.inferred.Columns[i]
		}
		c.Type = f.Type
		s.Columns = append(s.Columns, c)
	}
	return s
}

// A digest sums up the first rows of a file, to compare them with an adopted output's.
type digest struct {
	fields []field
	// sums has one for each field but _file and _loaded_at.
	sums        []hash.Hash
	rows, limit int64
}

func newDigest(fields []field, limit int64) *digest {
	d := &digest{fields: fields, limit: limit}
	for range len(fields) - len(originFields()) {
		d.sums = append(d.sums, store.NewHash())
	}
	return d
}

func (d *digest) add(rows parquetfile.Rows) {
	var value []byte
	for i, sum := range d.sums {
		v := rows.Vectors[i]
		for row := 0; v != nil && row < rows.Len && d.rows+int64(row) < d.limit; row++ {
			if at := min(row, v.Len()-1); !v.Nulls[at] {
				value = v.AppendText(binary.AppendVarint(value[:0], d.rows+int64(row)), at)
				sum.Write(binary.AppendVarint(value, int64(len(value))))
			}
		}
	}
	d.rows += int64(rows.Len)
}

// matches reports whether the file begins with the rows of the output at path.
func (d *digest) matches(ctx context.Context, folder *files.Folder, path string) (bool, error) {
	other := newDigest(d.fields, d.limit)
	there, err := folder.Store.Stat(ctx, folder.Prefix+path)
	if err == nil {
		err = readOutput(ctx, folder.Store, there, func(batch *column.Batch) error {
			rows, err := cast(batch, d.fields)
			if err == nil {
				other.add(rows)
			}
			return err
		})
	}
	same := slices.EqualFunc(d.sums, other.sums, func(a, b hash.Hash) bool { return store.HashString(a) == store.HashString(b) })
	return same && err == nil && d.rows >= other.rows, unlessTaken(err)
}
