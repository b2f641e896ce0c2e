package main

import (
	"bytes"
	"os"
	"testing"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	want, err := reference()
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile("../../docs/reference.md")
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Error("docs/reference.md is out of date; run: go generate ./packaging/manuals")
	}
}

func TestHelpTextKeepsItsSymbolsInMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"such as orders*.csv, or _date.": "such as `orders*.csv`, or `_date`.",
		"(default $SLUICE_DB)":           "(default `$SLUICE_DB`)",
		"with --header\nand (?P<n>...)":  "with `--header`\nand `(?P<n>...)`",
	} {
		if got := prose(text); got != want {
			t.Errorf("prose(%q) = %q, want %q", text, got, want)
		}
	}
}
