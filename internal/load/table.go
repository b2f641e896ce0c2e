package load

import (
	"context"
	"errors"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load/schema"
)

// A Table is a destination of rows. It stores rows, ledger entries and the
// loader's state, and holds no rule about modes, types or changed files.
type Table interface {
	Traits() Traits
	// Lookup is as in [ledger.Ledger]. It may be called at any time.
	Lookup(ctx context.Context, ids []string) ([]ledger.Status, error)
	// Read calls work, perhaps more than once, at any time. It creates nothing: a
	// table or ledger that is not there is empty.
	Read(ctx context.Context, work func(Reader) error) error
	// Update calls work with the latest snapshot, and commits all that it staged or
	// nothing. It keeps other writers out meanwhile, or calls work again if one got
	// in first. A [Loader] makes one call at a time. An error of work's is returned
	// for [errors.Is], and rows or columns that the table will not take are a [*Refusal].
	Update(ctx context.Context, work func(Tx) error) error
	Close() error
}

// A Buffered table gathers many Updates into one commit. Until then only its own
// reads see them, and Close drops them.
type Buffered interface {
	// Full reports whether enough has been gathered, or for long enough.
	Full() bool
	// Commit makes them durable. After any error they are gone, and after
	// [ErrConflict] the loader makes them again.
	Commit(ctx context.Context) error
}

// ErrConflict says that another writer committed first.
var ErrConflict = errors.New("another writer changed the table first")

// A Refusal is a table's objection to some rows or columns. It fails the file that brought them.
type Refusal struct{ Err error }

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Traits are the ways in which tables differ.
type Traits struct {
	// Name is the table's, for notes.
	Name string
	// ColumnName, if set, turns a file's column name into one that the table takes.
	ColumnName func(string) string
	// Holds, if set, reports whether a column is what the table would make for a
	// type. Otherwise their types must be equal.
	Holds func(Column, column.Type) bool
	// MaxID is the most bytes in an escaped ID, or zero.
	MaxID int
	// RowGroup is how many rows the table compresses together, or zero.
	RowGroup int
	// NoNUL says that text cannot hold a zero byte.
	NoNUL bool
	// NoHashes says that [Reader.WithHash] finds nothing.
	NoHashes bool
	// AlterCommits says that [Tx.Alter] and [Tx.Mark] commit all that was staged
	// before them, and that a kill can leave Alter half done. It is then called again.
	AlterCommits bool
	// FinalTypesOnly says that rows can be written only under their final types. A
	// run then surveys the files that do not fit, alters the table once, and reads
	// them again.
	FinalTypesOnly bool
}

// A Reader reads a table. Within a [Tx] it sees what has been staged.
type Reader interface {
	Snapshot() (Snapshot, error)
	// Get returns the entries that exist among these IDs.
	Get(ids []string) (map[string]ledger.Entry, error)
	// Page returns, in the order of their IDs, the next entries that q picks. It
	// may add others, and returns fewer than size only at the end.
	Page(q ledger.Query, size int) ([]ledger.Entry, error)
	// WithHash returns the entries that have one of these hashes, and whose Original is as given.
	WithHash(hashes []string, original bool) ([]ledger.Entry, error)
	// Census counts the table's rows: those of these files or, with nil, all.
	Census(ids []string) ([]Count, error)
}

// A Snapshot describes a table as it is now.
type Snapshot struct {
	// State is what [Tx.Save] last stored, which is JSON.
	State  []byte
	Exists bool
	// Columns includes _file and _loaded_at, which a user's own table may lack.
	Columns []Column

	// The rest is for a table that can be dropped or restored without its ledger.

	// Identity changes when the table is made anew, and Home when its ledger is.
	Identity, Home string
	// Mark is what [Tx.Mark] left on the table itself, or [NoMark].
	Mark int64
}

// NoMark is the mark of a table that cannot take one.
const NoMark = -1

// A Column describes a column of a table.
type Column struct {
	Name string
	// Declared is the column's type in the destination's own words.
	Declared string
	// Type is what values are converted to before the destination sees them.
	Type column.Type
	// Foreign says that Type is only the nearest thing, such as text for a UUID.
	Foreign    bool
	NotNull    bool
	HasDefault bool
	// Bytewise says that its text is known to compare by its bytes.
	Bytewise bool
}

// A Count is the number of rows with one _file, unescaped, and one _loaded_at.
// Either is zero where the table lacks it.
type Count struct {
	ID             string
	LoadedAt, Rows int64
}

// A Tx stages changes to a table. Alter and Mark come before any Write.
type Tx interface {
	Reader
	// Save replaces the loader's state.
	Save(state []byte) error
	// Put stores entries, whose IDs differ, as they are.
	Put(entries []ledger.Entry) error
	Delete(ids []string) error
	// Clear deletes every entry.
	Clear() error
	// Alter creates the table or changes its columns.
	Alter(Alteration) error
	// Mark leaves a number on the table itself, where a dump of it would carry
	// it, and gives it an Identity. A table with no use for either does nothing.
	Mark(revision int64) error
	Write(Write) error
	// Relocate rewrites _file wherever the table keeps it, outside the ledger.
	Relocate(Move) error
}

// An Alteration gives a table other columns. [schema.Changes] has the steps. A
// table that does not exist gets the columns of To, and then _file and _loaded_at.
// The zero Alteration changes nothing, but commits if any does.
type Alteration struct {
	From, To schema.Schema
	// Varied, if set, names the text columns whose values seldom repeat.
	Varied func() map[string]bool
}

// A Move gives the IDs that begin with From another beginning. Where To begins
// with From, those that begin with To stay as they are.
type Move struct{ From, To string }

// A Write removes rows, and then adds others.
type Write struct {
	Remove []*Removal
	Insert []Insert
	// Merge is set in mode upsert, where the Tx is a [Merger].
	Merge *Merge
	// Vacate takes their keys from the rows, deleted ones too, that a Removal of
	// these entries would pick, so that any row beats them. It comes before Insert.
	Vacate []ledger.Entry
	// MayReject says that some batch may have bad rows, for TABLE_rejects.
	MayReject bool
	// Finder is set in a table that sluice made. Write may change it.
	Finder *Finder
	// Searches says that the rows of earlier loads may have to be found by _file.
	Searches bool
	// Ends says that a run is over. It comes alone, and only if [Finder.Unindexed] is a [LargeTable].
	Ends bool
}

// LargeTable is the number of rows from which a scan costs more than the rest of a small load.
const LargeTable = 50_000

// A Finder is what a table remembers in order to find a file's rows without a scan.
type Finder struct {
	// LastRow is the number of its last row, as the latest Write left it, and LastStamps
	// a hash of that row's _file and _loaded_at.
	LastRow    int64  `json:"lastRow,omitempty"`
	LastStamps uint32 `json:"lastStamps,omitempty"`
	// Scans counts the searches that could not go by [ledger.Entry.Span].
	Scans int64 `json:"searches,omitempty"`
	// Unindexed counts the rows that are to be indexed when a run ends.
	Unindexed int64 `json:"unindexed,omitempty"`
}

// A Removal picks the rows with a file's _file and, if the entry has a Since, a
// _loaded_at from then on.
type Removal struct {
	Entry ledger.Entry
	// Rows takes them out of the table, Aside also puts them in TABLE_superseded
	// with a _superseded_at, and Rejects deletes their like from TABLE_rejects.
	Rows, Aside, Rejects bool
	// Count is how many rows the entry says that there are. Write may correct it.
	Count int64
}

// An Insert adds the rows of files that give values to the same columns. In a
// [Merge] they are in order, from the oldest to the newest.
type Insert struct {
	// Columns includes _file and _loaded_at, and has the types of the vectors. Any
	// other column of the table takes its default. There are none for empty files.
	Columns []Column
	Files   []*FileRows
}

// A Batch holds at most [column.MaxRows] rows, perhaps none.
type Batch struct {
	Len int
	// Vectors has one for each column. Nil is null in every row, and a vector of
	// one value has it in every row.
	Vectors []*column.Vector
	// Bad has the rows that were left out.
	Bad []*column.BadRow
	// In a Merge, Keys has a hash of each row's key.
	Keys []xxh3.Uint128
	// Sequences has text that sorts by bytes, and is nil if all are empty. Deleted
	// has booleans, and is nil if all are false.
	Sequences, Deleted *column.Vector
}

// At returns the vector and index of a value, or nil for null.
func (b Batch) At(col, row int) (*column.Vector, int) {
	v := b.Vectors[col]
	if v == nil {
		return nil, 0
	}
	if row = min(row, len(v.Nulls)-1); v.Nulls[row] {
		return nil, 0
	}
	return v, row
}

// A Merge keeps one row for each key. The table remembers which row won each key,
// even if that was a Deleted one, which takes the key's row out of the table.
//
// Rows rank by their sequence, then by their entry's Rank unless ByName is set,
// then by escaped ID, then by their order in the file. Where sequences are equal, a
// file always beats what it has brought since its entry's Since. Rows that no merge
// wrote lose to all.
type Merge struct {
	// Key names the key's columns, and NotUnique says that the table may have
	// rows that no merge wrote, even several with one key. The winner then takes the
	// place of them all, and its key counts as one that another file has had.
	Key       []string
	NotUnique bool
	ByName    bool
	// UsersOwn says that the user made the table, so it is not to be given an index.
	UsersOwn bool
	// Restoring says that the files were merged before, and may take only the shared
	// keys that this Tx has vacated, where they outrank the winner so far.
	Restoring bool
}

// A Merger is the [Tx] of a table that can upsert.
type Merger interface {
	// Vacancies counts the keys that this Tx has vacated.
	Vacancies() (Vacancies, error)
	// ForgetKeys forgets the winners of all keys.
	ForgetKeys() error
}

// Vacancies counts vacated keys that another file may have had too: Shared all of
// them, and Open those that are yet to be won again. Only zero must be exact.
type Vacancies struct{ Shared, Open int64 }

// A Placed is the [Tx] of a table whose files lie where a catalog has put them.
type Placed interface {
	// Folders returns those IDs of the table's folders that begin with within.
	Folders(within string) ([]string, error)
}

// A Stager is the [Tx] of a table that can be replaced. A stage is a table beside
// it that nobody reads, with a ledger and a state of its own. Its rejects are the table's.
type Stager interface {
	// StageName returns the name of a run's stage.
	StageName(runID string) string
	// Stage returns that stage's part of this Tx. It need not exist.
	Stage(name string) Tx
	// Swap deletes the table's rows but for the carried ones, adds the stage's,
	// and makes the stage's ledger the table's. It counts the rows deleted.
	Swap(Swap) (deleted int64, err error)
	// DropStage drops a stage with its ledger and state. It commits if Alter does.
	DropStage(name string) error
}

// A Swap puts a stage in a table's place.
type Swap struct {
	Stage string
	// Carries says that some rows stay: those of each file whose entry in the
	// stage has a Revision of at most Base.
	Carries bool
	Base    int64
	// Columns names the stage's columns that were given values. The table has them all.
	Columns []string
	// Finder is as in a [Write].
	Finder *Finder
}
