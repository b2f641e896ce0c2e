package engine

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
)

// DefaultState returns the state folder of a user who has named none.
func DefaultState() string {
	return cmp.Or(os.Getenv("SLUICE_STATE"), filepath.Join(xdg.StateHome, "sluice"))
}
