package storetest

import (
	"strings"
	"testing"

	"example.com/sluice/store"
)

func TestMemory(t *testing.T) {
	for name, opts := range map[string]MemoryOptions{
		"like S3":          {},
		"short pages":      {PageSize: 3, ShortPages: 0.3},
		"directory bucket": {FolderPrefixes: true, Compare: func(a, b string) int { return strings.Compare(b, a) }},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(*testing.T) store.Store { return NewMemory(opts) }, Quirks{})
		})
	}
}
