package web

import (
	"context"
	"errors"
	"slices"

	"github.com/a-h/templ"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service"
)

const (
	entriesPerPage = 200
	// foldedPerPage is for a folder with aliases, which hide most of what is listed.
	foldedPerPage = 1000
	// maxFoldedPages is how many of those are read in search of an entry to show.
	maxFoldedPages = 20
)

// A folderView is one page of a folder, for a datastore's browser or the wizard's tree.
type folderView struct {
	datastore, path string
	// share is set in the wizard, whose entries can be ticked.
	share   string
	aliases []scan.Group
	entries []service.FolderEntry
	first   bool
	next    string
}

func (f folderView) at(page, path string, query ...string) string {
	return address(datastorePath(f.datastore)+page, append(query, "path", path)...)
}

func (a *app) showFolder(r *request) (templ.Component, error) {
	f := folderView{datastore: r.id(), path: r.FormValue("path"), first: r.FormValue("cursor") == ""}
	if share := r.FormValue("share"); share != "" {
		if _, err := a.service.Share(r.ctx, share); err != nil {
			return nil, err
		}
		f.share = share
	}
	groups, aliases, err := a.savedAliases(r.ctx, f.datastore, f.path)
	if err != nil {
		return nil, err
	}
	if f.first {
		f.aliases = groups
	}
	paging := r.paging(pick(len(groups) > 0, foldedPerPage, entriesPerPage))
	for range maxFoldedPages {
		page, err := a.service.Browse(r.ctx, f.datastore, f.path, paging)
		if err != nil {
			return nil, err
		}
		f.entries = slices.DeleteFunc(page.Items, func(e service.FolderEntry) bool { return e.Type == "file" && len(aliases.Claim(e.Name)) > 0 })
		if paging.Cursor = page.Next; len(f.entries) > 0 || page.Next == "" {
			break
		}
	}
	f.next = r.nextPage(paging.Cursor)
	return folderEntries(f), nil
}

// savedAliases returns the aliases that a folder's saved scan has folded its files into.
func (a *app) savedAliases(ctx context.Context, datastoreID, folder string) (groups []scan.Group, aliases scan.Aliases, err error) {
	d, err := a.service.Datastore(ctx, datastoreID)
	if err != nil || len(d.Wildcards) == 0 {
		return nil, nil, err
	}
	report, err := a.service.LatestScan(ctx, datastoreID, folder)
	if err != nil {
		return nil, nil, pick(errors.Is(err, service.ErrNotFound), nil, err)
	}
	wildcards := map[string]string{}
	for _, g := range report.Aliases {
		unsaved := slices.ContainsFunc(report.Changes, func(c scan.Change) bool { return c.Kind == scan.Appeared && c.Name == g.Name })
		if g.Files > 0 && !unsaved && d.Wildcards[g.Name] == g.Wildcard {
			groups, wildcards[g.Name] = append(groups, g), g.Wildcard
		}
	}
	aliases, err = scan.NewAliases(wildcards)
	return groups, aliases, err
}

// familyIn previews the files that an alias or a wildcard stands for in one folder.
func (a *app) familyIn(r *request, family engine.Selection, samples int) (service.Preview, error) {
	if folder := r.FormValue("path"); folder != "" {
		family.PathNames = []string{folder}
	}
	return a.service.Preview(r.ctx, r.id(), service.PreviewRequest{TransferEntity: []engine.Entity{{Selection: family}}, Samples: samples})
}

func (a *app) showMembers(r *request) (templ.Component, error) {
	found, err := a.familyIn(r, engine.Selection{Alias: r.FormValue("alias")}, entriesPerPage)
	return members(found.Preview), err
}
