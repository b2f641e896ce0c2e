package iceberg

import (
	"context"
	"slices"

	"example.com/sluice/internal/dest/iceberg/datafile"
)

// maxSpilled keeps the rewriting of a table with many partitions from filling the temporary folder.
const maxSpilled = 1 << 30

// rewrite adds the rows of a file that stay, unless it can stay itself.
func (d *draft) rewrite(ctx context.Context, f *dataFile) (gone bool, err error) {
	if f.described != nil && f.dead.count() == f.described.Count() {
		return true, nil
	}
	open, err := d.open(ctx, f)
	if err != nil {
		return false, err
	}
	if !f.isEdited() && !slices.ContainsFunc(d.Columns, func(c datafile.Column) bool { return open.Has(datafile.Column{Former: c.Former}) }) {
		return false, nil
	}
	copied, err := d.copyUntouched(ctx, open)
	if err != nil {
		return false, err
	}
	err = open.scan(ctx, d.Columns, func(group int, _, _ int64) bool { return !slices.Contains(copied, group) }, func(rows datafile.Rows, live []int, _ int64) error {
		if len(live) == rows.Len {
			live = nil
		}
		if err := d.add(ctx, d.Layout, rows, live); err != nil {
			return err
		}
		d.writer.Keep(ctx, d.Layout)
		return nil
	})
	if err == nil && d.writer != nil && d.writer.Spilled() > maxSpilled {
		err = d.flush(ctx)
	}
	return true, err
}

// copyUntouched makes a file of the row groups that lose no row, and returns them. The rest
// go into a small file, so the next change to the same rows costs little.
func (d *draft) copyUntouched(ctx context.Context, f *openFile) (groups []int, err error) {
	if !f.committed || f.moves != nil || f.misplaced || int(f.described.SpecID()) != d.Spec.ID() || !f.CanExcerpt(d.Layout) {
		return nil, nil
	}
	var end, rows int64
	for group := range f.Groups() {
		first := end
		if end += f.GroupRows(group); !f.gone.mayHave(first, end) {
			groups, rows = append(groups, group), rows+end-first
		}
	}
	if rows < end/2 || rows == 0 { // there is little to gain for one more file
		return nil, nil
	}
	home, err := d.home(ctx)
	if err != nil {
		return nil, err
	}
	copied, err := f.Excerpt(ctx, groups, home.Storage, home.DataFolder(), d.Layout)
	if err == nil {
		d.adopt(copied, home)
	}
	return groups, err
}
