package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/internal/ledger"
)

// A reopener finds files that a table has loaded before and must read again.
type reopener struct {
	// known is the datastore at hand. Its secrets go to no other server.
	known  Datastore
	permit func(connect.Address) error

	mu      sync.Mutex
	sources map[string]*Source // by URL
	parts   map[string]*part   // by URL and recipe
}

// reopen is a [load.Reopen].
func (o *reopener) reopen(ctx context.Context, stored json.RawMessage, e ledger.Entry) (dest.File, error) {
	var how recipe
	if err := json.Unmarshal(stored, &how); err != nil || how.Format != recipeFormat {
		return dest.File{}, errors.New("a newer sluice loaded it; upgrade this one")
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// The file may have been relocated since the recipe was stored.
	var failure error
	for _, url := range []string{o.known.URL, how.Source, strings.TrimSuffix(e.ID, e.Path)} {
		if url == "" {
			continue
		}
		source, err := o.open(ctx, url)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		if key, ok := strings.CutPrefix(e.ID, source.Store.ID("")); ok && source.Below(key) == e.Path {
			return o.file(ctx, source, key, how, url+string(stored))
		}
	}
	return dest.File{}, cmp.Or(failure, fmt.Errorf("it is not in %s", how.Source))
}

func (o *reopener) open(ctx context.Context, url string) (*Source, error) {
	if source := o.sources[url]; source != nil {
		return source, nil
	}
	address, err := connect.Parse(url)
	if err == nil && o.permit != nil {
		err = o.permit(address)
	}
	if err != nil {
		return nil, err
	}
	credentials := maps.Clone(o.known.Credentials)
	if known, err := connect.Parse(o.known.URL); err != nil || !known.SameServer(address) {
		logins := pgp.Without(credentials)
		maps.DeleteFunc(credentials, func(name, _ string) bool { return logins[name] != "" })
	}
	source, err := OpenSource(ctx, Datastore{URL: url, Credentials: credentials})
	if err != nil {
		return nil, err
	}
	if o.sources == nil {
		o.sources, o.parts = map[string]*Source{}, map[string]*part{}
	}
	source.glob, o.sources[url] = "", source // a recipe has its own
	return source, nil
}

func (o *reopener) file(ctx context.Context, source *Source, key string, how recipe, cacheKey string) (dest.File, error) {
	p := o.parts[cacheKey]
	if p == nil {
		p = &part{Entity: Entity{Selection: how.Selection, PathColumns: how.PathColumns}, format: &how.Reading}
		if p.format.Keys, p.format.MemberColumn = source.Keys, p.PathColumns; p.PathColumns {
			if err := p.compile(source, nil, Options{Now: time.Now()}); err != nil {
				return dest.File{}, err
			}
		}
		o.parts[cacheKey] = p
	}
	object, err := source.Store.Stat(ctx, key)
	return dest.File{Object: object, Source: source.Store, Path: source.Below(key), Format: p.format, Labels: p.labels(key)}, err
}

func (o *reopener) close() {
	for _, source := range o.sources {
		_ = source.Close() // nothing was written
	}
}
