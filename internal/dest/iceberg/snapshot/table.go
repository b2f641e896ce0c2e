// Package snapshot reads the manifests of an Iceberg table, and commits new ones.
package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/dest/iceberg/catalog"
)

const (
	// maxCached bounds the entries of manifests that are kept, each of a few KB.
	maxCached = 8192
	// maxRequests is how many files are read or deleted at once.
	maxRequests = 8
)

// A Table is one version of a table. It is safe for concurrent use.
type Table struct {
	*catalog.Metadata
	Name    catalog.Name
	Storage *catalog.Storage

	catalog catalog.Catalog
	cache   *cache
}

// A cache is shared by a table's versions, since the files that it holds never change.
type cache struct {
	sync.Mutex
	listFile string
	list     []iceberg.ManifestFile
	entries  map[string][]iceberg.ManifestEntry
	count    int
}

// Load returns a table's current version, or [catalog.ErrNoTable].
func Load(ctx context.Context, c catalog.Catalog, name catalog.Name) (*Table, error) {
	return named(c, name).Reload(ctx)
}

// Create is [catalog.Catalog.Create].
func Create(ctx context.Context, c catalog.Catalog, name catalog.Name, schema *iceberg.Schema, properties map[string]string) (*Table, error) {
	m, err := c.Create(ctx, name, schema, properties)
	if err != nil {
		return nil, fmt.Errorf("create the table %s: %w", name, err)
	}
	return named(c, name).at(m), nil
}

func named(c catalog.Catalog, name catalog.Name) *Table {
	return &Table{Name: name, Storage: c.Storage(name), catalog: c, cache: new(cache)}
}

func (t *Table) at(m *catalog.Metadata) *Table {
	next := *t
	next.Metadata = m
	return &next
}

// Reload returns the current version of the table that has this name.
func (t *Table) Reload(ctx context.Context) (*Table, error) {
	m, err := t.catalog.Load(ctx, t.Name)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return t.at(m), nil
}

// manifests returns those of a snapshot, which may be nil.
func (t *Table) manifests(ctx context.Context, of *catalog.Snapshot) ([]iceberg.ManifestFile, error) {
	if of == nil {
		return nil, nil
	}
	t.cache.Lock()
	file, list := t.cache.listFile, t.cache.list
	t.cache.Unlock()
	if file == of.ManifestList && file != "" {
		return list, nil
	}
	content, err := t.Storage.Read(ctx, of.ManifestList)
	if err != nil {
		return nil, err
	}
	if list, err = iceberg.ReadManifestList(bytes.NewReader(content)); err != nil {
		return nil, fmt.Errorf("%s: %w", of.ManifestList, err)
	}
	if of == t.Current() {
		t.cache.keepList(of.ManifestList, list)
	}
	return list, nil
}

func (c *cache) keepList(file string, list []iceberg.ManifestFile) {
	c.Lock()
	defer c.Unlock()
	c.listFile, c.list = file, list
}

// entries returns those of a manifest, with the files that it marks as deleted.
func (t *Table) entries(ctx context.Context, m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	c := t.cache
	c.Lock()
	entries, cached := c.entries[m.FilePath()]
	c.Unlock()
	if cached {
		return entries, nil
	}
	content, err := t.Storage.Read(ctx, m.FilePath())
	if err != nil {
		return nil, err
	}
	if entries, err = iceberg.ReadManifest(m, bytes.NewReader(content), false); err != nil {
		return nil, fmt.Errorf("%s: %w", m.FilePath(), err)
	}
	c.Lock()
	defer c.Unlock()
	if c.entries == nil || c.count+len(entries) > maxCached {
		c.entries, c.count = map[string][]iceberg.ManifestEntry{}, 0
	}
	c.entries[m.FilePath()], c.count = entries, c.count+len(entries)
	return entries, nil
}

// each calls visit with the live entries of each manifest, in order.
func (t *Table) each(ctx context.Context, manifests []iceberg.ManifestFile, visit func(iceberg.ManifestFile, []iceberg.ManifestEntry) error) error {
	for some := range slices.Chunk(manifests, maxRequests) {
		read := make([][]iceberg.ManifestEntry, len(some))
		var reading errgroup.Group
		for i, m := range some {
			reading.Go(func() error {
				all, err := t.entries(ctx, m)
				read[i] = slices.DeleteFunc(slices.Clone(all), isDeleted)
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		for i, m := range some {
			if err := visit(m, read[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func isDeleted(e iceberg.ManifestEntry) bool { return e.Status() == iceberg.EntryStatusDELETED }

// liveCount returns how many files a manifest keeps in the table.
func liveCount(m iceberg.ManifestFile) int64 {
	return int64(max(m.AddedDataFiles(), 0)) + int64(max(m.ExistingDataFiles(), 0))
}

func (t *Table) current(ctx context.Context, content iceberg.ManifestContent) ([]iceberg.ManifestFile, error) {
	all, err := t.manifests(ctx, t.Current())
	return slices.DeleteFunc(slices.Clone(all), func(m iceberg.ManifestFile) bool { return m.ManifestContent() != content }), err
}

// Files calls visit with each of the table's data files, or else its delete files.
func (t *Table) Files(ctx context.Context, content iceberg.ManifestContent, visit func(iceberg.ManifestEntry) error) error {
	manifests, err := t.current(ctx, content)
	if err != nil {
		return err
	}
	return t.each(ctx, manifests, func(_ iceberg.ManifestFile, entries []iceberg.ManifestEntry) error {
		for _, e := range entries {
			if err := visit(e); err != nil {
				return err
			}
		}
		return nil
	})
}

// RecentFiles returns the data files of the newest manifests, as many as are cheap to read again.
func (t *Table) RecentFiles(ctx context.Context) (files []iceberg.ManifestEntry, err error) {
	manifests, err := t.current(ctx, iceberg.ManifestContentData)
	if err != nil {
		return nil, err
	}
	var count int64
	manifests = slices.DeleteFunc(manifests, func(m iceberg.ManifestFile) bool {
		count += liveCount(m)
		return count > maxCached/2 || m.PartitionSpecID() != int32(t.DefaultSpecID)
	})
	err = t.each(ctx, manifests, func(_ iceberg.ManifestFile, entries []iceberg.ManifestEntry) error {
		files = append(files, entries...)
		return nil
	})
	return files, err
}

// DeleteFiles removes files that nothing refers to. One that cannot be removed
// is an orphan, which harms nothing.
func (t *Table) DeleteFiles(ctx context.Context, locations []string) {
	var deleting errgroup.Group
	deleting.SetLimit(maxRequests)
	for _, location := range locations {
		deleting.Go(func() error { return t.Storage.Delete(ctx, location) })
	}
	_ = deleting.Wait()
}
