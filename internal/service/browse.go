package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"path"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// WithSource opens a datastore for as long as use runs. Its errors count as the store's.
func (s *Service) WithSource(ctx context.Context, datastoreID string, use func(*engine.Source) error) error {
	d, err := s.openableDatastore(ctx, datastoreID)
	if err != nil {
		return err
	}
	source, err := engine.OpenSource(ctx, d)
	if err != nil {
		return unreachable(err)
	}
	defer source.Close()
	if err := source.UseState(s.config.State); err != nil {
		return err
	}
	return unreachable(use(source))
}

// openableDatastore returns a saved datastore with its credentials.
func (s *Service) openableDatastore(ctx context.Context, id string) (engine.Datastore, error) {
	d, err := s.Datastore(ctx, id)
	if err == nil {
		err = cmp.Or(s.permitDatastore(d.Datastore), s.unseal(datastoreLogin(&d)))
	}
	return d.Datastore, err
}

// keyOf returns the key of a file or folder that is named as in pathNames, or as
// a run or a ledger shows it.
func keyOf(source *engine.Source, name string) (string, error) {
	for _, root := range []string{source.Store.ID(""), source.Store.URL("")} {
		if key, ok := strings.CutPrefix(name, root); ok && root != "" {
			name = source.Below(key)
			break
		}
	}
	options, err := source.PatternOptions(engine.Selection{PathNames: []string{name}}, time.Now())
	if field, ok := errors.AsType[*invalid.Field](err); ok {
		return "", errors.New(field.Problem)
	} else if err != nil {
		return "", err
	}
	return options.Paths[0], nil
}

// A FolderEntry is a file or a folder of a datastore.
type FolderEntry struct {
	Name string `json:"name"`
	// Path can be given in pathNames, or to browse.
	Path     string    `json:"path" doc:"below the datastore's URL; a folder's ends in a slash, and it is empty for the file that the URL itself names"`
	Type     string    `json:"type" enum:"folder,file"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
}

// Browse lists one level of a folder below a datastore's URL. Within each page,
// folders come first.
func (s *Service) Browse(ctx context.Context, datastoreID, folder string, paging catalog.Paging) (catalog.Page[FolderEntry], error) {
	page := catalog.Page[FolderEntry]{Items: []FolderEntry{}}
	cursor, err := base64.RawURLEncoding.DecodeString(paging.Cursor)
	if err != nil {
		return page, catalog.ErrBadCursor
	}
	err = s.WithSource(ctx, datastoreID, func(source *engine.Source) error {
		key, err := keyOf(source, cmp.Or(folder, "."))
		if err != nil {
			return invalid.Under("path", err)
		}
		if only, ok := source.OnlyFile(ctx); ok {
			page.Items = append(page.Items, FolderEntry{Name: path.Base(only.Key), Type: "file", Size: only.Size, Modified: only.ModTime})
			return nil
		}
		if key != "" && !strings.HasSuffix(key, "/") {
			key += "/"
		}
		found, err := discover.Browse(ctx, source.Store, key, string(cursor), paging.Size())
		for _, prefix := range found.Folders {
			page.Items = append(page.Items, FolderEntry{Name: strings.TrimSuffix(prefix[len(key):], "/"), Path: source.Below(prefix), Type: "folder"})
		}
		for _, o := range found.Objects {
			if !strings.HasSuffix(o.Key, "/") {
				page.Items = append(page.Items, FolderEntry{Name: path.Base(o.Key), Path: source.Below(o.Key), Type: "file", Size: o.Size, Modified: o.ModTime})
			}
		}
		page.Next = base64.RawURLEncoding.EncodeToString([]byte(found.Next))
		return err
	})
	return page, err
}
