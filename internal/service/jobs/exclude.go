package jobs

import (
	"errors"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Exclude fails if a process is working on an SQLite catalog, and otherwise keeps any
// from starting until release. Those that share a PostgreSQL one cannot be seen.
func (r *Runner) Exclude() (release func(), err error) {
	if r.Catalog.Shared() {
		return func() {}, nil
	}
	lock := flock.New(filepath.Join(r.Folder, "service.lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		err = errors.New("the service is running; stop it first")
	}
	return func() { _ = lock.Close() }, err
}
