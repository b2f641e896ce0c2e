package gcs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/sluice/store"
)

const pageSize = 1000

// Capabilities are the same for every bucket.
func (s *Store) Capabilities() store.Capabilities {
	return store.Capabilities{Ordered: true, Seek: true, PageSize: pageSize, ListPrice: 0.005 / 1000}
}

// List returns one page, bounded at both ends by the service.
func (s *Store) List(ctx context.Context, req store.ListRequest) (store.Page, error) {
	limit := min(cmp.Or(req.Limit, pageSize), pageSize)
	call := s.objects.List(s.bucket).Context(ctx).Fields("nextPageToken,prefixes,items(" + objectFields + ")").
		Prefix(req.Prefix).MaxResults(int64(limit))
	if req.StartAfter != "" {
		call.StartOffset(req.StartAfter)
	}
	if req.EndBefore != "" {
		call.EndOffset(req.EndBefore)
	}
	if req.Folders {
		call.Delimiter("/")
	}
	if req.Token != "" {
		call.PageToken(req.Token)
	}
	reply, err := call.Do(s.billing...)
	if err = classify(err); errors.Is(err, store.ErrNotFound) {
		return store.Page{}, s.noBucket()
	} else if err != nil {
		return store.Page{}, err
	}

	page := store.Page{Objects: make([]store.Object, 0, len(reply.Items)), Folders: reply.Prefixes, Next: reply.NextPageToken}
	for _, item := range reply.Items {
		if item.Name <= req.StartAfter {
			continue // startOffset is inclusive
		}
		object, err := objectOf(item)
		if err != nil {
			return store.Page{}, err
		}
		page.Objects = append(page.Objects, object)
	}
	if s.emulated() && page.Next != "" && len(reply.Items)+len(reply.Prefixes) > limit {
		// fake-gcs-server adds the folders of all later pages, where they come again.
		page.Folders = slices.DeleteFunc(page.Folders, func(folder string) bool { return folder >= page.Next })
	}
	return page, nil
}
