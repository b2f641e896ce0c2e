// Package sqltext spells what the ledger, the catalog and the table loader all
// have to say to a database.
package sqltext

import (
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
)

// Placeholders returns a list of n question marks, such as (?,?,?).
func Placeholders(n int) string { return "(?" + strings.Repeat(",?", n-1) + ")" }

// Rows returns n lists of placeholders, for the VALUES of an INSERT.
func Rows(n, width int) string {
	row := Placeholders(width)
	return row + strings.Repeat(","+row, n-1)
}

// Numbered turns the question marks outside quotes into PostgreSQL's $1, $2…
func Numbered(statement string) string {
	numbered := make([]byte, 0, len(statement))
	var quote byte
	var count int64
	for _, c := range []byte(statement) {
		switch {
		case quote == 0 && c == '?':
			count++
			numbered = strconv.AppendInt(append(numbered, '$'), count, 10)
			continue
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
		numbered = append(numbered, c)
	}
	return string(numbered)
}

// SQLiteURL names the file at an absolute path, whatever characters that holds,
// with a query of the driver's options.
func SQLiteURL(path, query string) string {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query}
	return address.String()
}
