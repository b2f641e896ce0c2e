package load

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
)

// A data file is never asked to be smaller or larger than these.
const minFileSize, maxFileSize = 1e6, 4e9

// A Partition is a column, or a unit of the time in one.
type Partition struct {
	Column string
	// Unit is year, month, day or hour, or empty for the column's own values.
	Unit string
}

func (p Partition) String() string {
	if p.Unit == "" {
		return p.Column
	}
	return p.Unit + "(" + p.Column + ")"
}

// Partitions reads PartitionBy.
func (o Options) Partitions() (all []Partition, err error) {
	for _, name := range names(o.PartitionBy) {
		p := Partition{Column: name}
		// A column may be named "Amount (EUR)", but hardly "week(at)".
		if unit, rest, _ := strings.Cut(name, "("); strings.HasSuffix(rest, ")") && !strings.Contains(unit, " ") {
			p = Partition{strings.TrimSpace(strings.TrimSuffix(rest, ")")), strings.ToLower(unit)}
			if p.Column == "" || !slices.Contains([]string{"year", "month", "day", "hour"}, p.Unit) {
				return nil, invalid.Fieldf("partitionBy", "%q is not a column, nor year(COLUMN), month(COLUMN), day(COLUMN) or hour(COLUMN)", name)
			}
		}
		if slices.ContainsFunc(all, func(other Partition) bool { return column.Key(other.Column) == column.Key(p.Column) }) {
			return nil, invalid.Fieldf("partitionBy", "names %q twice; the finest unit of a time covers the others", p.Column)
		}
		all = append(all, p)
	}
	if len(o.PartitionBy) > 0 && len(all) == 0 {
		return nil, invalid.Fieldf("partitionBy", "name the columns, such as _date")
	}
	return all, nil
}

// FileBytes reads FileSize. It is zero if that is empty.
func (o Options) FileBytes() (int64, error) {
	if o.FileSize == "" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(o.FileSize)
	if err != nil || size < minFileSize || size > maxFileSize {
		return 0, invalid.Fieldf("fileSize", "%q is not a size from 1MB to 4GB, such as 256MB", o.FileSize)
	}
	return int64(size), nil
}
