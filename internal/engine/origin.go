package engine

import (
	"context"
	"path/filepath"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
	"example.com/sluice/store/local"
)

// An origin tells one datastore's entries from the others in a ledger.
type origin struct {
	scope
	// prefix starts all of their IDs.
	prefix string
	keyOf  func(ledger.Entry) (key string, ok bool)
}

func (f Filter) origin(ctx context.Context) (origin, error) {
	if f.Source.URL == "" {
		return origin{keyOf: func(e ledger.Entry) (string, bool) { return e.Path, true }}, nil
	}
	if f.SourceMayBeAway {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, statPatience)
		defer cancel()
	}
	source, err := OpenSource(ctx, f.Source)
	if err != nil {
		if guessed, ok := guessOrigin(f.Source); ok && f.SourceMayBeAway {
			return guessed, nil
		}
		return origin{}, err
	}
	defer source.Close()
	root := source.Store.ID("")
	return origin{source.scope, root + source.path, func(e ledger.Entry) (string, bool) { return strings.CutPrefix(e.ID, root) }}, nil
}

// guessOrigin goes by a datastore's URL alone. Only a server knows its home folder
// and its links, so there it takes any folder whose path ends like the URL's.
func guessOrigin(d Datastore) (origin, bool) {
	address, err := connect.Parse(d.URL)
	if err != nil {
		return origin{}, false
	}
	within, err := d.scope()
	if err != nil {
		return origin{}, false
	}
	prefix, end := address.Scheme+"://", strings.Trim(address.Path, "~/")
	if address.Scheme == "" {
		folder, err := local.Open(filepath.FromSlash(address.Path))
		if err != nil {
			return origin{}, false
		}
		defer folder.Close()
		prefix, end = strings.TrimSuffix(folder.ID(""), "/"), ""
	}
	host, _, _ := strings.Cut(strings.ToLower(address.Host), ":")
	return origin{within, prefix, func(e ledger.Entry) (string, bool) {
		root := strings.TrimSuffix(e.ID, "/"+e.Path)
		if address.Scheme == "" {
			return e.Path, root == prefix || e.ID == prefix
		}
		return within.folder() + e.Path, strings.Contains(root, host) && (strings.HasSuffix(root, end) || strings.HasSuffix(e.ID, end))
	}}, true
}

// Root returns what the ledger's IDs of the datastore's files start with.
func (s *Source) Root() string {
	if _, isTree := s.Store.(store.Tree); isTree {
		return s.Store.ID("") // the folder, also of a single file
	}
	return s.Store.ID(s.folder())
}
