package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/pattern"
)

// A Swallowed is a file that a transfer asks for by name, although a wildcard
// now stands for its whole family. The transfer will miss the others.
type Swallowed struct {
	Transfer string   `json:"transfer"`
	File     string   `json:"file"`
	Alias    string   `json:"alias" doc:"the alias to move the transfer to"`
	Tables   []string `json:"tables,omitempty" doc:"the tables to choose from, if several take files of the family from one folder"`
	Latest   bool     `json:"latest,omitempty" doc:"its table is replaced at each run, so after the move it holds only the latest file"`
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
			rivals := rivalTables(t.TransferEntity, family)
			for _, e := range t.TransferEntity {
				if givenAway(t.TransferEntity, e, alias, family) {
					continue
				}
				members, _ := splitNames(e, family)
				for _, file := range members {
					found = append(found, Swallowed{Transfer: t.ID, File: file, Alias: alias, Tables: rivals, Latest: e.Mode == ledger.Replace})
				}
			}
		}
	}
	return found, nil
}

// A Move names the alias that a transfer is to use.
type Move struct {
	Alias string `json:"alias"`
	Table string `json:"table,omitempty" doc:"the table that gets the family, if several take files of it from one folder; the others keep theirs"`
}

// MoveToAlias has a transfer take a wildcard's whole family in place of the
// members that it names. A ledger knows a file by its URL, however it was
// selected, so those that were delivered are not due again.
func (s *Service) MoveToAlias(ctx context.Context, transferID string, move Move) (catalog.Transfer, error) {
	alias := move.Alias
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
		rivals := rivalTables(t.TransferEntity, family)
		if len(rivals) > 0 && !slices.Contains(rivals, move.Table) {
			return invalid.Fieldf("table", "files of %q go to %s; say which one table gets the whole family", alias, strings.Join(rivals, " and "))
		}
		var entities []engine.Entity
		for _, e := range t.TransferEntity {
			if e.Table != move.Table && slices.Contains(rivals, e.Table) || givenAway(t.TransferEntity, e, alias, family) {
				entities = append(entities, e)
				continue
			}
			if err := checkSnapshot(t.TransferEntity, e, family); err != nil {
				return err
			}
			entities = append(entities, withAlias(e, alias, family)...)
		}
		if !slices.ContainsFunc(entities, func(e engine.Entity) bool { return e.Alias == alias }) {
			return invalid.Fieldf("alias", "the transfer names no file that %q stands for", alias)
		}
		t.TransferEntity = entities
		return nil
	})
}

// foldersOf returns the folders in which an entity names members of a family.
func foldersOf(e engine.Entity, family *pattern.Pattern) (folders []string) {
	members, _ := splitNames(e, family)
	for _, member := range members {
		folder, _ := path.Split(member)
		if folder = cmp.Or(folder, "."); !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(folder string) bool { return slices.Contains(b, folder) })
}

// rivalTables returns the tables that would get the same files if each took the whole family.
func rivalTables(entities []engine.Entity, family *pattern.Pattern) (tables []string) {
	folders := map[string][]string{}
	for _, e := range entities {
		folders[e.Table] = append(folders[e.Table], foldersOf(e, family)...)
	}
	for table, own := range folders {
		for other, theirs := range folders {
			if table != other && overlap(own, theirs) {
				tables = append(tables, table)
				break
			}
		}
	}
	slices.Sort(tables)
	return tables
}

// givenAway reports whether another table has the family in a folder where e names a member.
func givenAway(entities []engine.Entity, e engine.Entity, alias string, family *pattern.Pattern) bool {
	return slices.ContainsFunc(entities, func(other engine.Entity) bool {
		if len(other.PathNames) == 0 {
			other.PathNames = []string{"."}
		}
		return other.Alias == alias && other.Table != e.Table && overlap(other.PathNames, foldersOf(e, family))
	})
}

// checkSnapshot refuses to move a replaced table that is made of several files.
// The whole family would stack its snapshots, and the latest file would be only a part.
func checkSnapshot(entities []engine.Entity, e engine.Entity, family *pattern.Pattern) error {
	members, others := splitNames(e, family)
	if e.Mode != ledger.Replace || e.Latest || len(members) == 0 {
		return nil
	}
	merged := slices.DeleteFunc(slices.Clone(entities), func(other engine.Entity) bool { return other.Table != e.Table })
	if len(members)+len(others) > 1 || len(merged) > 1 {
		return Conflict(fmt.Sprintf("the table %s is replaced by several files at each run, and an alias cannot say which of them belong together; edit the transfer instead", e.Table))
	}
	return nil
}

// withAlias returns the entities that take e's place: one for the alias, in the
// folders of the members that e names, and one for whatever else it names.
func withAlias(e engine.Entity, alias string, family *pattern.Pattern) []engine.Entity {
	members, others := splitNames(e, family)
	if len(members) == 0 {
		return []engine.Entity{e}
	}
	moved := e
	moved.Alias, moved.PathNames, moved.Globs = alias, foldersOf(e, family), nil
	moved.Latest = e.Latest || e.Mode == ledger.Replace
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
