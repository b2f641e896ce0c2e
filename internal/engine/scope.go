package engine

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// A scope is the part of a store that a datastore names. It turns selections
// into patterns without touching the store.
type scope struct {
	path      string   // key of the file or folder that the URL names
	roots     []string // spellings of the store's URL
	glob      string   // the first glob, if the URL carries one
	local     bool
	oneFile   bool // path is known to be a file
	wildcards map[string]string
}

// folder returns the prefix of every key beneath the datastore's URL.
func (s scope) folder() string {
	if s.path == "" || strings.HasSuffix(s.path, "/") {
		return s.path
	}
	return s.path + "/"
}

// Below returns a key's path below the datastore's URL, which its copy keeps.
func (s scope) Below(key string) string {
	if key == s.path {
		return path.Base(key)
	}
	return strings.TrimPrefix(key, s.folder())
}

// key returns the key that one of an entity's pathNames stands for.
func (s scope) key(name string) (string, error) {
	if s.oneFile && (name == "." || name == s.Below(s.path)) {
		return s.path, nil
	}
	outside := fmt.Errorf("%q is not inside the datastore; give a path below its URL", connect.Redact(name))
	key := s.folder() + strings.TrimPrefix(name, "./")
	if name == "." {
		key = s.folder()
	}
	if strings.Contains(name, "://") || s.local && filepath.IsAbs(name) {
		if s.local {
			name = filepath.ToSlash(name)
		}
		i := slices.IndexFunc(s.roots, func(root string) bool { return strings.HasPrefix(name+"/", root) })
		if i < 0 {
			return "", outside
		}
		key = name[min(len(s.roots[i]), len(name)):]
	}
	if !strings.HasPrefix(key+"/", s.folder()) || slices.Contains(strings.Split(key, "/"), "..") {
		return "", outside
	}
	return key, nil
}

// PatternOptions resolves a selection's alias, paths and times.
func (s scope) PatternOptions(sel Selection, now time.Time) (pattern.Options, error) {
	opts := pattern.Options{
		Globs: sel.Globs, Wildcard: sel.Wildcard, Paths: []string{s.path}, Roots: s.roots,
		NoDot: sel.Dot != nil && !*sel.Dot, IgnoreCase: sel.IgnoreCase,
	}
	if s.glob != "" {
		opts.Globs = append([]string{s.glob}, sel.Globs...)
	}
	if sel.Alias != "" {
		if sel.Wildcard != "" {
			return opts, invalid.Fieldf("alias", "give an alias or a wildcard, not both")
		}
		if opts.Wildcard = s.wildcards[sel.Alias]; opts.Wildcard == "" {
			return opts, invalid.Fieldf("alias", "the datastore has no wildcard named %q; it has %q",
				sel.Alias, slices.Sorted(maps.Keys(s.wildcards)))
		}
	}
	if len(sel.PathNames) > 0 {
		opts.Paths = nil
	}
	for i, name := range sel.PathNames {
		key, err := s.key(name)
		if err != nil {
			return opts, invalid.Under(fmt.Sprintf("pathNames[%d]", i), err)
		}
		opts.Paths = append(opts.Paths, key)
	}
	var err error
	opts.Window, err = sel.Window(now)
	return opts, err
}

// Compile returns the pattern of a selection. A mistake is an [*invalid.Field].
func (s scope) Compile(sel Selection, now time.Time) (*pattern.Pattern, error) {
	opts, err := s.PatternOptions(sel, now)
	if err != nil {
		return nil, err
	}
	p, err := pattern.Compile(opts)
	if err != nil {
		return nil, invalid.Under(fieldOf(err, sel, opts), err)
	}
	return p, nil
}

func (d Datastore) scope() (scope, error) {
	if d.URL == "" {
		return scope{}, invalid.Fieldf("", "name a folder, or a URL such as s3://bucket/path/")
	}
	a, err := connect.Parse(d.URL)
	if err == nil {
		err = a.Linked()
	}
	if err != nil {
		return scope{}, err
	}
	return scope{path: a.Key(), roots: a.Roots(), glob: a.Glob, local: a.Scheme == "", wildcards: d.Wildcards}, nil
}
