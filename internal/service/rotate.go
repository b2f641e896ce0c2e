package service

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/secret"
)

// RotateKey encrypts every stored credential with a new key, all at once or not at
// all, and counts the records. If the old key came from a file, the new one then takes
// its place. After a crash it can be called again. The Service is of no use afterwards.
func (s *Service) RotateKey(ctx context.Context, text string) (records int, err error) {
	key, err := secret.NewKey(text)
	if err != nil {
		return 0, err
	}
	release, err := s.runner.Exclude()
	if err != nil {
		return 0, err
	}
	defer release()
	rotate := func(noun, name string, l login) error {
		if _, err := key.Open(l.stored.Sealed, *l.url); err == nil {
			return nil
		}
		credentials, err := s.key.Open(l.stored.Sealed, *l.url)
		if err != nil {
			return fmt.Errorf("nothing was changed, since the credentials of %s %q cannot be read: %w", noun, name, err)
		}
		records++
		l.stored.Sealed, err = key.Seal(credentials, *l.url)
		return err
	}
	err = s.catalog.Write(ctx, func(tx *sql.Tx) error {
		all, err := s.catalog.LockAll(ctx, tx)
		if err != nil {
			return err
		}
		for _, d := range all.Datastores {
			if err := rotate("datastore", d.Name, datastoreLogin(&d)); err != nil {
				return err
			}
			if err := catalog.Datastores.Put(ctx, tx, d); err != nil {
				return err
			}
		}
		for _, share := range all.Shares {
			if err := rotate("share", share.Name, shareLogin(&share)); err != nil {
				return err
			}
			if err := catalog.Shares.Put(ctx, tx, share); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = s.catalog.Flush(ctx) // the old key must not go before the change is on the disk
	}
	if err != nil || s.config.SecretKey != "" {
		return records, err
	}
	return records, key.Save(filepath.Join(s.config.State, "service", "secret.key"))
}
