package catalog

import (
	"database/sql"
	"errors"
	"testing"
	"time"
)

func TestASessionLastsUntilItExpiresOrIsDeleted(t *testing.T) {
	onBoth(t, func(t *testing.T, open func() (*Catalog, error)) {
		ctx, later := t.Context(), Now().Add(time.Hour)
		c, err := open()
		must(t, err)
		must(t, c.Write(ctx, func(tx *sql.Tx) error {
			return errors.Join(PutSession(ctx, tx, "live", "me", later), PutSession(ctx, tx, "deleted", "me", later),
				DeleteSession(ctx, tx, "deleted"), PutSession(ctx, tx, "expired", "me", Now().Add(-time.Hour)))
		}))
		if subject, err := SessionSubject(ctx, c.Reader(), "live"); subject != "me" || err != nil {
			t.Errorf("the live session: %q, %v", subject, err)
		}
		for _, hash := range []string{"deleted", "expired"} {
			if _, err := SessionSubject(ctx, c.Reader(), hash); !errors.Is(err, ErrNotFound) {
				t.Errorf("the %s session: %v", hash, err)
			}
		}
	})
}
