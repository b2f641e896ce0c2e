package parquet_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/store/storetest"
)

func TestABrokenConnectionIsNotTheEndOfAFile(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "n\n1\n")
	l.load("a.csv")
	l.put("b.csv", "n\n"+strings.Repeat("1234567\n", 200_000))

	source := storetest.CutOff{Store: l.source, After: 1 << 20}
	file := dest.File{Object: must(l.source.Stat(t.Context(), "b.csv")), Source: source, Path: "b.csv", Format: &format.Options{}}
	r := &report{failed: map[string]error{}}
	if err := l.open().Deliver(t.Context(), slices.Values([]dest.File{file}), r); err != nil || r.failed["b.csv"] == nil {
		t.Fatalf("delivered %q, with error %v; want b.csv to fail", r.delivered, err)
	}
	l.load("b.csv")
	l.expect("select count(*) from t", "200001")
}
