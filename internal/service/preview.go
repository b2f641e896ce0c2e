package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// The bounds on a preview keep it within a request's time, and its cost under a cent.
const (
	longestPreview      = 20 * time.Second
	mostPreviewRequests = 2000
	mostPreviewSamples  = 1000
	mostPreviewEntities = 20
)

// A PreviewRequest is a selection that need not have been saved.
type PreviewRequest struct {
	TransferEntity []engine.Entity `json:"transferEntity"`
	Seconds        float64         `json:"seconds,omitempty" minimum:"0" maximum:"20" doc:"how long to list for (default 2)"`
	MaxRequests    int             `json:"maxRequests,omitempty" minimum:"0" maximum:"2000" doc:"how many listing requests to spend (default 200)"`
	Samples        int             `json:"samples,omitempty" minimum:"0" maximum:"1000" doc:"how many matches and near misses to show (default 50)"`
}

// A Preview shows what a selection would pick. Its own fields add up those of its entities.
type Preview struct {
	engine.Preview
	Entities []engine.Preview `json:"entities,omitempty" doc:"each entry's own preview, if there are several"`
}

// Preview validates a selection and lists as much of it as its budget allows.
// Several entries share the budget, and a file that two select counts twice.
func (s *Service) Preview(ctx context.Context, datastoreID string, request PreviewRequest) (Preview, error) {
	n := len(request.TransferEntity)
	if n == 0 || n > mostPreviewEntities {
		return Preview{}, invalid.Fieldf("transferEntity", "give between 1 and %d entries to preview", mostPreviewEntities)
	}
	budget := engine.Budget{
		Time:     min(time.Duration(cmp.Or(request.Seconds, 2)*float64(time.Second)), longestPreview),
		Requests: max(min(cmp.Or(request.MaxRequests, 200), mostPreviewRequests)/n, 1),
		Samples:  min(request.Samples, mostPreviewSamples),
	}
	previews := make([]engine.Preview, n)
	err := s.WithSource(ctx, datastoreID, func(source *engine.Source) error {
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

func sum(previews []engine.Preview) engine.Preview {
	total := previews[0]
	for _, p := range previews[1:] {
		total = engine.Preview{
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
