package engine

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
)

// StateFolder returns the folder for ledgers and other state: the one that is
// named, or $SLUICE_STATE, or the usual one. A mistake is an [*invalid.Field].
func StateFolder(named string) (string, error) {
	named = cmp.Or(named, os.Getenv("SLUICE_STATE"))
	if named == "" {
		return filepath.Join(xdg.StateHome, "sluice"), nil
	}
	address, err := connect.ParseFolder(named)
	if err != nil || address.Scheme != "" {
		return "", invalid.Fieldf("state", "%s is not a folder on this machine, which state must be; keep it on a disk or volume that lasts", connect.Redact(named))
	}
	return filepath.Clean(address.Path), invalid.Under("state", checkLiteral(address.Path, true))
}
