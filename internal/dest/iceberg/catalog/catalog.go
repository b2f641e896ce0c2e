// Package catalog finds Iceberg tables, commits changes to them, and reaches
// their files through sluice's own stores.
//
// It speaks the SQL and REST protocols itself. iceberg-go has both, but they
// import its table package, which takes 50 ms to initialise in every command.
package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
)

var (
	// ErrNoTable means that the catalog has no table of that name.
	ErrNoTable = errors.New("no such table")
	// ErrConflict means that a commit was turned down, because the table has changed.
	ErrConflict = errors.New("the table was changed by another writer")
	// ErrUnknownOutcome means that a commit may have taken effect, or may yet.
	ErrUnknownOutcome = errors.New("the catalog did not say whether the commit took effect")
)

// A Name is a table's namespace and its own name.
type Name struct {
	Namespace []string
	Table     string
}

// ParseName reads NAMESPACE.TABLE. A name with no dot is in the namespace "default".
func ParseName(text string) (Name, error) {
	parts := strings.Split(text, ".")
	if slices.Contains(parts, "") || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '/' || r == '\\' }) {
		return Name{}, fmt.Errorf("%q is not a name for an Iceberg table; write it as NAMESPACE.TABLE, with no slashes", text)
	}
	if len(parts) == 1 {
		parts = []string{"default", text}
	}
	return Name{parts[:len(parts)-1], parts[len(parts)-1]}, nil
}

func (n Name) String() string { return strings.Join(n.Namespace, ".") + "." + n.Table }

// Beside names another table of the same namespace.
func (n Name) Beside(table string) Name { return Name{n.Namespace, table} }

// A Catalog is safe for concurrent use.
type Catalog interface {
	// Load returns a table's current metadata, or [ErrNoTable].
	Load(ctx context.Context, name Name) (*Metadata, error)

	// Create makes an empty table, and its namespace if need be. If another
	// writer got there first, it returns that one's table.
	Create(ctx context.Context, name Name, schema *iceberg.Schema, properties map[string]string) (*Metadata, error)

	// Commit makes a change if the table's snapshot, schema and partitioning are
	// still those of its base. Sending a change again cannot apply it twice.
	Commit(ctx context.Context, name Name, change Change) (*Metadata, error)

	// TryWriting finds out whether a table could be made and filled, and leaves nothing behind.
	TryWriting(ctx context.Context) error

	// Tables lists at least the tables of the URL's namespace, or else of every top-level one.
	Tables(ctx context.Context) ([]Name, error)

	// Storage reaches the files of a table.
	Storage(name Name) *Storage

	Close() error
}

// trialName is for something that is made only to be removed.
func trialName() string { return "sluice_check_" + strings.ToLower(rand.Text()[:8]) }

// Open connects to a catalog. One that is only to be read is never created.
func Open(ctx context.Context, a Address, readOnly bool) (Catalog, error) {
	if a.Server != "" {
		return openREST(ctx, a)
	}
	return openSQLite(ctx, a, readOnly)
}
