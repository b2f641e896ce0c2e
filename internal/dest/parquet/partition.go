package parquet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
)

// nullPartition is Hive's name for the folder of nulls.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// A partition is a column that is a level of folders, as Hive lays them out.
type partition struct {
	name string
	// from is its index among an insert's columns, or -1.
	from int
}

// partitionKeys returns the [column.Key] of each column that is to be a level of folders.
func partitionKeys(o load.Options) (keys []string, _ error) {
	partitions, err := o.Partitions()
	for _, p := range partitions {
		if p.Unit != "" {
			return nil, invalid.Fieldf("partitionBy", "a source file's rows stay together in one Parquet file, so %s does not apply; name columns from its path, such as _date", p)
		}
		keys = append(keys, column.Key(p.Column))
	}
	return keys, err
}

// partitioned returns the state under a run's options. The first outputs fix the partitions.
func (s state) partitioned(o load.Options) (state, error) {
	keys, err := partitionKeys(o)
	switch {
	case !s.Written:
		s.PartitionBy = keys
	case len(keys) > 0 && len(s.PartitionBy) == 0:
		err = invalid.Fieldf("partitionBy", "the table has no partitions; leave this out, or load into a new table")
	case len(keys) > 0 && !slices.Equal(keys, s.PartitionBy):
		err = invalid.Fieldf("partitionBy", "the table is partitioned by %s; leave this out, or load into a new table", strings.Join(s.PartitionBy, ", "))
	}
	return s, err
}

// folderOf returns the folder of a batch's rows, which must be that of the file's earlier ones.
func (l layout) folderOf(batch load.Batch, earlier string) (folder string, _ error) {
	for _, p := range l.partitions {
		if p.from < 0 {
			return "", &load.Refusal{Err: remedy.Errorf("it has no column %q, by which the table is partitioned; %v adds those of its path", p.name, remedy.Option("pathColumns"))}
		}
		value, constant := p.valueIn(batch)
		folder += escapeFolder(p.name) + "=" + value + "/"
		if !constant || earlier != "" && !strings.HasPrefix(earlier, folder) {
			return "", &load.Refusal{Err: remedy.Errorf("its column %q has more than one value, and its Parquet file can lie in only one folder; give %v only columns from the path",
				p.name, remedy.Option("partitionBy"))}
		}
	}
	return folder, nil
}

// valueIn spells the first row's value, and reports whether all rows have it.
func (p partition) valueIn(batch load.Batch) (value string, constant bool) {
	if batch.Vectors[p.from] == nil {
		return nullPartition, true
	}
	v := batch.Vectors[p.from]
	first := v.AppendText(nil, 0)
	var text []byte
	for row := 1; row < v.Len(); row++ {
		if text = v.AppendText(text[:0], row); v.Nulls[row] != v.Nulls[0] || !bytes.Equal(text, first) {
			return "", false
		}
	}
	if v.Nulls[0] || len(first) == 0 {
		return nullPartition, true
	}
	return escapeFolder(string(first)), true
}

// escapeFolder writes as %XX what Hive does, and what some file system would refuse.
func escapeFolder(text string) string {
	var escaped []byte
	for i, c := range []byte(text) {
		trimmedByWindows := i == len(text)-1 && (c == '.' || c == ' ')
		if c < ' ' || c == 0x7f || trimmedByWindows || strings.IndexByte(`"#%'*/:=?\{[]^<>|`, c) >= 0 {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}
