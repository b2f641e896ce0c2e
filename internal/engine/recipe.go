package engine

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"example.com/sluice/internal/dest"
)

// recipeFormat is the version of a stored recipe.
const recipeFormat = 1

// A recipe is what it takes to read one of an entity's files again. A table stores it.
type recipe struct {
	Format int `json:"format"`
	// Source is the datastore's URL, without secrets, and absolute if it is local.
	Source      string    `json:"source"`
	Selection   Selection `json:"selection"`
	Reading     Reading   `json:"reading"`
	PathColumns bool      `json:"pathColumns,omitempty"`
}

// describeReading returns how a part's files are read, for its tables to remember.
func (r *Run) describeReading(p *part) (*dest.Reading, error) {
	// Whatever is left of the options shapes the rows of a file.
	shape := p.Loading
	shape.Mode, shape.Key, shape.OrderBy, shape.ReplaceBy, shape.Sequence = "", nil, "", nil, ""
	shape.OnChange, shape.Schema, shape.MaxBadRows, shape.SkipDuplicates = "", "", 0, false
	shape.PartitionBy, shape.FileSize = nil, ""
	options, err := json.Marshal([]any{p.format, shape, p.hasPathColumns()})
	if err != nil {
		return nil, err
	}
	stored := recipe{Format: recipeFormat, Source: r.source.lasting, Reading: *p.format, PathColumns: p.hasPathColumns()}
	stored.Selection = Selection{
		PathNames: p.PathNames, Globs: p.options.Globs, Wildcard: p.options.Wildcard, Timezone: p.Timezone, Dot: p.Dot, IgnoreCase: p.IgnoreCase,
	}
	reading := &dest.Reading{Fingerprint: fmt.Sprintf("%016x", xxh3.Hash(options))}
	reading.Labels = func(id string) ([]dest.Label, bool) {
		key, ok := strings.CutPrefix(id, r.source.Store.ID(""))
		for _, other := range r.parts {
			if ok && other.Table == p.Table && other.whole.Match(key) {
				return other.labels(key), true
			}
		}
		return nil, false
	}
	reading.Recipe, err = json.Marshal(stored)
	return reading, err
}
