package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql"
	"errors"
	"fmt"

	"example.com/sluice/internal/service/catalog"
)

// ErrBadToken means that a token is missing, wrong or revoked.
var ErrBadToken = errors.New("the token is missing, wrong or revoked; `sluice token create` makes one")

// An IssuedToken is a token with its secret, which can be read only this once.
type IssuedToken struct {
	catalog.Token
	Secret string `json:"token"`
}

// A stored token's secret is 130 random bits, so a fast hash is enough.
func hashToken(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// Authenticate returns the token that has this secret, or [ErrBadToken]. The
// caller must keep a read-only token from changing anything.
func (s *Service) Authenticate(ctx context.Context, text string) (catalog.Token, error) {
	hash := hashToken(text)
	if own, ok := s.configuredToken(); ok && subtle.ConstantTimeCompare([]byte(hash), []byte(own.Hash)) == 1 {
		return own, nil
	}
	found, err := catalog.Tokens.All(ctx, s.catalog.Reader(), catalog.WithHash(hash))
	if err != nil || len(found) == 0 {
		return catalog.Token{}, cmp.Or(err, ErrBadToken)
	}
	return found[0], nil
}

// Reauthenticate returns the token with this ID, or [ErrBadToken] if it has been
// revoked or changed since. It is for sessions that began with Authenticate.
func (s *Service) Reauthenticate(ctx context.Context, id string) (catalog.Token, error) {
	if own, ok := s.configuredToken(); ok && own.ID == id {
		return own, nil
	}
	token, err := catalog.Tokens.Get(ctx, s.catalog.Reader(), id)
	if errors.Is(err, ErrNotFound) {
		err = ErrBadToken
	}
	return token, err
}

func (s *Service) configuredToken() (token catalog.Token, ok bool) {
	token = catalog.Token{Name: "SLUICE_TOKEN", Hash: hashToken(s.config.Token)}
	token.ID = fmt.Sprintf("%.16x", s.key.Derive("token "+token.Hash))
	return token, s.config.Token != ""
}

// FirstToken makes a token if there is no way in yet. Otherwise its Secret is empty.
func (s *Service) FirstToken(ctx context.Context) (IssuedToken, error) {
	existing, err := s.Tokens(ctx, catalog.Paging{Limit: 1})
	if err != nil || len(existing.Items) > 0 || s.config.Token != "" {
		return IssuedToken{}, err
	}
	return s.CreateToken(ctx, catalog.Token{Name: "first"})
}

// CreateToken makes a token with the given Name and ReadOnly.
func (s *Service) CreateToken(ctx context.Context, token catalog.Token) (IssuedToken, error) {
	if err := checkName(token.Name); err != nil {
		return IssuedToken{}, err
	}
	text := "sluice_" + rand.Text()
	token.Record, token.Hash = catalog.NewRecord(), hashToken(text)
	return IssuedToken{token, text}, s.catalog.Write(ctx, func(tx *sql.Tx) error { return catalog.Tokens.Put(ctx, tx, token) })
}

// Tokens lists the stored tokens.
func (s *Service) Tokens(ctx context.Context, paging catalog.Paging) (catalog.Page[catalog.Token], error) {
	return catalog.Tokens.List(ctx, s.catalog.Reader(), paging)
}

// RevokeToken deletes a token. It stops working at once, in every process.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	return s.catalog.Write(ctx, func(tx *sql.Tx) error { return catalog.Tokens.Delete(ctx, tx, id) })
}
