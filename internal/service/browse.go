package service

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/catalog"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/transfer"
)

// WithSource opens a datastore for as long as use runs. Its errors count as the store's.
func (s *Service) WithSource(ctx context.Context, datastoreID string, use func(*transfer.Source) error) error {
	d, err := s.Datastore(ctx, datastoreID)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.permitDatastore(d.Datastore), s.unseal(datastoreLogin(&d))); err != nil {
		return err
	}
	source, err := transfer.OpenSource(ctx, d.Datastore)
	if err != nil {
		return unreachable(err)
	}
	defer source.Close()
	return unreachable(use(source))
}

// keyOf returns the key of a file or folder that is named as in pathNames, or as
// a run or a ledger shows it.
func keyOf(source *transfer.Source, name string) (string, error) {
	for _, root := range []string{source.Store.ID(""), source.Store.URL("")} {
		if key, ok := strings.CutPrefix(name, root); ok && root != "" {
			name = source.Below(key)
			break
		}
	}
	options, err := source.PatternOptions(transfer.Selection{PathNames: []string{name}}, time.Now())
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
	Path     string    `json:"path" doc:"below the datastore's URL; a folder's ends in a slash"`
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
	err = s.WithSource(ctx, datastoreID, func(source *transfer.Source) error {
		key, err := keyOf(source, cmp.Or(folder, "."))
		if err != nil {
			return invalid.Under("path", err)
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

// The bounds on a preview keep it within a request's time, and its cost under a cent.
const (
	longestPreview      = 20 * time.Second
	mostPreviewRequests = 2000
	mostPreviewSamples  = 1000
	mostPreviewEntities = 20
)

// A PreviewRequest is a selection that need not have been saved.
type PreviewRequest struct {
	TransferEntity []transfer.Entity `json:"transferEntity"`
	Seconds        float64           `json:"seconds,omitempty" minimum:"0" maximum:"20" doc:"how long to list for (default 2)"`
	MaxRequests    int               `json:"maxRequests,omitempty" minimum:"0" maximum:"2000" doc:"how many listing requests to spend (default 200)"`
	Samples        int               `json:"samples,omitempty" minimum:"0" maximum:"1000" doc:"how many matches and near misses to show (default 50)"`
}

// A Preview shows what a selection would pick. Its own fields add up those of its entities.
type Preview struct {
	transfer.Preview
	Entities []transfer.Preview `json:"entities,omitempty" doc:"each entry's own preview, if there are several"`
}

// Preview validates a selection and lists as much of it as its budget allows.
// Several entries share the budget, and a file that two select counts twice.
func (s *Service) Preview(ctx context.Context, datastoreID string, request PreviewRequest) (Preview, error) {
	n := len(request.TransferEntity)
	if n == 0 || n > mostPreviewEntities {
		return Preview{}, invalid.Fieldf("transferEntity", "give between 1 and %d entries to preview", mostPreviewEntities)
	}
	budget := transfer.Budget{
		Time:     min(time.Duration(cmp.Or(request.Seconds, 2)*float64(time.Second)), longestPreview),
		Requests: max(min(cmp.Or(request.MaxRequests, 200), mostPreviewRequests)/n, 1),
		Samples:  min(request.Samples, mostPreviewSamples),
	}
	previews := make([]transfer.Preview, n)
	err := s.WithSource(ctx, datastoreID, func(source *transfer.Source) error {
		errs := make([]error, n)
		var group sync.WaitGroup
		for i, e := range request.TransferEntity {
			group.Go(func() {
				previews[i], errs[i] = source.Preview(ctx, e.Selection, budget)
				if errors.As(errs[i], new(*invalid.Field)) {
					errs[i] = invalid.Under(fmt.Sprintf("transferEntity[%d]", i), errs[i])
				}
			})
		}
		group.Wait()
		return cmp.Or(errs...)
	})
	if n == 1 {
		return Preview{Preview: previews[0]}, err
	}
	return Preview{Preview: sum(previews), Entities: previews}, err
}

func sum(previews []transfer.Preview) transfer.Preview {
	total := previews[0]
	for _, p := range previews[1:] {
		total = transfer.Preview{
			Matches: slices.Concat(total.Matches, p.Matches), Misses: slices.Concat(total.Misses, p.Misses),
			Prefixes: slices.Concat(total.Prefixes, p.Prefixes), Advice: slices.Concat(total.Advice, p.Advice),
			Selected: total.Selected + p.Selected, Bytes: total.Bytes + p.Bytes, Scanned: total.Scanned + p.Scanned,
			Requests: total.Requests + p.Requests, Cost: total.Cost + p.Cost, Partial: total.Partial || p.Partial,
		}
	}
	return total
}

// PreviewTransfer is [Service.Preview] for a share's datastore. It also checks
// the entries against the share's destination, as saving them would.
func (s *Service) PreviewTransfer(ctx context.Context, shareID string, request PreviewRequest) (Preview, error) {
	share, err := s.Share(ctx, shareID)
	if err = cmp.Or(err, s.ValidateTransfer(ctx, shareID, catalog.Transfer{TransferEntity: request.TransferEntity})); err != nil {
		return Preview{}, err
	}
	return s.Preview(ctx, share.Datastore, request)
}
