// Package service is every operation of `sluice serve`. The REST API and the
// web pages both call it, and hold no rules of their own.
//
// An error that a user can act on is an [*invalid.Field], [ErrNotFound],
// [ErrBadToken], [ErrStale], a [Conflict] or an [Unreachable]. Any other is the
// service's own fault, and belongs in the log rather than in a reply.
//
// No method checks who is calling: see [Service.Authenticate].
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	_ "example.com/sluice/internal/ledger/postgres"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/jobs"
	"example.com/sluice/internal/service/secret"
	_ "example.com/sluice/transfer/driver/all"
)

// RequestTimeout is how long an interface lets an operation take. It allows for a scan of a large folder, or a slow store's retries.
const RequestTimeout = 2 * time.Minute

// ErrNotFound means that there is nothing with the given ID.
var ErrNotFound = catalog.ErrNotFound

// A Conflict is a request that the present state of things does not allow.
type Conflict = jobs.Conflict

// Unreachable is the failure of a user's own store or database.
type Unreachable struct{ Err error }

func (u Unreachable) Error() string { return u.Err.Error() }
func (u Unreachable) Unwrap() error { return u.Err }

// unreachable marks an error from a store or a database, unless it names a field.
func unreachable(err error) error {
	if _, isField := errors.AsType[*invalid.Field](err); err == nil || isField {
		return err
	}
	return Unreachable{err}
}

// HTTPStatus returns the status that stands for an error. With any status but
// 500, the error's text is fit to show.
func HTTPStatus(err error) int {
	switch {
	case errors.As(err, new(*invalid.Field)):
		return http.StatusUnprocessableEntity
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case errors.As(err, new(Unreachable)):
		return http.StatusBadGateway
	case errors.As(err, new(Conflict)):
		return http.StatusConflict
	case errors.Is(err, ErrStale):
		return http.StatusPreconditionFailed
	case errors.Is(err, ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, ErrBadToken):
		return http.StatusUnauthorized
	}
	return http.StatusInternalServerError
}

// Config says how to run a service. Only State is needed.
type Config struct {
	// State is the folder for the catalog, the secret key and file ledgers. A
	// PostgreSQL URL here stands for DB, and then nothing is kept on a disk.
	State string
	// DB is the URL of a PostgreSQL database that takes the catalog and the file
	// ledgers instead, so that several processes can share them.
	DB string
	// Token is accepted besides the stored tokens, and is itself not stored.
	Token string
	// SecretKey encrypts credentials. Without it, a file in State does.
	SecretKey string
	// AllowPaths are the only local folders that may be read or written.
	AllowPaths []string

	// Batches, History and Webhook are as in [jobs.Config].
	Batches int
	History time.Duration
	Webhook string
	// WebhookSecret, if set, signs what is posted to Webhook.
	WebhookSecret string
	Log           *slog.Logger
}

// A Service is safe for concurrent use.
type Service struct {
	// Log and Metrics are for whatever serves the operations too.
	Log     *slog.Logger
	Metrics *prometheus.Registry

	config  Config
	paths   pathPolicy
	key     *secret.Key
	catalog *catalog.Catalog
	runner  *jobs.Runner
}

// Open opens the catalog. Runs stay queued until some process calls [Service.Start].
func Open(ctx context.Context, config Config) (*Service, error) {
	connect.ServeOthers()
	folder, err := config.ownFolder()
	if err != nil {
		return nil, err
	}
	s := &Service{config: config, Log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), Metrics: prometheus.NewRegistry()}
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if u, err := url.Parse(config.Webhook); config.Webhook != "" && (err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http") {
		return nil, invalid.Fieldf("webhook", "give an https:// or http:// URL")
	}
	webhookKey, err := jobs.WebhookKey(config.WebhookSecret)
	if err != nil {
		return nil, err
	}
	if s.paths, err = newPathPolicy(config.AllowPaths, folder); err != nil {
		return nil, err
	}
	if config.SecretKey != "" {
		s.key, err = secret.NewKey(config.SecretKey)
	} else {
		s.key, err = secret.LoadKey(filepath.Join(folder, "secret.key"))
	}
	if err != nil {
		return nil, err
	}
	if s.catalog, err = catalog.Open(ctx, folder, config.DB); err != nil {
		return nil, err
	}
	s.runner, err = jobs.New(jobs.Config{
		Catalog: s.catalog, Key: s.key, Folder: folder, State: config.State, LedgerDB: config.DB, Permit: s.permit,
		Batches: config.Batches, History: config.History, Webhook: config.Webhook, WebhookKey: webhookKey, Log: s.Log, Metrics: s.Metrics,
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ownFolder returns the folder for the service's own files. If State is a database there is none, and it sets DB.
func (c *Config) ownFolder() (string, error) {
	switch {
	case !engine.InDatabase(c.State):
		return filepath.Join(c.State, "service"), nil
	case c.DB != "" && c.DB != c.State:
		return "", invalid.Fieldf("db", "it and the state name two databases; give only one")
	case c.SecretKey == "":
		return "", invalid.Fieldf("state", "a database has no place for the secret key; set $SLUICE_SECRET_KEY")
	}
	c.DB = c.State
	return "", nil
}

// Start begins to carry out runs. When ctx ends it winds down, and wait returns.
func (s *Service) Start(ctx context.Context) (wait func(), err error) {
	if err := s.checkKey(ctx); err != nil {
		return nil, err
	}
	return s.runner.Start(ctx)
}

// Close closes the catalog.
func (s *Service) Close() error { return s.catalog.Close() }

// Health returns nil if the catalog can be reached.
func (s *Service) Health(ctx context.Context) error { return s.catalog.Ping(ctx) }

// SigningKey returns 32 secret bytes for a purpose such as "cookie name". They are
// the same after a restart, and in every process that has the same secret key.
func (s *Service) SigningKey(purpose string) []byte { return s.key.Derive("signing " + purpose) }

// maxNameLength is more than a list or a page can show.
const maxNameLength = 200

func checkName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return invalid.Fieldf("name", "give it a name")
	case len([]rune(name)) > maxNameLength || strings.ContainsFunc(name, unicode.IsControl):
		return invalid.Fieldf("name", "use one line of at most %d characters", maxNameLength)
	}
	return nil
}

// inUse refuses to delete something that others depend on.
func inUse(what string, users int, noun string) error {
	if users == 0 {
		return nil
	}
	return Conflict(fmt.Sprintf("the %s still has %s; delete them first", what, engine.Count(int64(users), noun)))
}
