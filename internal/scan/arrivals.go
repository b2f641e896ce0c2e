package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// maxArrivals is how many of a group's new files are read, and named in a change.
const maxArrivals = 5

// An Arrival is a file that has joined a group without being its newest.
type Arrival struct {
	Path    string   `json:"path"`
	Columns []Column `json:"columns,omitempty"`
}

// namesMissingFrom returns the group's files that another lacks, if that one names all of its own.
func (g *Group) namesMissingFrom(other *Group) []string {
	if other == nil || int64(len(other.Names)) < other.Files {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.Names), func(name string) bool { return slices.Contains(other.Names, name) })
}

func (g *Group) sampleArrivals(ctx context.Context, from store.Store, saved *Group, read func(store.Object) Sample) {
	folder := strings.TrimSuffix(g.Newest.key, g.Newest.Path)
	names := slices.DeleteFunc(g.namesMissingFrom(saved), func(name string) bool { return name == g.Newest.Path })
	for _, name := range names[:min(len(names), maxArrivals)] {
		if object, err := from.Stat(ctx, folder+name); err == nil { // it may have gone again
			g.Arrivals = append(g.Arrivals, Arrival{name, read(object).Columns})
		}
	}
}

// compareNames says which files have come and gone.
func compareNames(old, g *Group) (detail string) {
	list := func(word string, names []string) {
		if len(names) > 0 {
			detail += "; " + word + ": " + strings.Join(names[:min(len(names), maxArrivals)], ", ")
		}
		if more := len(names) - maxArrivals; more > 0 {
			detail += fmt.Sprintf(" and %d more", more)
		}
	}
	list("new", slices.DeleteFunc(g.namesMissingFrom(old), func(name string) bool { return name == g.Newest.Path }))
	list("gone", old.namesMissingFrom(g))
	return detail
}

func compareArrivals(old, g *Group) (differences []string) {
	for _, file := range g.Arrivals {
		found := compareSamples(old.Sample, Sample{Columns: file.Columns})
		if len(found) > 0 && !slices.Contains(old.Names, file.Path) {
			differences = append(differences, "in "+file.Path+", "+strings.Join(found, ", "))
		}
	}
	return differences
}
