// Package dialect says what the table loader needs from a database. Each of its
// sibling packages supplies that for one kind.
package dialect

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/load"

	"example.com/sluice/internal/column"
	"example.com/sluice/store"
)

// A Name is the name of a table, unquoted. A temporary table has no Schema.
type Name struct{ Schema, Table string }

// A Table describes a table that exists.
type Table struct {
	// Columns leaves out the generated ones.
	Columns []Column
	// Identity changes when the table is dropped and made anew. It is empty
	// until [Database.Mark] has been called, and where nothing can tell.
	Identity string
	// Mark is the revision that [Database.Mark] last left, or [load.NoMark].
	Mark int64
	// RowNumber, if set, names a hidden column that grows with each row that is added, and by which rows are stored.
	RowNumber string
}

// markComment begins the comment of a table that is marked by one.
const markComment = "Loaded by sluice"

// Comment returns the comment that marks a table with a revision.
func Comment(revision int64) string { return fmt.Sprintf("%s (revision %d)", markComment, revision) }

// ReadComment sets the Identity and Mark of a table that is marked by its comment.
// A comment of the user's own serves as an identity, and is left alone.
func (t *Table) ReadComment(comment string) {
	if comment == "" {
		return
	}
	t.Identity = "has a comment"
	if _, err := fmt.Sscanf(comment, markComment+" (revision %d)", &t.Mark); comment != markComment && (err != nil || comment != Comment(t.Mark)) {
		t.Mark = load.NoMark
	}
}

// Find returns the column of exactly this name.
func (t *Table) Find(name string) (Column, bool) {
	for _, c := range t.Columns {
		if c.Name == name {
			return c, true
		}
	}
	return Column{}, false
}

// A Column describes a column of a table.
type Column = load.Column

// Traits are the small ways in which databases differ.
type Traits struct {
	// Quote is the character around an identifier.
	Quote string
	// Catalog, if set, goes before the name of a schema.
	Catalog string
	// MaxName is the most bytes in an identifier, or zero.
	MaxName int
	// Reserved lists the names that no column may have.
	Reserved []string
	// MaxList is the most values for one call of [Database.In].
	MaxList int
	// RowGroup is how many rows the database compresses together, or zero.
	RowGroup int
	// IndexesAhead says that a [FileIndexer]'s index costs so little that a large table
	// need not wait for its files to change.
	IndexesAhead bool
	// RowNumber, if set, is what CREATE TABLE needs after the columns for a [Table.RowNumber].
	RowNumber string
	// NeedsKey says that the server refuses any table without a primary key, which RowNumber then is.
	NeedsKey bool
	// KeyType formats, given a most length, a text type that sorts by bytes.
	KeyType func(length int) string
	// Exact formats a text expression so that it compares by bytes.
	Exact string
	// Concat formats two text expressions as one.
	Concat string
	// TableOptions follows the columns in CREATE TABLE.
	TableOptions string
	// VariedText follows the type of a text column whose values seldom repeat.
	VariedText string
	// Uncompressed follows the type of a column of random bytes.
	Uncompressed string
	// DropTemporary begins the statement that drops a temporary table.
	DropTemporary string
	// LockRows ends a query that locks the rows of the table t, where others can write meanwhile.
	LockRows string
	// Ledgers is the query for the schemas that have a table of a given name.
	Ledgers string
	// Version is the query for the database's name and version.
	Version string
	// ExactColumns says that column names which differ in case are distinct.
	ExactColumns bool
	// FoldsCase says that table names ignore the case of ASCII letters.
	FoldsCase bool
	// NoSchemas says that a dot in a table's name is only a character.
	NoSchemas bool
	// NoIndexes says that scans serve better than indexes.
	NoIndexes bool
	// PartialIndexes says that CREATE INDEX takes a WHERE.
	PartialIndexes bool
	// Columnar says that an UPDATE rewrites the columns of every row group that it touches.
	Columnar bool
	// NoNUL says that text cannot hold a zero byte.
	NoNUL bool
	// DDLCommits says that changing a table commits the transaction so far. What
	// follows is a new transaction, under the same lock.
	DDLCommits bool
	// JoinsToUpdate says that UPDATE and DELETE take a JOIN.
	JoinsToUpdate bool
}

// Name returns a quoted identifier.
func (t Traits) Name(name string) string {
	return t.Quote + strings.ReplaceAll(name, t.Quote, t.Quote+t.Quote) + t.Quote
}

// Names returns the quoted names of columns, each after prefix, with commas between.
func (t Traits) Names(prefix string, columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = prefix + t.Name(c.Name)
	}
	return strings.Join(names, ", ")
}

// Table returns the quoted name of a table.
func (t Traits) Table(name Name) string {
	if name.Schema == "" {
		return t.Name(name.Table)
	}
	return t.Catalog + t.Name(name.Schema) + "." + t.Name(name.Table)
}

// A Database is one open database. It is safe for concurrent use.
type Database interface {
	Pool() *sql.DB
	Close() error
	Traits() Traits

	// Schema returns the schema in which a table's bare name is found, or would be made.
	Schema(ctx context.Context, conn *sql.Conn, table string) (string, error)
	// Describe returns nil if there is no such table.
	Describe(ctx context.Context, conn *sql.Conn, table Name) (*Table, error)
	// Mark gives a table an Identity and a Mark, if the database allows.
	Mark(ctx context.Context, conn *sql.Conn, table Name, revision int64) error

	// Begin starts a transaction once no other holds the lock of this name. The
	// caller runs COMMIT or ROLLBACK and then calls unlock, if that is not nil,
	// even after an error. A lock dies with its process.
	Begin(ctx context.Context, conn *sql.Conn, lock Name) (unlock func() error, err error)
	// Copy adds rows in bulk.
	Copy(ctx context.Context, conn *sql.Conn, table Name, columns []Column, rows Source) error
	// Retype changes the type of a column, and casts or clears its values.
	Retype(ctx context.Context, conn *sql.Conn, table Name, from Column, to column.Type, clearValues bool) error
	// Index makes sure of an index, unless the table has one by this name.
	Index(ctx context.Context, conn *sql.Conn, table Name, name string, columns []Column) error

	// TypeName spells a type for CREATE TABLE.
	TypeName(column.Type) string
	// Bind turns the question marks of a statement into the database's placeholders.
	Bind(statement string) string
	// In returns the right side of a test for one of these texts or integers.
	In(values []string, kind column.Kind) (test string, args []any)

	// Classify says whose fault an error is.
	Classify(error) Fault
}

// A Committer is a [Database] that has more to do than run COMMIT.
type Committer interface {
	Commit(ctx context.Context, conn *sql.Conn) error
}

// A FileIndexer is a [Database] that needs an index to find the rows of a file.
type FileIndexer interface {
	// IndexFiles makes sure of one that has all the rows, unless the user may not or the table is busy.
	// The hint is for its searches.
	IndexFiles(ctx context.Context, conn *sql.Conn, table Name, name string, file Column) (Hint, error)
}

// A Hint steers the planner by statements, if any, that run before and after some others.
type Hint struct{ Before, After string }

// A JoinPlanner is a [Database] that must be told how to join a temporary table to another.
type JoinPlanner interface {
	PlanJoins(ctx context.Context, conn *sql.Conn, join Join) (JoinPlan, error)
}

// A Join is of a table, as t, and a temporary one that is yet to be made, as w.
type Join struct {
	Table, Temporary Name
	// Key has the columns that must be equal, and Aliases their names in the temporary table.
	Key     []Column
	Aliases []string
	// Indexed says that the table surely has an index on them.
	Indexed bool
}

// A JoinPlan says how to make a Join. Any field may be empty.
type JoinPlan struct {
	Hint
	// Indexes defines those of the temporary table, in CREATE TABLE.
	Indexes []string
	// From goes before ON.
	From string
}

// A Fault says what to do about an error.
type Fault int

// The kinds of fault.
const (
	Broken    Fault = iota // the database cannot be used
	Refused                // it will not take these rows or columns
	Denied                 // it refuses the login
	Missing                // the server has no database of this name
	Transient              // the same transaction may well succeed next time
)

// Explain adds the kind of a failure to connect, for [errors.Is].
func Explain(db Database, err error) error {
	answer := err
	if own, ok := errors.AsType[serverError](err); ok {
		answer = own // without the driver's other attempts, such as one at TLS
	}
	switch db.Classify(err) {
	case Denied:
		return fmt.Errorf("%w: %w", store.ErrDenied, answer)
	case Missing:
		return fmt.Errorf("%w: %w", store.ErrNotFound, answer)
	}
	return err
}

// A serverError is one that a PostgreSQL server has sent.
type serverError interface {
	error
	SQLState() string
}

// JSONList returns values as a JSON array, to pass many as one argument.
func JSONList(values []string) []any {
	list, _ := json.Marshal(values) // strings always encode
	return []any{string(list)}
}

// Each runs a query and calls row after scanning each result into fields.
func Each(ctx context.Context, conn *sql.Conn, query string, args, fields []any, row func()) error {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		row()
	}
	return rows.Err()
}

// Parse fills in the type of c from one of the names that [column.ParseType]
// reads. Any other is foreign, and the database parses its values from text.
func Parse(c *Column, name string) {
	var err error
	if c.Type, err = column.ParseType(name); err != nil {
		c.Type, c.Foreign = column.Type{Kind: column.Text}, true
	}
}

// AnyDecimal stands in for a decimal type with no stated size, or too large a one.
var AnyDecimal = column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: 18}
