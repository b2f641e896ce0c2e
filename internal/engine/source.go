package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/store"
)

// A Source is an open datastore.
type Source struct {
	Store store.Store
	// Keys decrypt its files, and check their signatures. They may be nil.
	Keys *pgp.Keys
	scope
	// url is the datastore's, without secrets or a glob. lasting is the same from any working folder.
	url, lasting  string
	readOnceState readOnceState
}

// OpenSource connects to a datastore.
func OpenSource(ctx context.Context, d Datastore) (*Source, error) {
	address, err := connect.Parse(d.URL)
	if err != nil {
		return nil, invalid.Under("datastore.url", err)
	}
	keys, err := pgp.NewKeys(d.Credentials)
	if err != nil {
		return nil, invalid.Under("datastore.credentials", err)
	}
	place, err := connect.Open(ctx, address, pgp.Without(d.Credentials))
	if err != nil {
		return nil, err
	}
	bare := address
	bare.Glob = ""
	url, lasting := bare.String(), bare.String()
	if address.Scheme == "" {
		lasting = place.Store.ID(place.Path)
	}
	source := &Source{Store: place.Store, readOnceState: newReadOnceState(address, place.Store), Keys: keys, url: url, lasting: lasting, scope: scope{
		path: place.Path, roots: place.Roots, glob: address.Glob, local: address.Scheme == "", wildcards: d.Wildcards,
		oneFile: place.Path != "" && (address.Scheme == "" || address.OnServer()),
	}}
	if err := source.UseState(""); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	return source, nil
}

// Close releases the source's connections.
func (s *Source) Close() error { return s.Store.Close() }

// OnlyFile returns the file that the datastore's URL names, if it names one.
func (s *Source) OnlyFile(ctx context.Context) (store.Object, bool) {
	if s.path == "" || strings.HasSuffix(s.path, "/") {
		return store.Object{}, false
	}
	object, err := s.Store.Stat(ctx, s.path)
	return object, err == nil
}

// display returns a ledger's ID as a user would type it, if it is in this store.
func (s *Source) display(id string) string {
	if key, ok := strings.CutPrefix(id, s.Store.ID("")); ok {
		return s.Store.URL(key)
	}
	return id
}

// Wants returns a test for the keys that might give the transfer something to
// do. It sends no request, so events can be sifted before a run is opened.
func (t Transfer) Wants() (func(key string) bool, error) {
	source, err := t.Datastore.scope()
	if err != nil {
		return nil, err
	}
	parts := make([]part, len(t.TransferEntity))
	for i, e := range t.TransferEntity {
		parts[i].Entity = e
		if parts[i].whole, err = source.Compile(e.Selection, time.Now()); err != nil {
			return nil, err
		}
	}
	return func(key string) bool {
		return slices.ContainsFunc(parts, func(p part) bool { return p.whole.Match(key) || p.isMarker(key) })
	}, nil
}

// Root returns what the ledger's IDs of the datastore's files start with.
func (s *Source) Root() string {
	if _, isTree := s.Store.(store.Tree); isTree {
		return s.Store.ID("") // the folder, also of a single file
	}
	return s.Store.ID(s.folder())
}
