package service

import (
	"context"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service/catalog"
)

// A Sample shows how the start of one file would load.
type Sample struct {
	scan.Sample
	// File is its path below the datastore. It is empty if no file was found.
	File string
	// Strips are its first lines, cut by a fixed-width layout.
	Strips []format.Strip
}

// Sample reads a file as an entry of a share's transfer would: the named one or, with "", the entry's first.
func (s *Service) Sample(ctx context.Context, shareID string, e engine.Entity, file string, rows int) (sample Sample, err error) {
	err = s.withDraft(ctx, shareID, []engine.Entity{e}, func(source *engine.Source, t engine.Transfer) (err error) {
		var key string
		if file != "" {
			if key, err = keyOf(source, file); err != nil {
				return invalid.Under("file", err)
			}
		}
		found, err := source.Specimen(ctx, t, s.engineOptions(true), key)
		if err != nil || found.Object.Key == "" {
			return err
		}
		sample = Sample{File: source.Below(found.Object.Key), Sample: scan.TableSample(ctx, found, e.Loading, rows)}
		// Whole lines would show the values that are dropped or hashed.
		if (found.Options.Format == "fixed" || len(found.Options.Layout) > 0) && len(e.Drop)+len(e.Hash) == 0 {
			sample.Strips, _ = format.Strips(ctx, found.File, rows) // the sample's problem says what is wrong
		}
		return nil
	})
	return sample, err
}

// withDraft opens a share's datastore for entries that need not have been saved.
func (s *Service) withDraft(ctx context.Context, shareID string, entities []engine.Entity, use func(*engine.Source, engine.Transfer) error) error {
	share, err := s.Share(ctx, shareID)
	if err != nil {
		return err
	}
	t, err := s.define(ctx, catalog.Transfer{Share: shareID, TransferEntity: entities})
	if err != nil {
		return err
	}
	return s.WithSource(ctx, share.Datastore, func(source *engine.Source) error { return use(source, t) })
}
