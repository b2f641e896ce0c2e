package service

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/internal/service/catalog"
)

// CreateDatastore saves a new datastore. It sends no request to the store.
func (s *Service) CreateDatastore(ctx context.Context, d catalog.Datastore) (catalog.Datastore, error) {
	d.Record = catalog.NewRecord()
	if err := cmp.Or(checkName(d.Name), s.acceptDatastore(&d, catalog.Stored{})); err != nil {
		return catalog.Datastore{}, err
	}
	return d, s.catalog.Write(ctx, func(tx *sql.Tx) error { return catalog.Datastores.Put(ctx, tx, d) })
}

// acceptDatastore checks a datastore and seals its credentials.
func (s *Service) acceptDatastore(d *catalog.Datastore, earlier catalog.Stored) error {
	if err := s.permitDatastore(d.Datastore); err != nil {
		return err
	}
	return cmp.Or(d.Validate(), s.seal(datastoreLogin(d), earlier))
}

// Datastore returns one datastore.
func (s *Service) Datastore(ctx context.Context, id string) (catalog.Datastore, error) {
	return catalog.Datastores.Get(ctx, s.catalog.Reader(), id)
}

// Datastores lists the datastores, oldest first.
func (s *Service) Datastores(ctx context.Context, paging catalog.Paging) (catalog.Page[catalog.Datastore], error) {
	return catalog.Datastores.List(ctx, s.catalog.Reader(), paging)
}

// UpdateDatastore changes a datastore through edit, which is given it as it is
// stored. Credentials that edit leaves nil stay as they are, and an empty map
// removes them. A change that would break one of its transfers is a [Conflict].
func (s *Service) UpdateDatastore(ctx context.Context, id string, edit func(*catalog.Datastore) error) (catalog.Datastore, error) {
	var d catalog.Datastore
	err := s.catalog.Write(ctx, func(tx *sql.Tx) (err error) {
		if d, err = catalog.Datastores.Lock(ctx, tx, id); err != nil {
			return err
		}
		if err := checkETag(ctx, d); err != nil {
			return err
		}
		record, stored, url := d.Record, d.Stored, d.URL
		if err := edit(&d); err != nil {
			return err
		}
		if d.Record = record; d.URL != url {
			stored.Written = nil
		}
		if err := cmp.Or(checkName(d.Name), s.acceptDatastore(&d, stored)); err != nil {
			return err
		}
		if err := catalog.Datastores.Put(ctx, tx, d); err != nil {
			return err
		}
		return stillValid(ctx, tx, catalog.TransfersFrom(id))
	})
	if err != nil {
		return catalog.Datastore{}, err
	}
	return d, nil
}

// SetWildcard adds a filename wildcard to a datastore, or changes an alias's.
func (s *Service) SetWildcard(ctx context.Context, id, alias, wildcard string) (catalog.Datastore, error) {
	return s.UpdateDatastore(ctx, id, func(d *catalog.Datastore) error {
		if d.Wildcards == nil {
			d.Wildcards = map[string]string{}
		}
		d.Wildcards[alias] = wildcard
		return nil
	})
}

// DeleteWildcard removes an alias that no transfer uses.
func (s *Service) DeleteWildcard(ctx context.Context, id, alias string) (catalog.Datastore, error) {
	// UpdateDatastore would refuse too, but by saying that there is no such alias.
	transfers, err := catalog.Transfers.All(ctx, s.catalog.Reader(), catalog.TransfersFrom(id))
	if err != nil {
		return catalog.Datastore{}, err
	}
	for _, t := range transfers {
		if at := slices.IndexFunc(t.TransferEntity, func(e engine.Entity) bool { return e.Alias == alias }); at >= 0 && alias != "" {
			return catalog.Datastore{}, wouldBreak(t, remedy.Errorf("%v names this wildcard", remedy.Field(fmt.Sprintf("transferEntity[%d].alias", at))))
		}
	}
	return s.UpdateDatastore(ctx, id, func(d *catalog.Datastore) error {
		if d.Wildcards[alias] == "" {
			return fmt.Errorf("wildcard %q: %w", alias, ErrNotFound)
		}
		delete(d.Wildcards, alias)
		return nil
	})
}

// DeleteDatastore deletes a datastore that has no shares. Its files are not touched.
func (s *Service) DeleteDatastore(ctx context.Context, id string) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error {
		if err := lockUnchanged(ctx, tx, catalog.Datastores.Lock, id); err != nil {
			return err
		}
		shares, err := catalog.Shares.All(ctx, tx, catalog.SharesOf(id))
		if err = cmp.Or(err, inUse("datastore", len(shares), "share")); err != nil {
			return err
		}
		return catalog.Datastores.Delete(ctx, tx, id)
	})
}
