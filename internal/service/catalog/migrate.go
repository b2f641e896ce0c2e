package catalog

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies our migrations and River's. Processes that start together
// take turns.
func (c *Catalog) migrate(ctx context.Context, folder string) error {
	unlock, err := c.lockForMigration(ctx, folder)
	if err != nil {
		return err
	}
	defer unlock()

	dialect := goose.DialectSQLite3
	if c.Shared() {
		dialect = goose.DialectPostgres
		if err := c.createSchema(ctx); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, c.writer, files, goose.WithDisableGlobalRegistry(true),
		goose.WithGoMigrations(goose.NewGoMigration(scrubVersion, &goose.GoFunc{RunTx: scrubScans}, nil)))
	if err != nil {
		return err
	}
	current, known, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("it has version %d, and this sluice knows only up to %d; upgrade sluice", current, known)
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	if current > 0 && current < scrubVersion {
		if err := c.dropOldPages(ctx); err != nil {
			return err
		}
	}
	rivers, err := rivermigrate.New(c.Driver(), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// createSchema looks first, because CREATE SCHEMA IF NOT EXISTS needs the right
// to create one even where an administrator has made it already.
func (c *Catalog) createSchema(ctx context.Context) error {
	var exists bool
	err := c.writer.QueryRowContext(ctx, `SELECT current_schema() IS NOT NULL`).Scan(&exists)
	if err == nil && !exists {
		_, err = c.writer.ExecContext(ctx, `CREATE SCHEMA `+schema)
	}
	return err
}

func (c *Catalog) lockForMigration(ctx context.Context, folder string) (unlock func(), err error) {
	if !c.Shared() {
		lock := flock.New(filepath.Join(folder, "migration.lock"))
		return func() { _ = lock.Unlock() }, lock.Lock()
	}
	conn, err := c.reader.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock(hashtext($1))`, schema); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return func() {
		_, _ = conn.ExecContext(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock_all()`)
		_ = conn.Close()
	}, nil
}
