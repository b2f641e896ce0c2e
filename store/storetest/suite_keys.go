package storetest

import (
	"errors"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// awkwardKeys have each been mistaken for another, or lost, by some tool.
var awkwardKeys = []string{
	"q1 plan.csv", "q1+plan.csv", "q1%20plan.csv", " leading", "trailing ",
	"r=a%2Fb/x.csv", "r=a/b/x.csv", "50%.csv", "%", "%zz",
	"men\u00fc.csv", "menu\u0308.csv", "日本語/ファイル.txt", "\U0001F600", "\uFF5E",
	"a&b<c>d\"e'f", "&amp;", "]]>", "what?x=1#y", "semi;colon,comma:@$!", "star*[x]{y}(z)", "back\\slash", "tilde~^`|",
	"tab\tkey", "line\nbreak", "carriage\rreturn", "control\x01key",
	"Case", "case", ".hidden", "dots..inside", "...", "-dash",
	strings.Repeat("long/", 40) + strings.Repeat("n", 200),
}

// dangerousKeys name another file to whatever cleans paths.
var dangerousKeys = []string{
	"in/../stray", "in/../../stray", "in/./stray", "in//stray", "/stray", "./stray", "in/stray/.", "in/..",
	"in/nul\x00stray", "in/bad\xffutf8", "in/" + strings.Repeat("n", 1100),
}

func testAwkwardKeys(f fixture) {
	held := f.putAll(awkwardKeys)
	for _, key := range []string{"q1 plan.csv", "q1+plan.csv", "r=a%2Fb/x.csv", "50%.csv", "日本語/ファイル.txt"} {
		if !slices.Contains(held, key) {
			f.Errorf("%q was refused", key)
		}
	}
	f.wantFiles(held...)
	for _, key := range held {
		f.must(f.store.Delete(f.Context(), f.stat(key)))
	}
	f.wantFiles()
}

func testDangerousKeys(f fixture) {
	f.put("stray", "stray")
	f.put("in/stray", "in/stray")
	f.wantFiles(append(f.putAll(dangerousKeys), "stray", "in/stray")...)
	f.wantBody("stray", "stray")
	f.wantBody("in/stray", "in/stray")
}

func testFileBesideFolder(f fixture) {
	if f.quirks.FileHidesFolder {
		f.Skip("the server is known to lose one of them")
	}
	f.wantFiles(f.putAll([]string{"a", "a/z", "b/z", "b"})...)
}

// putAll writes each key as its own body, and returns those that the store did
// not refuse by name.
func (f fixture) putAll(keys []string) (held []string) {
	f.Helper()
	for _, key := range keys {
		if f.quirks.Unholdable != nil && f.quirks.Unholdable(key) {
			continue
		}
		if err := f.tryPut(key, key, store.PutOptions{}); err == nil {
			held = append(held, key)
		} else if !errors.Is(err, store.ErrBadKey) {
			f.Errorf("putting %q: %v", key, err)
		}
	}
	for _, key := range held {
		f.wantBody(key, key)
	}
	return held
}
