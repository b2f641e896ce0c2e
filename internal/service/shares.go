package service

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"os"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// CreateShare saves a new share. It sends no request to the destination.
func (s *Service) CreateShare(ctx context.Context, share catalog.Share) (catalog.Share, error) {
	share.Record = catalog.NewRecord()
	if err := s.catalog.Write(ctx, func(tx *sql.Tx) error { return s.putShare(ctx, tx, &share, catalog.Stored{}) }); err != nil {
		return catalog.Share{}, err
	}
	return share, nil
}

func (s *Service) putShare(ctx context.Context, tx *sql.Tx, share *catalog.Share, earlier catalog.Stored) error {
	if err := cmp.Or(checkName(share.Name), s.acceptDestination(share, earlier)); err != nil {
		return err
	}
	source, err := catalog.Datastores.Lock(ctx, tx, share.Datastore)
	if errors.Is(err, ErrNotFound) {
		return invalid.Fieldf("datastore", "there is no datastore with the id %.40q", share.Datastore)
	} else if err != nil {
		return err
	}
	if !share.Destination.TakesRows() && sameFolder(source.URL, share.Destination.URL) {
		return invalid.Fieldf("destination.url", "that folder is the source itself; choose another")
	}
	return catalog.Shares.Put(ctx, tx, *share)
}

// sameFolder sends no request, so a run may still find two spellings to be one folder.
func sameFolder(source, destination string) bool {
	a, errA := connect.Parse(source)
	b, errB := connect.ParseFolder(destination)
	if errA != nil || errB != nil {
		return false
	}
	if a.Scheme+b.Scheme == "" {
		infoA, errA := os.Stat(a.Path)
		infoB, errB := os.Stat(b.Path)
		if errA == nil && errB == nil {
			return os.SameFile(infoA, infoB)
		}
	}
	return a.Scheme == b.Scheme && a.Host == b.Host && a.User == b.User && maps.Equal(a.Options, b.Options) &&
		strings.TrimSuffix(a.Path, "/") == strings.TrimSuffix(b.Path, "/")
}

// acceptDestination checks a share's destination and seals its credentials.
func (s *Service) acceptDestination(share *catalog.Share, earlier catalog.Stored) error {
	d := share.Destination
	return invalid.Under("destination", cmp.Or(d.Validate(), s.permitDestination(d), s.seal(shareLogin(share), earlier)))
}

// Share returns one share.
func (s *Service) Share(ctx context.Context, id string) (catalog.Share, error) {
	return catalog.Shares.Get(ctx, s.catalog.Reader(), id)
}

// Shares lists a datastore's shares, or with "" all, oldest first.
func (s *Service) Shares(ctx context.Context, datastoreID string, paging catalog.Paging) (catalog.Page[catalog.Share], error) {
	return catalog.Shares.List(ctx, s.catalog.Reader(), paging, catalog.SharesOf(datastoreID))
}

// UpdateShare changes a share as [Service.UpdateDatastore] does a datastore.
func (s *Service) UpdateShare(ctx context.Context, id string, edit func(*catalog.Share) error) (catalog.Share, error) {
	var share catalog.Share
	err := s.catalog.Write(ctx, func(tx *sql.Tx) (err error) {
		if share, err = catalog.Shares.Lock(ctx, tx, id); err != nil {
			return err
		}
		if err := checkETag(ctx, share); err != nil {
			return err
		}
		record, stored, url := share.Record, share.Stored, share.Destination.URL
		if err := edit(&share); err != nil {
			return err
		}
		if share.Record = record; share.Destination.URL != url {
			stored.Written = nil
		}
		if err := s.putShare(ctx, tx, &share, stored); err != nil {
			return err
		}
		return stillValid(ctx, tx, catalog.TransfersOf(id))
	})
	if err != nil {
		return catalog.Share{}, err
	}
	return share, nil
}

// DeleteShare deletes a share that has no transfers. Its destination is not touched.
func (s *Service) DeleteShare(ctx context.Context, id string) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error {
		if err := lockUnchanged(ctx, tx, catalog.Shares.Lock, id); err != nil {
			return err
		}
		transfers, err := catalog.Transfers.All(ctx, tx, catalog.TransfersOf(id))
		if err = cmp.Or(err, inUse("share", len(transfers), "transfer")); err != nil {
			return err
		}
		return catalog.Shares.Delete(ctx, tx, id)
	})
}
