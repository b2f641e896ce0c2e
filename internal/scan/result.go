// Package scan describes a folder: its files folded into their aliases, with the
// columns of each, and wildcards for the files that no alias covers.
package scan

import (
	"slices"
	"time"
)

// version is the shape of a stored [Result].
const version = 1

// These bound a result, and the memory that it takes, in a folder of any size.
const (
	maxNames     = 1000 // listed for one group
	maxGroups    = 1000 // proposals, and loose files
	maxConflicts = 100
	maxSamples   = 50 // files read beyond one for each alias
)

// A Result is what a scan found. It can be stored as JSON and compared by [Diff].
type Result struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	Files   int64  `json:"files"`
	Bytes   int64  `json:"bytes"`
	// Aliases has a group for each of the datastore's wildcards, by name.
	Aliases []Group `json:"aliases"`
	// Proposals are families among the other files, the largest first.
	Proposals []Group `json:"proposals"`
	// Loose has a group for each file that is left. MoreLoose did not fit.
	Loose     []Group `json:"loose"`
	MoreLoose int64   `json:"moreLoose,omitempty"`
	// Conflicts are files that several aliases claim. MoreConflicts did not fit.
	Conflicts     []Conflict `json:"conflicts"`
	MoreConflicts int64      `json:"moreConflicts,omitempty"`
	// Folders are the first of the folders inside, if the scan stayed out of them.
	Folders []string `json:"folders,omitempty"`
}

// A Group is the files of one alias, or one file by itself.
type Group struct {
	Name     string `json:"name"`
	Wildcard string `json:"wildcard,omitempty"`
	Files    int64  `json:"files"`
	Bytes    int64  `json:"bytes"`
	Newest   *File  `json:"newest,omitempty"`
	// Names has the paths of the files, or of some of them if they are many.
	Names []string `json:"names,omitempty"`
	// Sample is from the newest file.
	Sample Sample `json:"sample,omitzero"`
	// Arrivals have the columns of a few older files that the saved scan did not have.
	Arrivals []Arrival `json:"arrivals,omitempty"`
}

// A Conflict is a file that would be delivered under each of several aliases.
type Conflict struct {
	File    string   `json:"file"`
	Aliases []string `json:"aliases"`
}

// A File is one file of a group.
type File struct {
	// Path is below the datastore's URL.
	Path     string    `json:"path"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`

	key, etag string
}

// isNewer breaks a tie by name, since files that were copied together share a time.
func (f *File) isNewer(other *File) bool {
	return other == nil || f.Modified.After(other.Modified) || f.Modified.Equal(other.Modified) && f.Path > other.Path
}

func (g *Group) add(f File, listed bool) {
	g.Files, g.Bytes = g.Files+1, g.Bytes+f.Size
	if f.isNewer(g.Newest) {
		if g.Newest == nil {
			g.Newest = new(File)
		}
		*g.Newest = f
	}
	if listed && len(g.Names) < maxNames {
		g.Names = append(g.Names, f.Path)
	}
}

func (g *Group) merge(other *Group) {
	g.Files, g.Bytes = g.Files+other.Files, g.Bytes+other.Bytes
	if other.Newest.isNewer(g.Newest) {
		g.Newest = other.Newest
	}
	g.Names = append(g.Names, other.Names...)
}

func (g *Group) sortNames() {
	slices.Sort(g.Names)
	g.Names = g.Names[:min(len(g.Names), maxNames)]
}

// groups returns every group, with the aliases first.
func (r *Result) groups() []*Group {
	var all []*Group
	for _, list := range [][]Group{r.Aliases, r.Proposals, r.Loose} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}
