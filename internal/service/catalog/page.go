package catalog

import "example.com/sluice/internal/invalid"

// A page holds at most a store's page of items, so that a reply stays small.
const defaultPageSize, maxPageSize = 100, 1000

// ErrBadCursor means that a cursor is not one that the list gave out.
var ErrBadCursor error = &invalid.Field{Path: "cursor", Problem: "not a cursor of this list; pass the last page's next, unchanged"}

// Paging asks for one page of a list. Its zero value asks for the first.
type Paging struct {
	Cursor string `query:"cursor" doc:"the last page's next"`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"the most items to return (default 100)"`
}

// Size returns how many items the page may hold.
func (p Paging) Size() int {
	if p.Limit <= 0 {
		return defaultPageSize
	}
	return min(p.Limit, maxPageSize)
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next,omitempty" doc:"the cursor of the next page; only its absence ends the list"`
}
