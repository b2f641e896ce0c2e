package service

import (
	"context"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/store"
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
func (s *Service) Sample(ctx context.Context, shareID string, e engine.Entity, file string, rows int) (Sample, error) {
	t, err := s.define(ctx, catalog.Transfer{Share: shareID, TransferEntity: []engine.Entity{e}})
	if err != nil {
		return Sample{}, err
	}
	run, err := engine.OpenDraft(ctx, t, s.engineOptions(true))
	if err != nil {
		return Sample{}, unreachable(err)
	}
	defer run.Close()
	object, err := fileToSample(ctx, run, file)
	if err != nil || object.Key == "" {
		return Sample{}, unreachable(err)
	}
	found := run.Specimen(e, object)
	sample := Sample{File: run.Source().Below(object.Key), Sample: scan.TableSample(ctx, found, e.Loading, rows)}
	// Whole lines would show the values that are dropped or hashed.
	if (found.Options.Format == "fixed" || len(found.Options.Layout) > 0) && len(e.Drop)+len(e.Hash) == 0 {
		sample.Strips, _ = format.Strips(ctx, found.File, rows) // the sample's problem says what is wrong
	}
	return sample, nil
}

// fileToSample returns the zero Object if no file is named and none is found.
func fileToSample(ctx context.Context, run *engine.Run, file string) (store.Object, error) {
	if file == "" {
		first, err := run.FirstFiles(ctx, 1)
		return append(first, store.Object{})[0], err
	}
	key, err := keyOf(run.Source(), file)
	if err != nil {
		return store.Object{}, invalid.Under("file", err)
	}
	return run.Source().Store.Stat(ctx, key)
}
