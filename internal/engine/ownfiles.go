package engine

import (
	"cmp"
	"context"
	"strings"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/invalid"
)

// ownFiles returns the key prefixes in the source that this run itself writes.
// They are never read back.
func (r *Run) ownFiles(ctx context.Context) ([]string, error) {
	written := map[string]string{} // ID prefix to the field that names it
	for _, t := range r.targets {
		if t.table == "" && t.place != nil { // a draft may have no destination
			written[t.place.Store.ID(t.place.Path)] = "destination.url"
		} else if t.place != nil {
			written[t.place.Store.ID(t.place.Path+t.table+"/")] = "destination.url"
		}
	}
	d := r.transfer.Destination
	if drv, _ := driver.Of(d.Kind()); drv.OwnFolders != nil {
		ids, err := drv.OwnFolders(ctx, driver.Config{URL: d.URL, Credentials: d.Credentials})
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			written[id] = "destination.url"
		}
	}
	if url, isFolder := d.Folder(); isFolder && url != "" && r.transfer.anyEntity(Entity.FillsTables) {
		place, err := openFolder(ctx, url, d.Kind().ForStore(d.Credentials))
		if err != nil {
			return nil, err
		}
		defer place.Store.Close()
		written[place.Store.ID(place.Path)] = "destination.url" // any folder in it may become a table
	}
	for i, p := range r.parts {
		if archive := r.archives[p.ArchiveTo]; archive != nil {
			id := archive.Store.ID(archive.Path)
			if written[id] == "destination.url" {
				return nil, invalid.Fieldf(entityPath(i)+".archiveTo", "that folder is the destination itself; choose another")
			}
			written[id] = entityPath(i) + ".archiveTo"
		}
		if p.manifests != nil {
			id := p.manifests.Store.ID(p.manifests.Path)
			written[id] = cmp.Or(written[id], entityPath(i)+".manifest")
		}
	}
	if kind, path := dest.Find(d.URL); kind.Home == dest.InFile {
		id, err := localID(path)
		if err != nil {
			return nil, err
		}
		written[id] = "" // as a prefix, it takes in the database's journal too
	}
	if id, err := localID(r.opts.State); err == nil && r.opts.State != "" && !InDatabase(r.opts.State) {
		written[id+"/"] = ""
	}

	var prefixes []string
	for id, field := range written {
		key, inside := strings.CutPrefix(id, r.source.Store.ID(""))
		switch {
		case inside && key == r.source.folder() && field != "":
			return nil, invalid.Fieldf(field, "that folder is the source itself; choose another")
		case inside && len(key) > len(r.source.folder()):
			prefixes = append(prefixes, key)
		}
	}
	return prefixes, nil
}
