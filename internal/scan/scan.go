package scan

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/discover"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

// Options say what to scan.
type Options struct {
	// Datastore gives the aliases, and how files are read.
	Datastore engine.Datastore
	// Selection without globs means the files directly in its folders.
	Selection engine.Selection
	// Entities may say how the files of one alias are read.
	Entities []engine.Entity
	// Reshaping, if set, applies to every sample. Otherwise that of the entry which selects a file does.
	Reshaping reshape.Options
	// Rows is the number of sample rows for each group.
	Rows int
	// Saved, if set, is the scan that this one will be compared with.
	Saved *Result
}

// Run scans a source. It fails if the listing is incomplete, while a file that
// cannot be read only gives its sample a problem.
func Run(ctx context.Context, source *engine.Source, opts Options) (*Result, error) {
	aliases, err := compileAliases(opts.Datastore.Wildcards, opts.Selection.IgnoreCase)
	if err != nil {
		return nil, err
	}
	if err := opts.Datastore.Reading.Validate(); err != nil {
		return nil, err
	}
	selection, folders, err := compile(ctx, source, opts.Selection)
	if err != nil {
		return nil, err
	}
	r := &Result{Version: version, URL: source.Store.URL(""), Aliases: []Group{}, Proposals: []Group{}, Loose: []Group{}, Conflicts: []Conflict{}}
	if paths := selection.Paths(); len(paths) == 1 {
		r.URL = source.Store.URL(paths[0])
	}
	if err := source.CheckLimit(discover.Files(ctx, source.Store, selection, discover.Options{Unsorted: true, KeysOnly: true}), opts.Selection.MaxObjects); err != nil {
		return nil, err
	}
	if err := r.fold(ctx, source, selection, aliases); err != nil {
		return nil, err
	}
	for _, folder := range folders {
		page, err := discover.Browse(ctx, source.Store, folder, "", maxNames)
		if err != nil && !errors.Is(err, store.ErrNotFound) { // one of several paths may be missing
			return nil, err
		}
		for _, inside := range page.Folders {
			r.Folders = append(r.Folders, source.Below(inside))
		}
	}
	if err := r.sample(ctx, source, opts); err != nil {
		return nil, err
	}
	return r, nil
}

// compile returns the selection's pattern, and its folders if it stays at their top.
func compile(ctx context.Context, source *engine.Source, sel engine.Selection) (p *pattern.Pattern, folders []string, err error) {
	now := time.Now()
	if p, err = source.Compile(sel, now); err != nil {
		return nil, nil, err
	}
	opts, err := source.PatternOptions(sel, now)
	if err != nil || len(opts.Globs) > 0 || opts.Wildcard != "" {
		return p, nil, err
	}
	for _, path := range opts.Paths {
		if path != "" && !strings.HasSuffix(path, "/") {
			if _, err := source.Store.Stat(ctx, path); err == nil && len(opts.Paths) == 1 {
				return p, nil, nil // it names one file
			}
			path += "/"
		}
		folders = append(folders, path)
	}
	opts.Globs = []string{"*"}
	p, err = pattern.Compile(opts)
	return p, folders, err
}

// fold lists the selection and sorts its files into groups.
func (r *Result) fold(ctx context.Context, source *engine.Source, selection *pattern.Pattern, aliases Aliases) error {
	index := map[string]int{}
	for i, a := range aliases {
		r.Aliases, index[a.name] = append(r.Aliases, Group{Name: a.name, Wildcard: a.wildcard}), i
	}
	rest := newFamilies()
	for object, err := range discover.Files(ctx, source.Store, selection, discover.Options{Unsorted: true}) {
		if err != nil {
			return err
		}
		key := strings.Clone(object.Key) // so that it does not keep its page alive
		file := File{Path: source.Below(key), Size: object.Size, Modified: object.ModTime.UTC(), key: key, etag: strings.Clone(object.ETag)}
		r.Files, r.Bytes = r.Files+1, r.Bytes+file.Size
		claims := aliases.Claim(file.Path)
		for _, name := range claims {
			r.Aliases[index[name]].add(file, true)
		}
		switch {
		case len(claims) == 0:
			rest.add(file)
		case len(claims) == 1:
		case len(r.Conflicts) < maxConflicts:
			r.Conflicts = append(r.Conflicts, Conflict{file.Path, claims})
		default:
			r.MoreConflicts++
		}
	}
	for i := range r.Aliases {
		r.Aliases[i].sortNames()
	}
	slices.SortFunc(r.Conflicts, func(a, b Conflict) int { return strings.Compare(a.File, b.File) })
	rest.report(r)
	return nil
}

// sample reads the start of each group's newest file.
func (r *Result) sample(ctx context.Context, source *engine.Source, opts Options) error {
	const atOnce = 8
	reshapers, err := opts.reshapers(source)
	if err != nil {
		return err
	}
	var readers errgroup.Group
	readers.SetLimit(atOnce)
	groups, saved := r.groups(), cmp.Or(opts.Saved, &Result{}).byName()
	for _, g := range groups[:min(len(groups), len(r.Aliases)+maxSamples)] {
		if g.Newest == nil {
			continue
		}
		readers.Go(func() error {
			var entity engine.Entity
			if i := slices.IndexFunc(opts.Entities, func(e engine.Entity) bool {
				return e.Alias == g.Name || e.Wildcard != "" && e.Wildcard == g.Wildcard
			}); i >= 0 {
				entity = opts.Entities[i]
			}
			reading := opts.Datastore.ReadingFor(entity)
			reading.Keys = source.Keys
			object := store.Object{Key: g.Newest.key, Size: g.Newest.Size, ModTime: g.Newest.Modified, ETag: g.Newest.etag}
			read := func(object store.Object) Sample {
				return SampleOf(ctx, format.File{Store: source.Store, Object: object, Options: reading}, reshapers.of(object.Key), opts.Rows)
			}
			g.Sample = read(object)
			g.sampleArrivals(ctx, source.Store, saved[g.identity()], read)
			return ctx.Err()
		})
	}
	return readers.Wait()
}
