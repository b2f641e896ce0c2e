package discover

import (
	"context"
	"errors"

	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// maxNames is how many names are worth looking up one by one instead of reading their folder.
const maxNames = 128

// A folderJob reads one folder of a tree.
type folderJob struct {
	*listing
	tree   store.Tree
	folder string
	state  pattern.State // after folder

	scanned int64
	entries sorter
	batch   []store.Object // files that need no sorting
	// sortErr is a failure of the listing's own, as opposed to the folder's.
	sortErr error
}

func (l *listing) newFolderJob(tree store.Tree, folder string) job {
	return &folderJob{listing: l, tree: tree, folder: folder, state: l.pattern.Start().Walk(folder), entries: sorter{space: &l.spill}}
}

func (j *folderJob) run(ctx context.Context) plan {
	if err := j.countRequest(); err != nil {
		return just(part{err: err})
	}
	req := store.FolderRequest{Folder: j.folder, Want: j.wants, KeysOnly: j.opts.KeysOnly && !j.pattern.NeedsTime()}
	req.Names, _ = j.pattern.Names(j.folder, maxNames)
	err := j.tree.ReadFolder(ctx, req, j.visit)
	j.opts.Stats.Scanned.Add(j.scanned)

	if _, named := errors.AsType[*store.Error](err); err != nil && !named {
		err = &store.Error{Op: "list", URL: j.tree.URL(j.folder), Err: err}
	}
	var failure part
	switch {
	case err == nil:
	case j.sortErr != nil || j.folder == "" || ctx.Err() != nil || errors.Is(err, store.ErrTransient):
		return just(part{err: err})
	case !errors.Is(err, store.ErrNotFound): // a folder that has just been removed holds nothing
		failure = part{err: err, key: j.folder}
	}
	subfolder := func(folder string) job { return j.newFolderJob(j.tree, folder) }
	return just(append([]part{failure, {files: j.batch}}, j.entries.parts(subfolder)...)...)
}

// wants judges an entry by its name alone.
func (j *folderJob) wants(name string, isFolder bool) bool {
	j.scanned++
	state, resumed := j.state.Walk(name), j.whole.from != ""
	switch {
	case isFolder && name+"/" == store.JournalFolder:
		return false
	case isFolder:
		return !state.Step('/').Dead() && (!resumed || !under(j.folder+name+"/").clip(j.whole).empty())
	case resumed && !j.whole.holds(j.folder+name):
		return false
	case !state.Accepts() && j.opts.Passed != nil:
		j.opts.Passed(store.Object{Key: j.folder + name})
	}
	return state.Accepts()
}

func (j *folderJob) visit(e store.Entry) error {
	switch isFile := e.Err == nil && !isFolder(e.Key); {
	case isFile && j.pattern.NeedsTime() && !j.selects(e.Object):
	case isFile && j.opts.Unsorted:
		if j.batch == nil {
			j.batch = make([]store.Object, 0, 64)
		}
		if j.batch = append(j.batch, e.Object); len(j.batch) == batchSize {
			j.out <- part{files: j.batch}
			j.batch = make([]store.Object, 0, batchSize)
		}
	default:
		j.sortErr = j.entries.add(sortEntry{Object: e.Object, Subfolder: !isFile, err: e.Err})
	}
	return j.sortErr
}
