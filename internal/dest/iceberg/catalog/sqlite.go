package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"
	_ "modernc.org/sqlite" // the driver

	"example.com/sluice/internal/ledger/sqltext"
	"example.com/sluice/internal/scratch"
	"example.com/sluice/store"
)

// sqlTables are those of Iceberg's JDBC catalog, which pyiceberg also keeps.
const sqlTables = `
CREATE TABLE IF NOT EXISTS iceberg_tables (
	catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
	metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),
	PRIMARY KEY (catalog_name, table_namespace, table_name));
CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
	catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000),
	PRIMARY KEY (catalog_name, namespace, property_key))`

const (
	defaultCatalogName = "default"
	isTable            = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ?"
)

// An sqlCatalog points at each table's current file of metadata.
type sqlCatalog struct {
	address  Address
	readOnly bool
	storage  *Storage

	mu sync.Mutex
	// db is nil while the file does not exist.
	db   *sql.DB
	name string
	// latest saves reading a table's metadata again.
	latest map[string]*Metadata
}

func openSQLite(ctx context.Context, a Address, readOnly bool) (Catalog, error) {
	c := &sqlCatalog{address: a, readOnly: readOnly, storage: &Storage{address: a}, latest: map[string]*Metadata{}}
	_, err := c.connect(ctx, false)
	return c, err
}

// connect returns nil if there is no catalog and none is to be created.
func (c *sqlCatalog) connect(ctx context.Context, create bool) (*sql.DB, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file := filepath.Join(c.address.Folder, "catalog.db")
	if c.db != nil {
		return c.db, nil
	}
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && !create {
		return nil, nil
	}
	if err := os.MkdirAll(c.address.Folder, 0o777); err != nil {
		return nil, err
	}
	// Without "extra", a power cut can bring the journal back and undo a commit.
	options := url.Values{"_pragma": {"busy_timeout(120000)", "synchronous(extra)", fmt.Sprintf("query_only(%t)", c.readOnly)}}
	db, err := sql.Open("sqlite", sqltext.SQLiteURL(file, options.Encode()))
	if err != nil {
		return nil, err
	}
	var tables int
	err = db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_master WHERE name IN ('iceberg_tables', 'iceberg_namespace_properties')").Scan(&tables)
	if err == nil && tables < 2 {
		if !create {
			return nil, db.Close()
		}
		_, err = db.ExecContext(ctx, sqlTables)
	}
	if err == nil {
		c.name, err = catalogName(ctx, db, c.address.options["catalog"])
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file, err), db.Close())
	}
	c.db = db
	return db, nil
}

// catalogName picks among the catalogs that one file can hold.
func catalogName(ctx context.Context, db *sql.DB, given string) (string, error) {
	names, err := texts(ctx, db, "SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties")
	switch {
	case given != "" || len(names) == 0 || slices.Contains(names, defaultCatalogName):
		return cmp.Or(given, defaultCatalogName), err
	case len(names) > 1:
		return "", fmt.Errorf("it holds the catalogs %s; choose one with ?catalog=NAME", strings.Join(names, ", "))
	}
	return names[0], err
}

// texts returns the one column of a query.
func texts(ctx context.Context, db *sql.DB, query string, args ...any) (all []string, err error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text sql.NullString
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		all = append(all, text.String)
	}
	return all, rows.Err()
}

// key returns some arguments, followed by those of isTable.
func (c *sqlCatalog) key(name Name, first ...any) []any {
	return append(first, c.name, strings.Join(name.Namespace, "."), name.Table)
}

func (c *sqlCatalog) Load(ctx context.Context, name Name) (*Metadata, error) {
	db, err := c.connect(ctx, false)
	if db == nil {
		return nil, cmp.Or(err, ErrNoTable)
	}
	for missing := ""; ; {
		files, err := texts(ctx, db, "SELECT metadata_location FROM iceberg_tables"+isTable, c.key(name)...)
		if len(files) == 0 || err != nil {
			return nil, cmp.Or(err, ErrNoTable)
		}
		if m := c.remember(name, nil); m != nil && m.file == files[0] {
			return m, nil
		}
		m, err := c.storage.ReadMetadata(ctx, files[0])
		if !errors.Is(err, store.ErrNotFound) || files[0] == missing {
			c.remember(name, m)
			return m, err
		}
		missing = files[0] // later commits may have deleted it
	}
}

// remember keeps m, unless it is nil, and returns what is kept.
func (c *sqlCatalog) remember(name Name, m *Metadata) *Metadata {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m != nil {
		c.latest[name.String()] = m
	}
	return c.latest[name.String()]
}

func (c *sqlCatalog) Create(ctx context.Context, name Name, schema *iceberg.Schema, properties map[string]string) (*Metadata, error) {
	db, err := c.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	namespace := strings.Join(name.Namespace, ".")
	chosen, err := texts(ctx, db, "SELECT property_value FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ? AND property_key = 'location'", c.name, namespace)
	if err != nil {
		return nil, err
	}
	folder := cmp.Or(append(chosen, c.address.warehouse+"/"+folderName(namespace))...)
	m := &Metadata{
		FormatVersion: FormatVersion, UUID: uuid.NewString(), Location: strings.TrimSuffix(folder, "/") + "/" + folderName(name.Table),
		LastUpdated: time.Now().UnixMilli(), LastColumnID: schema.HighestFieldID(), Schemas: []*iceberg.Schema{schema}, CurrentSchemaID: schema.ID,
		LastPartitionID: NoPartitionID, Specs: []iceberg.PartitionSpec{iceberg.NewPartitionSpec()}, Properties: merged(properties, nil),
		Snapshots: []Snapshot{}, Refs: map[string]Ref{}, SnapshotLog: []snapshotLogItem{}, Earlier: []EarlierVersion{},
		text: []byte(`{"sort-orders":[{"order-id":0,"fields":[]}],"default-sort-order-id":0}`),
	}
	if err := c.write(ctx, m, 0); err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, "INSERT OR IGNORE INTO iceberg_namespace_properties VALUES (?, ?, 'exists', 'true')", c.name, namespace); err != nil {
		return nil, err
	}
	err = c.point(ctx, name, m, "INSERT OR IGNORE INTO iceberg_tables (metadata_location, catalog_name, table_namespace, table_name) VALUES (?, ?, ?, ?)", c.key(name, m.file))
	if errors.Is(err, ErrConflict) {
		return c.Load(ctx, name)
	}
	return m, err
}

// folderName avoids the characters that engines read in different ways in a location.
func folderName(name string) string {
	return strings.ReplaceAll(url.QueryEscape(strings.ReplaceAll(name, "~", "~7E")), "%", "~")
}

// write stores a version of a table's metadata.
func (c *sqlCatalog) write(ctx context.Context, m *Metadata, version int) (err error) {
	m.file = fmt.Sprintf("%s/%05d-%s.metadata.json", m.MetadataFolder(), version, uuid.NewString())
	if m.text, err = m.encode(); err != nil {
		return err
	}
	return c.storage.Write(ctx, m.file, m.text)
}

// point runs a statement that makes m the current version, or else changes no row.
func (c *sqlCatalog) point(ctx context.Context, name Name, m *Metadata, statement string, args []any) error {
	result, err := c.db.ExecContext(ctx, statement, args...)
	var changed int64
	if err == nil {
		changed, err = result.RowsAffected()
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	if changed == 0 {
		_ = c.storage.Delete(ctx, m.file) // or it is an orphan, which harms nothing
		return ErrConflict
	}
	c.remember(name, m)
	return nil
}

func (c *sqlCatalog) Commit(ctx context.Context, name Name, change Change) (*Metadata, error) {
	current, err := c.Load(ctx, name)
	if errors.Is(err, ErrNoTable) || err == nil && !change.Fits(current) {
		return nil, ErrConflict
	} else if err != nil {
		return nil, err
	}
	number, _, _ := strings.Cut(path.Base(current.file), "-")
	version, _ := strconv.Atoi(number)
	next := change.apply(current)
	if err := c.write(ctx, next, version+1); err != nil {
		return nil, err
	}
	err = c.point(ctx, name, next, "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?"+isTable+" AND metadata_location = ?",
		append(c.key(name, next.file, current.file), current.file))
	if err != nil {
		return nil, err
	}
	if next.Properties["write.metadata.delete-after-commit.enabled"] == "true" {
		for _, dropped := range current.Earlier[:len(current.Earlier)+1-len(next.Earlier)] {
			_ = c.storage.Delete(ctx, dropped.File) // as above
		}
	}
	return next, nil
}

func (c *sqlCatalog) TryWriting(ctx context.Context) error {
	for _, folder := range c.address.LocalFolders() {
		if err := scratch.TryFolder(folder); err != nil {
			return err
		}
	}
	if !strings.HasPrefix(c.address.warehouse, "file:") {
		if err := c.storage.tryWriting(ctx, c.address.warehouse); err != nil {
			return err
		}
	}
	db, err := c.connect(ctx, false)
	if db != nil {
		_, err = db.ExecContext(ctx, "DELETE FROM iceberg_tables WHERE table_name = ?", trialName())
	}
	return err
}

func (c *sqlCatalog) Tables(ctx context.Context) (tables []Name, err error) {
	db, err := c.connect(ctx, false)
	if db == nil {
		return nil, err
	}
	all, err := texts(ctx, db, "SELECT table_namespace || '.' || table_name FROM iceberg_tables WHERE catalog_name = ? ORDER BY 1", c.name)
	for _, text := range all {
		if name, err := ParseName(text); err == nil {
			tables = append(tables, name)
		}
	}
	return tables, err
}

func (c *sqlCatalog) Storage(Name) *Storage { return c.storage }

func (c *sqlCatalog) Close() error {
	c.storage.close()
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}
