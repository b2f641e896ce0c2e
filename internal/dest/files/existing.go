package files

import (
	"context"
	"strings"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// maxExisting bounds the memory for a destination's listing, at about 20 MB.
// Files that sort after it are looked up one by one.
const maxExisting = 100_000

// takingOver is the ledger's settings from when it began in a folder that had
// files, until a run has been through its whole selection.
const takingOver = `{"takingOver":true}`

// existing is what a folder held that its ledger may not know of.
type existing struct {
	files map[string]store.Object // by path
	// last is the last path listed, if there are more.
	last string
}

// findExisting lists the folder, if its ledger is empty or is taking over. It
// returns nil if there is nothing there, or if that cannot be known.
func (s *Sink) findExisting(ctx context.Context, held *session) (*existing, error) {
	if _, isBucket := s.Store.(store.Bucket); !isBucket && s.Disk == nil {
		return nil, nil // a server's folder has no checksums
	}
	settings, err := s.Ledger.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if string(settings) != takingOver {
		if some, err := s.Ledger.Page(ctx, ledger.Query{}, 1); err != nil || len(some) > 0 {
			return nil, err
		}
	}
	found := &existing{files: map[string]store.Object{}}
	for o, err := range s.Files(ctx) {
		if err != nil {
			continue // putting is the only permission needed
		}
		o.Key, o.ETag = strings.Clone(o.Key), strings.Clone(o.ETag)
		path := o.Key[len(s.Prefix):]
		if found.files[path] = o; len(found.files) == maxExisting {
			found.last = path
			break
		}
	}
	if len(found.files) == 0 {
		return nil, context.Cause(ctx)
	}
	return found, held.Update(ctx, func(tx *ledger.Tx) error { return tx.SetSettings([]byte(takingOver)) })
}

// endTakeover stops later runs from listing the folder.
func (s *Sink) endTakeover(ctx context.Context) error {
	if settings, err := s.Ledger.Settings(ctx); err != nil || string(settings) != takingOver {
		return err
	}
	return s.update(ctx, func(tx *ledger.Tx) error { return tx.SetSettings(nil) })
}

// alreadyThere reports whether the destination has a new file, with the same
// checksum. Any failure to tell has the file sent.
func (d *delivery) alreadyThere(ctx context.Context, j *job) bool {
	if d.existing == nil || j.earlier.State != "" || j.maybeSent {
		return false
	}
	there, ok := d.existing.files[j.path]
	if last := d.existing.last; !ok && last != "" && j.path > last {
		var err error
		there, err = d.Store.Stat(ctx, d.Prefix+j.path)
		ok = err == nil
	}
	if !ok {
		return false
	}
	likeness, err := Compare(ctx, Side{j.file.Source, j.file.Object, true}, Side{d.Store, there, false})
	if err == nil && likeness == Same && d.Disk != nil { // a mirror knows its copies on disk by their hashes
		j.hash, err = store.HashOf(ctx, d.Store, there)
	}
	return err == nil && likeness == Same
}
