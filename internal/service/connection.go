package service

import (
	"cmp"
	"context"

	"example.com/sluice/internal/check"
	"example.com/sluice/internal/service/catalog"
)

// A Connection is the result of a test, one step at a time.
type Connection struct {
	OK    bool         `json:"ok"`
	Steps []check.Step `json:"steps"`
}

// TestDatastore checks that a datastore can be listed and read. It may be a new
// one, or one that was read from the service and perhaps edited since.
func (s *Service) TestDatastore(ctx context.Context, d catalog.Datastore) (Connection, error) {
	if err := cmp.Or(s.acceptDatastore(&d, d.Stored), s.unseal(datastoreLogin(&d))); err != nil {
		return Connection{}, err
	}
	return testConnection(ctx, datastoreLogin(&d), check.AsSource), nil
}

// TestDestination checks that a share's destination can be written. The share
// may be new or edited too, and needs no name or datastore.
func (s *Service) TestDestination(ctx context.Context, share catalog.Share) (Connection, error) {
	if err := cmp.Or(s.acceptDestination(&share, share.Stored), s.unseal(shareLogin(&share))); err != nil {
		return Connection{}, err
	}
	return testConnection(ctx, shareLogin(&share), check.AsDestination), nil
}

func testConnection(ctx context.Context, l login, use check.Use) Connection {
	steps := check.URL(ctx, *l.url, *l.credentials, check.Options{Use: use})
	return Connection{OK: check.Passed(steps), Steps: steps}
}
