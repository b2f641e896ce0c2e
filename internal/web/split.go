package web

import (
	"slices"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/pattern"
)

// maxKinds is as many tables as one page can be expected to set up.
const maxKinds = 50

// wholeFolder returns the folder of an entry that takes every file in one.
func wholeFolder(e engine.Entity) (folder string, ok bool) {
	if len(e.PathNames) > 0 {
		folder = e.PathNames[0]
	}
	return folder, len(e.PathNames) <= 1 && e.Alias+e.Wildcard == "" && sameGlobs(e, engine.Entity{}) && (folder == "" || !mayBeFile(folder))
}

// kindsIn counts the families among the first names in an entry's folder, or returns 0 if it cannot be split.
func (a *app) kindsIn(r *request, w *wizard, at int) int {
	folder, ok := wholeFolder(w.draft.TransferEntity[at])
	if !ok {
		return 0
	}
	page, err := a.service.Browse(r.ctx, w.Datastore.ID, folder, catalog.Paging{Limit: namesToPropose})
	if err != nil || slices.ContainsFunc(page.Items, func(e service.FolderEntry) bool { return e.Type == "folder" }) {
		return 0
	}
	var names []string
	for _, e := range page.Items {
		names = append(names, e.Name)
	}
	return len(pattern.Propose(names))
}

// splitByKind scans an entry's folder, and puts an entry for each kind of file in its place. Together they take every file that it has now.
func (a *app) splitByKind(r *request, w *wizard, at int) error {
	whole := w.draft.TransferEntity[at]
	if _, ok := wholeFolder(whole); !ok {
		return nil
	}
	whole.Globs, whole.Table = nil, ""
	var found *scan.Result
	err := a.service.WithSource(r.ctx, w.Datastore.ID, func(source *engine.Source) (err error) {
		found, err = scan.Run(r.ctx, source, scan.Options{Datastore: w.Datastore.Datastore, Selection: engine.Selection{PathNames: whole.PathNames}})
		return err
	})
	if err != nil {
		return err
	}
	groups := slices.DeleteFunc(slices.Concat(found.Aliases, found.Proposals, found.Loose), func(g scan.Group) bool { return g.Files == 0 })
	unnamed := slices.ContainsFunc(found.Loose, func(g scan.Group) bool { return g.Files > max(int64(len(g.Names)), 1) })
	if len(groups) == 0 || len(groups) > maxKinds || unnamed || found.MoreLoose > 0 || len(found.Folders)+len(found.Conflicts) > 0 {
		return service.Conflict("these files do not fall into a few kinds; give the folder a glob such as {kind:*}_*.csv, and the table {kind}")
	}
	w.remove(at)
	for i, g := range groups {
		e := whole
		switch {
		case g.Wildcard == "":
			e.PathNames = pick(len(g.Names) > 0, g.Names, []string{g.Name})
		case w.Datastore.Wildcards[g.Name] == g.Wildcard:
			e.Alias = g.Name
		default:
			e.Wildcard = g.Wildcard
		}
		e.Table = w.freeTable(g.Name)
		w.draft.TransferEntity = slices.Insert(w.draft.TransferEntity, at+i, e)
	}
	w.focus = entryPrefix(at) + "table"
	return nil
}
