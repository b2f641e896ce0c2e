package engine

import (
	"context"
	"strings"

	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/internal/invalid"
)

// tableFolders returns the key prefixes in a bucket at which a catalog keeps the run's
// tables. The loader leaves out the files of a table that is made later in the run.
func (r *Run) tableFolders(ctx context.Context) (prefixes []string, err error) {
	d := r.transfer.Destination
	drv, err := driver.Of(d.Kind())
	if err != nil || drv.TableFolders == nil || r.source.local {
		return nil, err
	}
	tables, err := r.transfer.Tables(ctx, r.opts)
	if err != nil {
		return nil, err
	}
	root := r.source.Store.ID("")
	ids, err := drv.TableFolders(ctx, driver.Config{URL: d.URL, Credentials: d.Credentials}, tables, root+r.source.folder())
	for _, id := range ids {
		if id == root+r.source.folder() {
			return nil, invalid.Fieldf("destination.url", "the source is the folder in which the table keeps its own files; choose another")
		}
		prefixes = append(prefixes, strings.TrimPrefix(id, root))
	}
	return prefixes, err
}
