package service

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service/catalog"
)

// A ScanReport is a folder's latest scan, beside its saved one.
type ScanReport struct {
	*scan.Result
	ScannedAt time.Time     `json:"scannedAt"`
	SavedAt   time.Time     `json:"savedAt,omitzero" doc:"when the scan that changes are counted from was made"`
	Changes   []scan.Change `json:"changes"`
	Swallowed []Swallowed   `json:"swallowed"`
}

// Scan looks for changes in a folder below a datastore's URL, or with "" in its
// top one. Its notes and problems may quote files, so only this once are they given.
func (s *Service) Scan(ctx context.Context, datastoreID, folder string) (ScanReport, error) {
	d, err := s.Datastore(ctx, datastoreID)
	if err != nil {
		return ScanReport{}, err
	}
	transfers, err := catalog.Transfers.All(ctx, s.catalog.Reader(), catalog.TransfersFrom(datastoreID))
	if err != nil {
		return ScanReport{}, err
	}
	_, saved, err := catalog.Scans(ctx, s.catalog.Reader(), datastoreID, folder)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return ScanReport{}, err
	}
	options := scan.Options{Datastore: d.Datastore, Saved: saved.Result}
	for _, t := range transfers {
		options.Entities = append(options.Entities, t.TransferEntity...)
	}
	latest := catalog.Scan{At: catalog.Now()}
	err = s.WithSource(ctx, datastoreID, func(source *engine.Source) (err error) {
		if folder != "" {
			if _, err := keyOf(source, folder); err != nil {
				return invalid.Under("path", err)
			}
			options.Selection.PathNames = []string{folder}
		}
		latest.Result, err = scan.Run(ctx, source, options)
		return err
	})
	if err != nil {
		return ScanReport{}, err
	}
	if err := s.changeScans(ctx, datastoreID, func(tx *sql.Tx) error { return catalog.PutScan(ctx, tx, datastoreID, folder, latest) }); err != nil {
		return ScanReport{}, err
	}
	report, err := s.LatestScan(ctx, datastoreID, folder)
	report.Result = latest.Result.Spelled(remedy.AsField)
	return report, err
}

// LatestScan returns a folder's latest scan again, or [ErrNotFound]. It sends no
// request, and has nothing from inside a file but its columns.
func (s *Service) LatestScan(ctx context.Context, datastoreID, folder string) (ScanReport, error) {
	swallowed, err := s.Swallowed(ctx, datastoreID)
	if err != nil {
		return ScanReport{}, err
	}
	latest, saved, err := catalog.Scans(ctx, s.catalog.Reader(), datastoreID, folder)
	if err != nil {
		return ScanReport{}, err
	}
	changes, err := scan.Diff(saved.Result, latest.Result)
	if err != nil {
		return ScanReport{}, Conflict(err.Error())
	}
	return ScanReport{Result: latest.Result, ScannedAt: latest.At, SavedAt: saved.At, Changes: changes, Swallowed: swallowed}, nil
}

// SaveScan accepts a folder's latest scan, so that later changes count from it. If
// scannedAt is set, it is a [Conflict] for the latest to be any other than that one.
func (s *Service) SaveScan(ctx context.Context, datastoreID, folder string, scannedAt time.Time) (ScanReport, error) {
	err := s.changeScans(ctx, datastoreID, func(tx *sql.Tx) error {
		latest, _, err := catalog.Scans(ctx, tx, datastoreID, folder)
		if err != nil {
			return err
		}
		if !scannedAt.IsZero() && !latest.At.Equal(scannedAt) {
			return Conflict("the folder has been scanned again since; look at the newer scan, and save that")
		}
		return catalog.SaveScan(ctx, tx, datastoreID, folder)
	})
	if err != nil {
		return ScanReport{}, err
	}
	return s.LatestScan(ctx, datastoreID, folder)
}

// changeScans keeps a new scan from coming between looking at the latest and saving it.
func (s *Service) changeScans(ctx context.Context, datastoreID string, change func(*sql.Tx) error) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error {
		if _, err := catalog.Datastores.Lock(ctx, tx, datastoreID); err != nil {
			return err
		}
		return change(tx)
	})
}
