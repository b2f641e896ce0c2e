package scan

import (
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/load/reshape"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/pattern"
)

// reshapeSample takes every column for a new one, since it knows of no table.
func reshapeSample(b *column.Batch, plan *reshape.Plan) error {
	if plan == nil {
		return nil
	}
	file := plan.NewFile()
	if err := file.Apply(b); err != nil {
		return err
	}
	lack, lacks := file.Lacks()
	if !lacks {
		return nil
	}
	var names []string
	for i := range b.Columns {
		names = append(names, b.Columns[i].Name)
	}
	return schema.ExplainLack(lack, names, false).Err()
}

// A reshaper says how the files of one selection are reshaped.
type reshaper struct {
	files *pattern.Pattern
	reshape.Options
}

// reshapers has first the scan's own options, and then those of the entries. Those
// that hide columns come before the rest, since a sample must not show what any would hide.
type reshapers []reshaper

func (o Options) reshapers(source *engine.Source) (reshapers, error) {
	var hiding, others reshapers
	add := func(files *pattern.Pattern, options reshape.Options) error {
		plan, err := options.SamplePlan()
		if plan.Hides() {
			hiding = append(hiding, reshaper{files, options})
		} else if plan != nil {
			others = append(others, reshaper{files, options})
		}
		return err
	}
	if err := add(nil, o.Reshaping); err != nil {
		return nil, err
	}
	for _, e := range o.Entities {
		// An entry that no longer compiles, as when its alias is gone, counts for every file.
		files, _ := source.Compile(e.Selection, time.Now())
		if err := add(files, e.Reshaping); err != nil {
			return nil, err
		}
	}
	return append(hiding, others...), nil
}

// of returns the options for a file, whatever its time.
func (all reshapers) of(key string) reshape.Options {
	for _, r := range all {
		if r.files == nil || r.files.Match(key) {
			return r.Options
		}
	}
	return reshape.Options{}
}
