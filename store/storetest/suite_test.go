package storetest_test

import (
	"runtime"
	"strings"
	"testing"

	"example.com/sluice/store"
	"example.com/sluice/store/local"
	"example.com/sluice/store/storetest"
)

func TestMemory(t *testing.T) {
	for name, opts := range map[string]storetest.MemoryOptions{
		"like S3":   {PageSize: 5, ShortPages: 0.2},
		"unordered": {FolderPrefixes: true, Compare: func(a, b string) int { return strings.Compare(b, a) }},
	} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(*testing.T) store.Store { return storetest.NewMemory(opts) }, storetest.Quirks{})
		})
	}
}

func TestLocal(t *testing.T) {
	// The usual file systems elsewhere take these for "Case" and "men\u00fc.csv".
	folded := func(key string) bool { return runtime.GOOS != "linux" && (key == "case" || key == "menu\u0308.csv") }
	storetest.Run(t, func(t *testing.T) store.Store {
		s, err := local.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		return s
	}, storetest.Quirks{Unholdable: folded})
}
