package iceberg

import (
	"cmp"
	"slices"
)

// maxCovered is how many values a cover tells apart.
const maxCovered = 64 << 10

// A cover has some values exactly, or the bounds of many.
type cover[T cmp.Ordered] struct {
	values          []T
	count           int
	least, greatest T
}

func (c *cover[T]) add(value T) {
	if c.count++; c.count == 1 {
		c.least, c.greatest = value, value
	}
	if c.least, c.greatest = min(c.least, value), max(c.greatest, value); c.count <= maxCovered {
		c.values = append(c.values, value)
	}
}

func (c *cover[T]) sort() { slices.Sort(c.values) }

// meets reports whether some value may be within these bounds. It must have been sorted.
func (c *cover[T]) meets(least, greatest T) bool {
	if c.count > maxCovered {
		return least <= c.greatest && c.least <= greatest
	}
	at, _ := slices.BinarySearch(c.values, least)
	return at < len(c.values) && c.values[at] <= greatest
}
