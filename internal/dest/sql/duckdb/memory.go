//go:build cgo

package duckdb

import (
	"context"
	"database/sql"
	"fmt"

	"example.com/sluice/internal/dest/sql/dialect"
)

// DuckDB keeps what it has written in memory up to its limit, so only a low one
// keeps memory level. It rises with the size of a table's rows, and whenever DuckDB
// runs out, up to DuckDB's own default.
const (
	minMemory       = 64 << 20
	memoryPerColumn = 4 << 20
	// Past this DuckDB spills to disk.
	maxRowGroupMemory = 512 << 20
)

// memoryFor returns the limit under which a row group of such rows stays in memory
// until it is compressed.
func memoryFor(rows dialect.Rows) int64 {
	var textPerRow int64
	for _, v := range rows.Vectors {
		if v != nil && v.Len() > 0 {
			textPerRow += int64(len(v.Bytes) / v.Len())
		}
	}
	return min(max(int64(len(rows.Vectors))*memoryPerColumn, textPerRow*int64(traits.RowGroup)*3/2), maxRowGroupMemory)
}

type execer interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
}

// allow raises the memory limit to size, and reports whether that is a rise.
func (in *instance) allow(via execer, size int64) bool {
	in.memoryMu.Lock()
	defer in.memoryMu.Unlock()
	if size = min(size, in.maxMemory); size <= in.memory {
		return false
	}
	in.memory = size
	return setLimit(via, size) == nil
}

func setLimit(via execer, size int64) error {
	_, err := via.ExecContext(context.Background(), fmt.Sprintf("SET memory_limit = '%dB'", size))
	return err
}

// allowMore answers a lack of memory.
func (in *instance) allowMore() bool {
	in.memoryMu.Lock()
	size := 4 * in.memory
	in.memoryMu.Unlock()
	return in.allow(in.pool, size)
}
