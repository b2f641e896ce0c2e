// Package duckdb is the dialect of DuckDB, which is embedded and needs cgo.
package duckdb

import "time"

// Config says which file to open.
type Config struct {
	Path     string
	ReadOnly bool
	// Patience is how long to wait for another process to let go of the file.
	Patience time.Duration
	// Waiting is called once if that wait begins.
	Waiting func()
}
