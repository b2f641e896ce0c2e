package service

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/pattern"
)

// A Swallowed is a file that a transfer asks for by name, although a wildcard
// now stands for its whole family. The transfer will miss the others.
type Swallowed struct {
	Transfer string `json:"transfer"`
	File     string `json:"file"`
	Alias    string `json:"alias" doc:"the alias to move the transfer to"`
}

// Swallowed finds such files in all of a datastore's transfers. It sends no request.
func (s *Service) Swallowed(ctx context.Context, datastoreID string) ([]Swallowed, error) {
	d, err := s.Datastore(ctx, datastoreID)
	if err != nil {
		return nil, err
	}
	transfers, err := catalog.Transfers.All(ctx, s.catalog.Reader(), catalog.TransfersFrom(datastoreID))
	if err != nil {
		return nil, err
	}
	found := []Swallowed{}
	for _, alias := range slices.Sorted(maps.Keys(d.Wildcards)) {
		family, err := pattern.Compile(pattern.Options{Wildcard: d.Wildcards[alias]})
		if err != nil {
			return nil, err
		}
		for _, t := range transfers {
			for _, e := range t.TransferEntity {
				members, _ := splitNames(e, family)
				for _, file := range members {
					found = append(found, Swallowed{Transfer: t.ID, File: file, Alias: alias})
				}
			}
		}
	}
	return found, nil
}

// MoveToAlias has a transfer take a wildcard's whole family in place of the
// members that it names. A ledger knows a file by its URL, however it was
// selected, so those that were delivered are not due again.
func (s *Service) MoveToAlias(ctx context.Context, transferID, alias string) (catalog.Transfer, error) {
	t, err := s.Transfer(ctx, transferID)
	if err != nil {
		return t, err
	}
	route, err := catalog.RouteOf(ctx, s.catalog.Reader(), t.Share)
	if err != nil {
		return t, err
	}
	wildcard, ok := route.Datastore.Wildcards[alias]
	if !ok {
		return t, invalid.Fieldf("alias", "the datastore has no wildcard named %q", alias)
	}
	family, err := pattern.Compile(pattern.Options{Wildcard: wildcard})
	if err != nil {
		return t, err
	}
	return s.UpdateTransfer(ctx, transferID, func(t *catalog.Transfer) error {
		var entities []engine.Entity
		for _, e := range t.TransferEntity {
			entities = append(entities, withAlias(e, alias, family)...)
		}
		if !slices.ContainsFunc(entities, func(e engine.Entity) bool { return e.Alias == alias }) {
			return invalid.Fieldf("alias", "the transfer names no file that %q stands for", alias)
		}
		t.TransferEntity = entities
		return nil
	})
}

// withAlias returns the entities that take e's place: one for the alias, in the
// folders of the members that e names, and one for whatever else it names.
func withAlias(e engine.Entity, alias string, family *pattern.Pattern) []engine.Entity {
	members, others := splitNames(e, family)
	if len(members) == 0 {
		return []engine.Entity{e}
	}
	moved := e
	moved.Alias, moved.PathNames, moved.Globs = alias, nil, nil
	for _, member := range members {
		folder, _ := path.Split(member)
		if folder == "" {
			folder = "."
		}
		if !slices.Contains(moved.PathNames, folder) {
			moved.PathNames = append(moved.PathNames, folder)
		}
	}
	if slices.Equal(moved.PathNames, []string{"."}) {
		moved.PathNames = nil
	}
	if len(others) == 0 {
		return []engine.Entity{moved}
	}
	e.PathNames, e.Globs = others, nil
	return []engine.Entity{moved, e}
}

// splitNames sorts the paths that an entity names into a family's members and
// the others. An entity that selects by pattern names none.
func splitNames(e engine.Entity, family *pattern.Pattern) (members, others []string) {
	if e.Alias != "" || e.Wildcard != "" || e.IgnoreCase && len(e.Globs) > 0 {
		return nil, nil
	}
	paths := e.PathNames
	if len(e.Globs) > 0 {
		paths = nil
		for _, glob := range e.Globs {
			name, ok := literal(glob)
			if !ok {
				return nil, nil
			}
			if len(e.PathNames) == 0 || strings.Contains(name, "://") {
				paths = append(paths, name)
				continue
			}
			for _, folder := range e.PathNames {
				paths = append(paths, strings.TrimSuffix(folder, "/")+"/"+name)
			}
		}
	}
	for _, p := range paths {
		if _, name := path.Split(p); name != "" && family.Match(name) {
			members = append(members, p)
		} else {
			others = append(others, p)
		}
	}
	return members, others
}

// literal returns the one name that a glob stands for, if it has no wildcards.
func literal(glob string) (name string, ok bool) {
	name = regexp.MustCompile(`\\(.)`).ReplaceAllString(glob, "$1")
	return strings.TrimPrefix(name, "./"), pattern.Quote(name) == glob || !strings.ContainsAny(glob, `*?[{(!\`)
}
