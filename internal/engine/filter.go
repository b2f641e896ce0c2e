package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/pattern"
	"example.com/sluice/store/local"
)

// A Filter picks records. Its zero value picks all.
type Filter struct {
	// Source, if set, keeps the files of one datastore, and Selection then means
	// what it does in a transfer. Otherwise it applies to each record's path.
	Source    Datastore
	Selection Selection
	// Within, if set, keeps the files that one of these selects in any window.
	Within []Selection
	// SourceMayBeAway lets the records of a Source that cannot be opened be told by their URLs.
	SourceMayBeAway bool
	// Files, if set, keeps these: each a record's path or ID, or a file's URL.
	Files []string
	// Members, if set, keeps these files of the Source: each an ID, or as in pathNames.
	Members []string
	// State, Contains and After are as in [ledger.Query].
	State           ledger.State
	Contains, After string
}

// compile splits a filter into what a ledger can answer and what is left.
func (f Filter) compile(ctx context.Context) (ledger.Query, func(ledger.Entry) bool, error) {
	query := ledger.Query{State: f.State, Contains: f.Contains, After: f.After}
	from, err := f.origin(ctx)
	if err != nil {
		return query, nil, err
	}
	query.Prefix = from.prefix
	var own []*pattern.Pattern
	for _, sel := range f.Within {
		sel.ModifiedAfter, sel.ModifiedBefore = "", ""
		p, err := from.Compile(sel, time.Now())
		if err != nil {
			return query, nil, err
		}
		own = append(own, p)
	}
	selection, err := from.Compile(f.Selection, time.Now())
	if err != nil {
		return query, nil, err
	}
	paths, ids := map[string]bool{}, map[string]bool{}
	for _, name := range f.Files {
		paths[name], ids[name] = true, true
		if id, ok := fileID(ctx, name); ok {
			ids[id] = true
		}
	}
	members := map[string]bool{}
	for i, name := range f.Members {
		key, err := from.key(name)
		if ids[name] = true; err == nil && (!from.inexact || !strings.Contains(name, "://")) {
			members[key] = true
		} else if err != nil && !strings.HasPrefix(name, from.prefix) {
			return query, nil, invalid.Under(fmt.Sprintf("files[%d]", i), err)
		}
	}
	return query, func(e ledger.Entry) bool {
		key, ok := from.keyOf(e)
		return ok && (len(f.Members) == 0 || members[key] || ids[e.ID]) &&
			(len(f.Files) == 0 || ids[e.ID] || paths[e.Path]) && selection.Select(key, e.ModTime) &&
			(len(own) == 0 || slices.ContainsFunc(own, func(p *pattern.Pattern) bool { return p.Match(key) }))
	}, nil
}

// fileID returns the ID of the file that a user has named by its URL or local path.
func fileID(ctx context.Context, name string) (string, bool) {
	if !strings.Contains(name, "://") {
		id, err := localID(name)
		return id, err == nil
	}
	source, err := OpenSource(ctx, Datastore{URL: name})
	if err != nil {
		return "", false
	}
	defer source.Close()
	return source.Store.ID(source.path + source.glob), true
}

// An origin tells one datastore's entries from the others in a ledger.
type origin struct {
	scope
	// prefix starts all of their IDs.
	prefix string
	keyOf  func(ledger.Entry) (key string, ok bool)
	// inexact says that keyOf may take in another datastore's entries too.
	inexact bool
}

func (f Filter) origin(ctx context.Context) (origin, error) {
	if f.Source.URL == "" {
		return origin{keyOf: func(e ledger.Entry) (string, bool) { return e.Path, true }}, nil
	}
	if f.SourceMayBeAway {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, statTimeout)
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
	return origin{source.scope, root + source.path, func(e ledger.Entry) (string, bool) { return strings.CutPrefix(e.ID, root) }, false}, nil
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
	}, address.Scheme != ""}, true
}
