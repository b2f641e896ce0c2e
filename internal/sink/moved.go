package sink

import (
	"errors"

	"example.com/sluice/store"
)

// MovedOn reports whether err says that a source file has changed or gone since
// it was listed, which is no fault of the file's.
func MovedOn(err error) bool {
	return errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound)
}
