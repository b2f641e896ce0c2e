package parquet

import (
	"context"
	"errors"
	"slices"
	"strings"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/store"
)

// Tables returns the folders in a place that begin as a table does: with a journal or an output.
func Tables(ctx context.Context, place *connect.Place) (tables []string, err error) {
	for cursor := ""; ; {
		page, err := discover.Browse(ctx, place.Store, place.Path, cursor, 0)
		if _, isTree := place.Store.(store.Tree); isTree && errors.Is(err, store.ErrNotFound) {
			return tables, nil
		} else if err != nil {
			return nil, err
		}
		for _, folder := range page.Folders {
			inside, err := discover.Browse(ctx, place.Store, folder, "", 0)
			if err != nil {
				return nil, err
			}
			if slices.Contains(inside.Folders, folder+store.JournalFolder) || slices.ContainsFunc(inside.Objects, func(o store.Object) bool { return isOutput(o.Key) }) {
				tables = append(tables, strings.TrimSuffix(folder[len(place.Path):], "/"))
			}
		}
		if cursor = page.Next; cursor == "" {
			return tables, nil
		}
	}
}
