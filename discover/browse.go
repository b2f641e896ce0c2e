package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// Browse returns up to limit of the files and folders directly in folder, which
// is empty for the root. The cursor is empty for the first page, and after that
// the Next of the page before. A limit of zero means 1,000.
//
// Pages come in key order wherever the store has an order. Folder markers, and
// links that cannot be followed, are left out.
func Browse(ctx context.Context, s store.Store, folder, cursor string, limit int) (store.Page, error) {
	if folder != "" && !isFolder(folder) {
		folder += "/"
	}
	limit = cmp.Or(max(limit, 0), 1000)
	switch s := s.(type) {
	case store.Bucket:
		return browseBucket(ctx, s, store.ListRequest{Prefix: folder, Folders: true, Token: cursor, Limit: limit})
	case store.Tree:
		return browseTree(ctx, s, folder, cursor, limit)
	}
	return store.Page{}, errNotListable(s)
}

func errNotListable(s store.Store) error {
	return fmt.Errorf("%s cannot be listed: it is neither a bucket nor a tree", s.URL(""))
}

func browseBucket(ctx context.Context, b store.Bucket, req store.ListRequest) (store.Page, error) {
	for {
		page, err := b.List(ctx, req)
		page.Objects = slices.DeleteFunc(page.Objects, isMarker)
		if err != nil || page.Next == "" || len(page.Objects)+len(page.Folders) > 0 {
			slices.SortFunc(page.Objects, compareKeys)
			slices.Sort(page.Folders)
			return page, err
		}
		req.Token = page.Next
	}
}

// browseTree reads every name in the folder, keeps the least that follow the
// cursor, and only then asks for their sizes and times.
func browseTree(ctx context.Context, t store.Tree, folder, cursor string, limit int) (store.Page, error) {
	var least []store.Object
	wanted := span{from: justAfter(cursor)}
	trim := func() {
		slices.SortFunc(least, compareKeys)
		if len(least) > limit {
			least, wanted.to = least[:limit], least[limit].Key
		}
	}
	err := t.ReadFolder(ctx, store.FolderRequest{Folder: folder, KeysOnly: true}, func(e store.Entry) error {
		if e.Err == nil && wanted.holds(e.Key) {
			if least = append(least, e.Object); len(least) > 2*limit {
				trim()
			}
		}
		return nil
	})
	if err != nil {
		return store.Page{}, err
	}
	trim()

	var page store.Page
	if wanted.to != "" {
		page.Next = least[limit-1].Key
	}
	var bare []string // names whose details were left out
	for _, o := range least {
		switch {
		case isFolder(o.Key):
			page.Folders = append(page.Folders, o.Key)
		case o.ModTime.IsZero():
			bare = append(bare, strings.TrimPrefix(o.Key, folder))
		default:
			page.Objects = append(page.Objects, o)
		}
	}
	if len(bare) > 0 {
		want := func(name string, isFolder bool) bool {
			_, found := slices.BinarySearch(bare, name)
			return found && !isFolder
		}
		err = t.ReadFolder(ctx, store.FolderRequest{Folder: folder, Names: bare, Want: want}, func(e store.Entry) error {
			if e.Err == nil {
				page.Objects = append(page.Objects, e.Object)
			}
			return nil
		})
		slices.SortFunc(page.Objects, compareKeys)
	}
	return page, err
}
