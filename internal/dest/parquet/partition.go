package parquet

import (
	"bytes"
	"fmt"
	"strings"

	"example.com/sluice/internal/column"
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

func partitionKeys(names []string) (keys []string) {
	for _, name := range names {
		keys = append(keys, column.Key(name))
	}
	return keys
}

// folderOf returns the folder of a batch's rows, which must be that of the file's earlier ones.
func (l layout) folderOf(batch load.Batch, earlier string) (folder string, _ error) {
	for _, p := range l.partitions {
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
	if p.from < 0 || batch.Vectors[p.from] == nil {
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
