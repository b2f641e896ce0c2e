package discover

import (
	"context"
	"errors"

	"example.com/sluice/store"
)

// mostNames is how many names are worth looking up one by one instead of reading their folder.
const mostNames = 128

// A folderJob reads one folder of a tree.
type folderJob struct {
	*listing
	tree   store.Tree
	folder string
}

func (j *folderJob) run(ctx context.Context) plan {
	if err := j.countRequest(); err != nil {
		return just(part{err: err})
	}
	var scanned int64
	req := store.FolderRequest{
		Folder:   j.folder,
		KeysOnly: j.opts.KeysOnly && !j.pattern.NeedsTime(),
		Want: func(name string, isFolder bool) bool {
			scanned++
			return j.wants(name, isFolder)
		},
	}
	req.Names, _ = j.pattern.Names(j.folder, mostNames)

	entries := sorter{space: &j.spill}
	var unsorted []store.Object
	var ownErr error // as opposed to the folder's
	err := j.tree.ReadFolder(ctx, req, func(e store.Entry) error {
		switch isFile := e.Err == nil && !isFolder(e.Key); {
		case isFile && !j.selects(e.Object):
		case isFile && j.opts.Unsorted:
			if unsorted = append(unsorted, e.Object); len(unsorted) == batchSize {
				j.out <- part{files: unsorted}
				unsorted = nil
			}
		default:
			ownErr = entries.add(e)
		}
		return ownErr
	})
	j.opts.Stats.Scanned.Add(scanned)

	if _, named := errors.AsType[*store.Error](err); err != nil && !named {
		err = &store.Error{Op: "list", URL: j.tree.URL(j.folder), Err: err}
	}
	parts := []part{{files: unsorted}}
	switch {
	case err == nil:
	case ownErr != nil || j.folder == "" || ctx.Err() != nil || errors.Is(err, store.ErrTransient):
		return just(part{err: err})
	case !errors.Is(err, store.ErrNotFound): // a folder that has just been removed holds nothing
		parts = append(parts, part{err: err, key: j.folder})
	}
	return just(append(parts, entries.parts(j.subfolder)...)...)
}

func (j *folderJob) subfolder(folder string) job {
	return &folderJob{listing: j.listing, tree: j.tree, folder: folder}
}

// wants judges an entry by its name alone.
func (j *folderJob) wants(name string, isFolder bool) bool {
	if isFolder {
		folder := j.folder + name + "/"
		return j.pattern.Live(folder) && (j.whole.from == "" || !under(folder).clip(j.whole).empty())
	}
	key := j.folder + name
	if !j.whole.holds(key) {
		return false
	}
	wanted := j.pattern.Match(key) && (!j.pattern.NeedsTime() || j.pattern.Live(key))
	if !wanted && j.opts.Passed != nil {
		j.opts.Passed(store.Object{Key: key})
	}
	return wanted
}
