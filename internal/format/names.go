package format

import (
	"strconv"

	"example.com/sluice/internal/column"
)

func numberedName(i int) string { return "column" + strconv.Itoa(i+1) }

// A nameSet keeps the columns of a file apart. It holds the last suffix that
// each key was given.
type nameSet map[string]int

func (s nameSet) has(name string) bool { return s[column.Key(name)] > 0 }

// add returns name, with a number after it if it is taken.
func (s *nameSet) add(name string) string {
	if *s == nil {
		*s = nameSet{}
	}
	first := column.Key(name)
	distinct, key := name, first
	for (*s)[key] > 0 {
		(*s)[first]++
		distinct = name + "_" + strconv.Itoa((*s)[first])
		key = column.Key(distinct)
	}
	(*s)[key] = 1
	return distinct
}
