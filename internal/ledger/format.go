package ledger

import (
	"context"
	"fmt"
)

// formatVersion covers the tables below, the spelling of what they hold, and
// the manifests that a writer leaves among its staged files.
const formatVersion = 2

// firstFormat serves both databases. Names are bytes, since they need not be UTF-8,
// and its indexes follow the order in which files are listed, so that writing
// touches the same few pages however large the ledger grows.
const firstFormat = `
create table sluice_ledger_format (version bigint not null);
insert into sluice_ledger_format values (1);
create table sluice_ledger_destinations (
	destination bigint primary key,
	url         bytea  not null,
	used_at     bigint not null,
	settings    bytea
);
create table sluice_ledger_files (
	destination bigint not null,
	id          bytea  not null,
	state       text   not null,
	version     bytea  not null,
	path        bytea  not null,
	size        bigint not null,
	modified_at bigint not null,
	hash        text   not null,
	row_count   bigint not null,
	error       bytea  not null,
	recorded_at bigint not null,
	copy_path   bytea  not null,
	copy_size   bigint not null,
	held        bytea  not null,
	archivals   bigint not null,
	slot        bytea  not null,
	primary key (destination, id)
) {clustered};
create index sluice_ledger_slots on sluice_ledger_files (destination, slot);
create table sluice_ledger_writers (
	destination bigint not null,
	writer      bigint not null,
	primary key (destination, writer)
) {clustered};
create table sluice_ledger_claims (
	destination bigint not null,
	writer      bigint not null,
	id          bytea  not null,
	path        bytea  not null,
	primary key (destination, writer, id)
) {clustered}`

// secondFormat migrates the first. [addedColumns] reads one that may not be written.
const secondFormat = `
alter table sluice_ledger_files add column read_with text   not null default '';
alter table sluice_ledger_files add column held_size bigint not null default 0;
alter table sluice_ledger_files add column moved     bigint not null default 0;
alter table sluice_ledger_files add column details   text   not null default '';
update sluice_ledger_files set held_size = ` + firstHeldSize + `, moved = ` + firstMoved + `;
create table sluice_ledger_items (
	destination bigint not null,
	queue       bytea  not null,
	batch       text   not null,
	name        bytea  not null,
	value       bytea  not null,
	primary key (destination, queue, batch, name)
) {clustered};
create index sluice_ledger_failures on sluice_ledger_files (state, destination, id) where state = 'failed';
update sluice_ledger_format set version = 2`

// The first format cleared what was held when a file was archived.
const (
	firstHeldSize = "case when held = version or state = 'archived' then size else 0 end"
	firstMoved    = "case when state = 'archived' then 1 else 0 end"
)

// addedColumns are the columns of the second format, or what stands in for them.
func (s scope) addedColumns() (readWith, others string) {
	if s.outdated {
		return "''", firstHeldSize + ", " + firstMoved + ", ''"
	}
	return "read_with", "held_size, moved, details"
}

// prepare brings the ledger to the present format, unless it is only to be read.
func (db *DB) prepare(ctx context.Context) error {
	version, err := db.format(ctx, db.pool)
	switch {
	case err != nil || version == formatVersion:
		return err
	case db.config.ReadOnly && version > 0:
		db.outdated = true
		return nil
	case db.config.ReadOnly:
		err := db.Close()
		db.pool = nil
		return err
	}
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	if err := db.dialect.serialize(ctx, tx, numberFor("schema")); err != nil {
		return err
	}
	if version, err = db.format(ctx, tx); err != nil {
		return err
	}
	for _, step := range []string{firstFormat, secondFormat}[version:] {
		if _, err := tx.ExecContext(ctx, db.dialect.rebind(step)); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// format returns the ledger's format, or zero if it has no tables yet.
func (db *DB) format(ctx context.Context, on querier) (version int, err error) {
	var tables int
	count := db.dialect.rebind("select count(*) from {tables} = 'sluice_ledger_format'")
	if err := on.QueryRowContext(ctx, count).Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	if err := on.QueryRowContext(ctx, "select version from sluice_ledger_format").Scan(&version); err != nil {
		return 0, err
	}
	if version > formatVersion {
		return 0, fmt.Errorf("a newer sluice wrote it (format %d, and this one reads up to %d); upgrade sluice", version, formatVersion)
	}
	return version, nil
}
