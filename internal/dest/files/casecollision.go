package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/store"
)

// checkCaseCollision fails if writing the job's path would overwrite another file's copy:
// that is, if the path leads to a file, but not one that is spelled that way.
func (d *delivery) checkCaseCollision(ctx context.Context, j *job) error {
	tree, ok := d.Store.(store.Tree)
	if j.caseCollision == nil || !ok {
		return nil
	}
	_, err := tree.Stat(ctx, d.Prefix+j.path)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	folder, spelled := d.Prefix, true
	names, otherNames := strings.Split(j.path, "/"), strings.Split(j.caseCollision.Occupies(), "/")
	for i := 0; i < len(names) && spelled && err == nil; i++ {
		if names[i] != otherNames[i] {
			spelled, err = holdsName(ctx, tree, folder, names[i])
		}
		folder += names[i] + "/"
	}
	if err != nil {
		return fmt.Errorf("cannot tell whether the destination takes %+q and %+q for one name: %w", j.path, j.caseCollision.Occupies(), err)
	}
	if !spelled {
		return fmt.Errorf("%s: %w: it takes %+q and %+q for one name, and that belongs to %s; rename one of the files, or leave one out",
			d.URL(j.path), store.ErrBadKey, j.path, j.caseCollision.Occupies(), j.caseCollision.ID)
	}
	return nil
}

func holdsName(ctx context.Context, tree store.Tree, folder, name string) (found bool, err error) {
	req := store.FolderRequest{Folder: folder, KeysOnly: true, Want: func(entry string, _ bool) bool { return entry == name }}
	err = tree.ReadFolder(ctx, req, func(store.Entry) error { found = true; return nil })
	return found, err
}
