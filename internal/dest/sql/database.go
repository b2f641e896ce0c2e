package sql

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/sql/dialect"
)

// patience is how long to keep trying while another program holds a lock.
const patience = 2 * time.Minute

// A database is an open one of any kind.
type database struct {
	dialect.Database
	traits dialect.Traits
	// label names it in errors, and holds no secret.
	label string

	// ledgers describes _sluice_files in each schema where it is known to be up to date.
	ledgers   map[string]*dialect.Table
	ledgersMu sync.Mutex

	// These are guarded by shared.
	sharing sharing
	users   int
}

// shorten returns a name within the database's limit. Long names stay distinct.
func (db *database) shorten(name string) string {
	if db.traits.MaxName == 0 || len(name) <= db.traits.MaxName {
		return name
	}
	suffix := fmt.Sprintf("_%08x", uint32(xxh3.HashString(name)))
	return strings.ToValidUTF8(name[:db.traits.MaxName-len(suffix)], "") + suffix
}

// columnName returns the name for a file's column in a table. It leaves out what
// some database refuses even between quotes, so that all of them agree.
func (db *database) columnName(name string) string {
	if slices.Contains(db.traits.Reserved, name) {
		return name + "_"
	}
	return db.shorten(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case r == utf8.RuneError || r > 0xffff && db.traits.Quote == "`":
			return '_'
		}
		return r
	}, strings.TrimSpace(name)))
}

// define returns a column of a type that sluice chooses.
func (db *database) define(name string, t column.Type) dialect.Column {
	return dialect.Column{Name: name, Type: t, Declared: db.TypeName(t)}
}

// holdsAs reports whether a column is what sluice would make for a type.
func (db *database) holdsAs(actual dialect.Column, t column.Type) bool {
	narrowed := actual.Type.Bits != 0 || actual.Type.Length != 0 || actual.Type.Unsigned
	return !actual.Foreign && db.TypeName(actual.Type) == db.TypeName(t) && (!narrowed || actual.Type == t)
}

func (db *database) keyColumn(name string, length int) dialect.Column {
	return dialect.Column{Name: name, Type: textType, Declared: db.traits.KeyType(length)}
}

// keyOf gives all the spellings of one table one ledger.
func (db *database) keyOf(name dialect.Name) string {
	if !db.traits.FoldsCase {
		return name.Table
	}
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name.Table)
}

// inChunks calls use with tests that together cover the values.
func (db *database) inChunks(values []string, kind column.Kind, use func(test string, args []any) error) error {
	for some := range slices.Chunk(values, db.traits.MaxList) {
		if err := use(db.In(some, kind)); err != nil {
			return err
		}
	}
	return nil
}

// exact returns an expression for a text column that compares by bytes.
func (db *database) exact(expression string) string { return fmt.Sprintf(db.traits.Exact, expression) }
