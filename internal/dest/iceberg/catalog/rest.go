package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/apache/iceberg-go"
)

// A restCatalog speaks Iceberg's REST protocol.
type restCatalog struct {
	*client
	address Address
	// root is the URL that paths follow, and separator joins the levels of a namespace.
	root, separator string
	// config is what the server says of all its tables.
	config map[string]string

	mu       sync.Mutex
	storages map[string]*Storage
}

func openREST(ctx context.Context, a Address) (Catalog, error) {
	client, err := newClient(ctx, a)
	if err != nil {
		return nil, err
	}
	target := a.Server + "/v1/config"
	if warehouse := a.options["warehouse"]; warehouse != "" {
		target += "?warehouse=" + url.QueryEscape(warehouse)
	}
	var reply struct{ Defaults, Overrides map[string]string }
	if err := client.call(ctx, http.MethodGet, target, nil, &reply); err != nil {
		client.close()
		return nil, err
	}
	c := &restCatalog{client: client, address: a, config: merged(reply.Defaults, reply.Overrides), storages: map[string]*Storage{}}
	// The prefix comes ready to be part of a path.
	c.root = strings.TrimSuffix(a.Server+"/v1/"+strings.Trim(c.config["prefix"], "/"), "/")
	c.separator = cmp.Or(c.config["namespace-separator"], "%1F")
	return c, nil
}

func (c *restCatalog) namespaceURL(namespace []string) string {
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		levels[i] = url.PathEscape(level)
	}
	return c.root + "/namespaces/" + strings.Join(levels, c.separator)
}

func (c *restCatalog) tableURL(name Name) string {
	return c.namespaceURL(name.Namespace) + "/tables/" + url.PathEscape(name.Table)
}

// A tableReply is what loading or creating a table returns.
type tableReply struct {
	Metadata json.RawMessage `json:"metadata"`
	grant
}

func (c *restCatalog) accept(name Name, reply tableReply) (*Metadata, error) {
	reply.Config = merged(c.config, reply.Config)
	c.Storage(name).offer(reply.grant)
	return parseMetadata(reply.Metadata)
}

func (c *restCatalog) Load(ctx context.Context, name Name) (*Metadata, error) {
	var reply tableReply
	err := c.call(ctx, http.MethodGet, c.tableURL(name), nil, &reply)
	if statusOf(err) == http.StatusNotFound {
		return nil, ErrNoTable
	} else if err != nil {
		return nil, err
	}
	return c.accept(name, reply)
}

func (c *restCatalog) Create(ctx context.Context, name Name, schema *iceberg.Schema, properties map[string]string) (*Metadata, error) {
	if err := c.createNamespace(ctx, name.Namespace); err != nil {
		return nil, err
	}
	request := clause{"name": name.Table, "schema": schema, "properties": merged(properties, map[string]string{"format-version": fmt.Sprint(FormatVersion)})}
	if location, err := c.locationFor(ctx, name); err != nil {
		return nil, err
	} else if location != "" {
		request["location"] = location
	}
	err := c.call(ctx, http.MethodPost, c.namespaceURL(name.Namespace)+"/tables", request, nil)
	// Some servers vend credentials only on loading. And if creating failed, the table may exist all the same.
	c.Storage(name).expire()
	m, loadErr := c.Load(ctx, name)
	if loadErr != nil {
		return nil, cmp.Or(err, loadErr)
	}
	return m, nil
}

// locationFor places a new table where Glue's own clients do, since Glue chooses no place itself.
func (c *restCatalog) locationFor(ctx context.Context, name Name) (string, error) {
	if c.address.options["sigv4"] != "glue" {
		return "", nil
	}
	var namespace struct{ Properties map[string]string }
	err := c.call(ctx, http.MethodGet, c.namespaceURL(name.Namespace), nil, &namespace)
	if folder := cmp.Or(namespace.Properties["location"], namespace.Properties["locationUri"]); folder != "" {
		return strings.TrimSuffix(folder, "/") + "/" + folderName(name.Table), nil
	}
	return "", err
}

// createNamespace asks first, since many users may create tables but not namespaces.
func (c *restCatalog) createNamespace(ctx context.Context, namespace []string) error {
	if len(namespace) == 0 || statusOf(c.call(ctx, http.MethodGet, c.namespaceURL(namespace), nil, nil)) != http.StatusNotFound {
		return nil
	}
	if err := c.createNamespace(ctx, namespace[:len(namespace)-1]); err != nil {
		return err
	}
	err := c.call(ctx, http.MethodPost, c.root+"/namespaces", clause{"namespace": namespace, "properties": clause{}}, nil)
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

func (c *restCatalog) Commit(ctx context.Context, name Name, change Change) (*Metadata, error) {
	var reply tableReply
	err := c.call(ctx, http.MethodPost, c.tableURL(name), clause{
		"identifier": clause{"namespace": name.Namespace, "name": name.Table}, "requirements": change.requirements(), "updates": change.updates(),
	}, &reply)
	switch status := statusOf(err); {
	case err == nil:
		if m, err := parseMetadata(reply.Metadata); err == nil && m.Snapshot(&change.Snapshot.ID) != nil {
			return m, nil
		}
		return nil, fmt.Errorf("%w: its reply lacks the new snapshot", ErrUnknownOutcome)
	case status == http.StatusConflict || status == http.StatusNotFound:
		return nil, fmt.Errorf("%w: %w", ErrConflict, err)
	case status/100 == 4 && status != http.StatusRequestTimeout:
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
}

func (c *restCatalog) TryWriting(ctx context.Context) (err error) {
	top, err := c.namespaces(ctx)
	if err != nil {
		return err
	}
	name := Name{[]string{trialName()}, trialName()}
	if len(top.Namespaces) > 0 {
		name.Namespace = top.Namespaces[0]
	}
	m, err := c.Create(ctx, name, iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "n", Type: iceberg.Int64Type{}}), nil)
	if err == nil {
		err = errors.Join(c.Storage(name).tryWriting(ctx, m.DataFolder()), c.drop(ctx, name))
	}
	if len(top.Namespaces) == 0 {
		err = cmp.Or(err, c.call(ctx, http.MethodDelete, c.namespaceURL(name.Namespace), nil, nil))
	}
	return err
}

func (c *restCatalog) drop(ctx context.Context, name Name) error {
	// S3 Tables drops only with a purge, and Polaris by default only without.
	err := c.call(ctx, http.MethodDelete, c.tableURL(name)+"?purgeRequested=true", nil, nil)
	if status := statusOf(err); status == http.StatusForbidden || status == http.StatusBadRequest {
		err = c.call(ctx, http.MethodDelete, c.tableURL(name), nil, nil)
	}
	if statusOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// A page is part of a list of namespaces or tables.
type page struct {
	Namespaces  [][]string
	Identifiers []struct{ Name string }
	Next        string `json:"next-page-token"`
}

func (c *restCatalog) list(ctx context.Context, target string) (all page, err error) {
	for query := ""; ; {
		var p page
		if err := c.call(ctx, http.MethodGet, target+query, nil, &p); err != nil {
			return all, err
		}
		all.Namespaces, all.Identifiers = append(all.Namespaces, p.Namespaces...), append(all.Identifiers, p.Identifiers...)
		next := "?pageToken=" + url.QueryEscape(p.Next)
		if p.Next == "" {
			return all, nil
		} else if next == query {
			return all, errors.New("the catalog repeats a page of its list")
		}
		query = next
	}
}

// namespaces returns all the top-level ones, or else the URL's if that exists.
func (c *restCatalog) namespaces(ctx context.Context) (page, error) {
	own := c.address.Namespace()
	if own == nil {
		return c.list(ctx, c.root+"/namespaces")
	}
	err := c.call(ctx, http.MethodGet, c.namespaceURL(own), nil, nil)
	if statusOf(err) == http.StatusNotFound {
		return page{}, nil
	}
	return page{Namespaces: [][]string{own}}, err
}

func (c *restCatalog) Tables(ctx context.Context) (tables []Name, err error) {
	top, err := c.namespaces(ctx)
	if err != nil {
		return nil, err
	}
	for _, namespace := range top.Namespaces {
		inside, err := c.list(ctx, c.namespaceURL(namespace)+"/tables")
		if err != nil && statusOf(err) != http.StatusForbidden {
			return nil, err
		}
		for _, id := range inside.Identifiers {
			tables = append(tables, Name{namespace, id.Name})
		}
	}
	return tables, nil
}

func (c *restCatalog) Storage(name Name) *Storage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.storages[name.String()] == nil {
		c.storages[name.String()] = &Storage{address: c.address, renew: func(ctx context.Context) error {
			_, err := c.Load(ctx, name)
			return err
		}}
	}
	return c.storages[name.String()]
}

func (c *restCatalog) Close() error {
	for _, s := range c.storages {
		s.close()
	}
	c.close()
	return nil
}
