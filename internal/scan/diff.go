package scan

import (
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/engine"
)

// A ChangeKind says what became of a group.
type ChangeKind string

// The kinds of change.
const (
	Appeared       ChangeKind = "appeared"
	Gone           ChangeKind = "gone"
	Folded         ChangeKind = "folded" // its files now belong to an alias, or to a proposed one
	FilesChanged   ChangeKind = "files"
	ColumnsChanged ChangeKind = "columns"
)

// A Change is one difference between two scans.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Name is an alias, or the path of a loose file.
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// Diff returns what has changed since a saved scan, which may be nil.
func Diff(saved, latest *Result) ([]Change, error) {
	if saved == nil {
		saved = &Result{}
	}
	if saved.Version > version {
		return nil, fmt.Errorf("the saved scan is in format %d, from a newer version of sluice; upgrade, or scan and save again", saved.Version)
	}
	changes, before, after := []Change{}, saved.byName(), latest.byName()
	for _, g := range latest.groups() {
		old := before[g.identity()]
		switch {
		case after[g.identity()] != g:
		case old != nil:
			changes = append(changes, compare(old, g)...)
		case g.Wildcard != "" || saved.MoreLoose == 0: // else it may only have been left off the list
			changes = append(changes, Change{Appeared, g.Name, engine.Count(g.Files, "file")})
		}
	}
	wildcards := map[string]string{}
	for _, g := range after {
		if g.Wildcard != "" {
			wildcards[g.Name] = g.Wildcard
		}
	}
	aliases, err := NewAliases(wildcards)
	if err != nil {
		return nil, err
	}
	for _, old := range saved.groups() {
		if before[old.identity()] != old || after[old.identity()] != nil {
			continue
		}
		if claims := aliases.Claim(old.Newest.Path); len(claims) > 0 {
			changes = append(changes, Change{Folded, old.Name, "now part of " + strings.Join(claims, " and ")})
		} else if old.Wildcard != "" || latest.MoreLoose == 0 {
			changes = append(changes, Change{Gone, old.Name, "it had " + engine.Count(old.Files, "file")})
		}
	}
	return changes, nil
}

// identity keeps the alias Orders.csv apart from a file of that name.
func (g *Group) identity() string {
	if g.Wildcard == "" {
		return "file " + g.Name
	}
	return "alias " + g.Name
}

// byName indexes the groups that have files. An alias hides a proposal of its name.
func (r *Result) byName() map[string]*Group {
	index := map[string]*Group{}
	for _, g := range r.groups() {
		if g.Newest != nil && index[g.identity()] == nil {
			index[g.identity()] = g
		}
	}
	return index
}

func compare(old, g *Group) (changes []Change) {
	if names := compareNames(old, g); names != "" || old.Files != g.Files || old.Bytes != g.Bytes || old.Newest.Path != g.Newest.Path || !old.Newest.Modified.Equal(g.Newest.Modified) {
		detail := fmt.Sprintf("%s, was %d; the newest is %s", engine.Count(g.Files, "file"), old.Files, g.Newest.Path) + names
		if g.Wildcard == "" && g.Files == 1 {
			detail = "modified"
		}
		changes = append(changes, Change{FilesChanged, g.Name, detail})
	}
	if differences := append(compareSamples(old.Sample, g.Sample), compareArrivals(old, g)...); len(differences) > 0 {
		changes = append(changes, Change{ColumnsChanged, g.Name, strings.Join(differences, "; ")})
	}
	return changes
}

func compareSamples(old, now Sample) (differences []string) {
	if old.Problem == "" && now.Problem != "" {
		differences = append(differences, "it no longer loads: "+now.Problem)
	}
	if len(old.Columns) == 0 || len(now.Columns) == 0 {
		return differences
	}
	types := map[string]string{}
	for _, c := range old.Columns {
		types[column.Key(c.Name)] = c.Type
	}
	unknown := column.Unknown.String()
	for _, c := range now.Columns {
		switch was, ok := types[column.Key(c.Name)]; {
		case !ok:
			differences = append(differences, fmt.Sprintf("added %q", c.Name))
		case was != c.Type && was != unknown && c.Type != unknown:
			differences = append(differences, fmt.Sprintf("%q was %s and is %s", c.Name, was, c.Type))
		}
		delete(types, column.Key(c.Name))
	}
	for _, c := range old.Columns {
		if _, ok := types[column.Key(c.Name)]; ok {
			differences = append(differences, fmt.Sprintf("removed %q", c.Name))
		}
	}
	return differences
}
