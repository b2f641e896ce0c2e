package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// The bounds on a preview keep it within a request's time, and its cost under a cent.
const (
	maxPreviewTime     = 20 * time.Second
	maxPreviewRequests = 2000
	maxPreviewSamples  = 1000
	maxPreviewEntities = 20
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
// Several entries share the budget. As in a run, a file counts once for each table that gets it.
func (s *Service) Preview(ctx context.Context, datastoreID string, request PreviewRequest) (Preview, error) {
	d, err := s.openableDatastore(ctx, datastoreID)
	if err != nil {
		return Preview{}, err
	}
	return s.preview(ctx, engine.Transfer{Datastore: d, TransferEntity: request.TransferEntity}, request)
}

// PreviewDraft is [Service.Preview] as a dry run for a share, which also asks its ledgers. In place
// of the request's entries it takes draft.TransferEntity[from:to], whose ages count as they would once it is saved.
func (s *Service) PreviewDraft(ctx context.Context, shareID string, draft catalog.Transfer, from, to int, request PreviewRequest) (Preview, error) {
	draft, err := s.AsSaved(ctx, shareID, draft)
	if err != nil {
		return Preview{}, err
	}
	t, err := s.define(ctx, draft)
	if err != nil {
		return Preview{}, err
	}
	t.TransferEntity = t.TransferEntity[from:to]
	return s.preview(ctx, t, request)
}

func (s *Service) preview(ctx context.Context, t engine.Transfer, request PreviewRequest) (Preview, error) {
	if n := len(t.TransferEntity); n == 0 || n > maxPreviewEntities {
		return Preview{}, invalid.Fieldf("transferEntity", "give between 1 and %d entries to preview", maxPreviewEntities)
	}
	t.Schedule = engine.Schedule{}
	previews, err := engine.PreviewTransfer(ctx, t, s.engineOptions(true), engine.Budget{
		Time:     min(time.Duration(cmp.Or(request.Seconds, 2)*float64(time.Second)), maxPreviewTime),
		Requests: max(min(cmp.Or(request.MaxRequests, 200), maxPreviewRequests)/len(t.TransferEntity), 1),
		Samples:  min(request.Samples, maxPreviewSamples),
	})
	if err != nil {
		return Preview{}, unreachable(err)
	}
	if len(previews) == 1 {
		return Preview{Preview: previews[0]}, nil
	}
	return Preview{Preview: sum(previews), Entities: previews}, nil
}

func sum(previews []engine.Preview) engine.Preview {
	total := previews[0]
	for _, p := range previews[1:] {
		total = engine.Preview{
			Matches: slices.Concat(total.Matches, p.Matches), Misses: slices.Concat(total.Misses, p.Misses),
			Prefixes: slices.Concat(total.Prefixes, p.Prefixes), Advice: slices.Concat(total.Advice, p.Advice),
			Selected: total.Selected + p.Selected, Bytes: total.Bytes + p.Bytes, Scanned: total.Scanned + p.Scanned,
			Pending: total.Pending + p.Pending, PendingBytes: total.PendingBytes + p.PendingBytes, Waiting: total.Waiting + p.Waiting, NoLedger: p.NoLedger,
			Requests: total.Requests + p.Requests, Cost: total.Cost + p.Cost, Partial: total.Partial || p.Partial,
		}
	}
	seen := map[string]bool{} // several entries may have passed one file
	total.Misses = slices.DeleteFunc(total.Misses, func(miss engine.Sample) bool {
		again := seen[miss.Path]
		seen[miss.Path] = true
		return again
	})
	return total
}

// PreviewTransfer is [Service.PreviewDraft] for entries that it first checks against
// the share's destination, as saving them would.
func (s *Service) PreviewTransfer(ctx context.Context, shareID string, request PreviewRequest) (Preview, error) {
	draft := catalog.Transfer{TransferEntity: request.TransferEntity}
	if err := s.ValidateTransfer(ctx, shareID, draft); err != nil {
		return Preview{}, err
	}
	return s.PreviewDraft(ctx, shareID, draft, 0, len(draft.TransferEntity), request)
}
