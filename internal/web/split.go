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
	kinds := kindsOf(found)
	if len(kinds) == 0 || len(found.Folders) > 0 {
		return errNoKinds
	}
	w.remove(at)
	w.insertKinds(at, whole, kinds)
	w.focus = entryPrefix(at) + "table"
	return nil
}

// startFromScan gives a new draft an entry for each kind of file in a folder's latest scan.
func (a *app) startFromScan(r *request, w *wizard) error {
	folder := r.FormValue("path")
	report, err := a.service.LatestScan(r.ctx, w.Datastore.ID, folder)
	if err != nil {
		return err
	}
	kinds := kindsOf(report.Result)
	if len(kinds) == 0 || !w.takesRows() {
		return errNoKinds
	}
	w.insertKinds(0, w.entityFor(target{path: folder}), kinds)
	w.step = destinationStep
	return nil
}

const errNoKinds = service.Conflict("these files do not fall into a few kinds; give the folder a glob such as {kind:*}_*.csv, and the table {kind}")

// kindsOf returns a scan's groups if they are few, and each of its files is in exactly one that can be selected.
func kindsOf(found *scan.Result) []scan.Group {
	groups := slices.DeleteFunc(slices.Concat(found.Aliases, found.Proposals, found.Loose), func(g scan.Group) bool { return g.Files == 0 })
	unnamed := slices.ContainsFunc(found.Loose, func(g scan.Group) bool { return g.Files > max(int64(len(g.Names)), 1) })
	if len(groups) > maxKinds || unnamed || found.MoreLoose > 0 || len(found.Conflicts) > 0 {
		return nil
	}
	return groups
}

// insertKinds adds a copy of a whole folder's entry for each kind, narrowed to it and with a table of its own.
func (w *wizard) insertKinds(at int, whole engine.Entity, kinds []scan.Group) {
	for i, g := range kinds {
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
}

// A tableProposal offers a table for each kind of file in a scan.
type tableProposal struct {
	tables []string
	// shares are those of the datastore that take rows.
	shares []catalog.Share
}

func (a *app) proposeTables(r *request, datastoreID string, found *scan.Result) (tableProposal, error) {
	var proposal tableProposal
	var w wizard
	w.insertKinds(0, engine.Entity{}, kindsOf(found))
	for _, e := range w.draft.TransferEntity {
		proposal.tables = append(proposal.tables, e.Table)
	}
	shares, err := everything(func(p catalog.Paging) (catalog.Page[catalog.Share], error) {
		return a.service.Shares(r.ctx, datastoreID, p)
	})
	proposal.shares = slices.DeleteFunc(shares, func(s catalog.Share) bool { return !s.Destination.TakesRows() })
	return proposal, err
}
