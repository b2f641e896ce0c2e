package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
)

// FindState returns the folder or PostgreSQL URL for ledgers and other state: the one
// that is named, or $SLUICE_STATE, or the usual folder. A mistake is an [*invalid.Field].
func FindState(named string) (string, error) {
	named = cmp.Or(named, os.Getenv("SLUICE_STATE"))
	if named == "" {
		return usualState(), nil
	}
	if InDatabase(named) {
		return named, nil
	}
	address, err := connect.ParseFolder(named)
	if err != nil || address.Scheme != "" {
		return "", invalid.Fieldf("state", "%s is not a folder on this machine; keep state on a disk or volume that lasts, or at a postgres:// URL", connect.Redact(named))
	}
	return filepath.Clean(address.Path), invalid.Under("state", checkLiteral(address.Path, true))
}

func usualState() string { return filepath.Join(xdg.StateHome, "sluice") }

// InDatabase reports whether a state is a PostgreSQL URL, and not a folder.
func InDatabase(state string) bool {
	return strings.HasPrefix(state, "postgres://") || strings.HasPrefix(state, "postgresql://")
}

// ledgers returns the folder, or the database, for the ledgers of file destinations.
func (o Options) ledgers() (folder, database string) {
	if InDatabase(o.State) {
		return "", o.State
	}
	return o.State, o.LedgerDB
}
