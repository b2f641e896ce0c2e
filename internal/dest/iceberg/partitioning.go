package iceberg

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/iceberg/catalog"
	"example.com/sluice/internal/dest/iceberg/datafile"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/load/schema"
	"example.com/sluice/internal/remedy"
)

// partitions spells a shape's partitioning as the user would.
func (s shape) partitions() (all []load.Partition) {
	for _, f := range s.Spec.Fields() {
		if at, unit := s.indexOf(f.SourceID()), f.Transform.String(); at >= 0 && unit != "void" {
			all = append(all, load.Partition{Column: s.Columns[at].Name, Unit: strings.TrimPrefix(unit, "identity")})
		}
	}
	return all
}

// checkPartitioning refuses to load a table that is partitioned otherwise than was asked.
func (t *Table) checkPartitioning(v *version) error {
	wanted, has := t.partitionBy, v.shape.partitions()
	alike := func(a, b load.Partition) bool {
		return a.Unit == b.Unit && column.Key(a.Column) == column.Key(b.Column)
	}
	if len(wanted) == 0 || v.table == nil || isMade(v.table) && v.shape.isBare() || slices.EqualFunc(wanted, has, alike) {
		return nil
	}
	is := "is not partitioned"
	if len(has) > 0 {
		is = "is partitioned by " + strings.Trim(fmt.Sprint(has), "[]")
	}
	return remedy.Errorf("table %s %s; leave %v out, or first change the table's partitioning with another engine", t.name, is, remedy.Option("partitionBy"))
}

// partition follows a change of columns. It gives a table its partitioning along
// with its first columns, and until that is committed lets their types change.
func (t tx) partition(before shape) error {
	d, committed := t.live, t.base.shape
	if len(t.owner.partitionBy) == 0 || d.table != nil && (!isMade(d.table) || !committed.isBare()) {
		for _, f := range d.Spec.Fields() {
			if at := before.indexOf(f.SourceID()); at >= 0 && d.indexOf(f.SourceID()) < 0 {
				c := before.Columns[at]
				now := d.Columns[d.find(c.Name)].Type
				return &load.Refusal{Err: remedy.Errorf("column %q must be %s for this file, but the table is partitioned by it as %s; load a new table with %v",
					c.Name, now, c.Type, remedy.Set("type", c.Name+"="+now.String()))}
			}
		}
		return nil
	}
	spec, err := d.specFor(t.owner.partitionBy)
	if err != nil {
		return &load.Refusal{Err: err}
	}
	if spec.Equals(d.Spec) {
		return nil
	}
	if err := d.store(t.ctx); err != nil {
		return err
	}
	for _, f := range d.loose {
		set(d.workspace, &f.misplaced, true)
	}
	set(d.workspace, &d.Spec, spec)
	return nil
}

func (d *draft) specFor(partitions []load.Partition) (iceberg.PartitionSpec, error) {
	specID, fieldID := 1, catalog.NoPartitionID
	if d.table != nil {
		fieldID = max(fieldID, d.table.LastPartitionID)
		for _, known := range d.table.Specs {
			specID = max(specID, known.ID()+1)
		}
	}
	var fields []iceberg.PartitionField
	for _, p := range partitions {
		at := d.find(p.Column)
		if at < 0 {
			at = slices.IndexFunc(d.Columns, func(c datafile.Column) bool { return column.Key(c.Name) == column.Key(p.Column) && c.ID > loadedAtID })
		}
		if at < 0 {
			return iceberg.PartitionSpec{}, remedy.Errorf("it has no column %q, which %v names", p.Column, remedy.Option("partitionBy"))
		}
		c := d.Columns[at]
		transform, err := transformFor(p, c)
		if err != nil {
			return iceberg.PartitionSpec{}, err
		}
		name := c.Name
		for p.Unit != "" && (name == c.Name || d.find(name) >= 0) {
			name += "_" + p.Unit
		}
		fieldID++
		fields = append(fields, iceberg.PartitionField{SourceIDs: []int{c.ID}, FieldID: fieldID, Name: name, Transform: transform})
	}
	return iceberg.NewPartitionSpecID(specID, fields...), nil
}

func transformFor(p load.Partition, c datafile.Column) (iceberg.Transform, error) {
	if p.Unit == "" {
		if kind := c.Type.Kind; kind == column.Float || kind == column.Decimal || kind == column.Binary || c.Name == schema.LoadedAtColumn {
			return nil, remedy.Errorf("column %q is %s, which has too many values to partition by; name another in %v", c.Name, c.Type, remedy.Option("partitionBy"))
		}
		return iceberg.IdentityTransform{}, nil
	}
	transform, err := iceberg.ParseTransform(p.Unit)
	if err == nil && !transform.CanTransform(datafile.IcebergType(c.Type)) {
		err = remedy.Errorf("column %q is %s, so it has no %s to partition by; if it holds times, pass %v", c.Name, c.Type, p.Unit, remedy.Set("type", c.Name+"=timestamp"))
	}
	return transform, err
}
