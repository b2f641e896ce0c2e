package service

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"example.com/sluice/internal/service/catalog"
)

// StartSession returns a secret that stands for a subject, such as a token's ID, for a time.
func (s *Service) StartSession(ctx context.Context, subject string, life time.Duration) (secret string, err error) {
	secret = rand.Text()
	return secret, s.catalog.Write(ctx, func(tx *sql.Tx) error {
		return catalog.PutSession(ctx, tx, hashToken(secret), subject, catalog.Now().Add(life))
	})
}

// SessionSubject returns what a secret stands for, or [ErrBadToken].
func (s *Service) SessionSubject(ctx context.Context, secret string) (string, error) {
	subject, err := catalog.SessionSubject(ctx, s.catalog.Reader(), hashToken(secret))
	if errors.Is(err, ErrNotFound) {
		err = ErrBadToken
	}
	return subject, err
}

// EndSession makes a secret stop working at once, in every process.
func (s *Service) EndSession(ctx context.Context, secret string) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error { return catalog.DeleteSession(ctx, tx, hashToken(secret)) })
}
