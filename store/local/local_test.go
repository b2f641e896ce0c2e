package local

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/store"
	"example.com/sluice/store/storetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *Store, key, body string) error {
	return s.Put(t.Context(), key, strings.NewReader(body), store.PutOptions{Size: int64(len(body))})
}

// filled returns a store, one level down in a temporary folder, whose files hold their keys.
func filled(t *testing.T, keys ...string) *Store {
	s := must(Open(filepath.Join(t.TempDir(), "root")))
	for _, key := range keys {
		check(t, put(t, s, key, key))
	}
	return s
}

// entries returns the keys in a folder, each followed by "!" where it is a failure.
func entries(t *testing.T, s *Store, req store.FolderRequest) string {
	var keys []string
	check(t, s.ReadFolder(t.Context(), req, func(e store.Entry) error {
		if e.Err != nil {
			e.Key += "!"
		}
		keys = append(keys, e.Key)
		return nil
	}))
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Store { return filled(t) }, storetest.Quirks{})
}

func TestIDIgnoresSpelling(t *testing.T) {
	s := filled(t, "a/b/f")
	t.Chdir(s.root)
	check(t, os.Symlink("a/b", "link"))
	for _, spelling := range []string{"a", "./a/", "a/b/..", "link/..", "../root/a", s.path("a")} {
		if got := must(Open(spelling)).ID("k"); got != s.ID("a/k") {
			t.Errorf("%s: ID is %s, want %s", spelling, got, s.ID("a/k"))
		}
	}
	if got := must(Open("link/not/yet")).ID(""); got != s.ID("a/b/not/yet/") {
		t.Errorf("a missing root has the ID %s", got)
	}
}

func TestPutRefusesBadKeys(t *testing.T) {
	s := filled(t, "file", "folder/f")
	check(t, os.Symlink("..", s.path("out")))
	check(t, os.Symlink("../stray", s.path("dangling")))
	for _, key := range []string{
		"", "in/../../stray", "a//b", "/a", "a/", "./a", "a\x00", "file/x", "file/x/y", "folder",
		"out/stray", "dangling", "dangling/x", tempPrefix + "x", strings.Repeat("n", 300),
	} {
		if err := put(t, s, key, "x"); !errors.Is(err, store.ErrBadKey) {
			t.Errorf("Put(%q) = %v, want ErrBadKey", key, err)
		}
	}
	if beside := must(os.ReadDir(s.path(".."))); len(beside) != 1 {
		t.Errorf("something was written outside: %v", beside)
	}
}

func TestLinks(t *testing.T) {
	s := filled(t, "a/f", "b/g")
	check(t, os.WriteFile(s.path("../secret"), nil, 0o600))
	for link, target := range map[string]string{
		"a/file": "f", "a/absolute": s.path("b/g"), "a/to-b": "../b", "b/to-a": "../a",
		"a/up": "..", "a/self": "self", "a/gone": "nothing", "a/secret": "../../secret", "a/out": "../..",
	} {
		check(t, os.Symlink(target, s.path(link)))
	}
	for folder, want := range map[string]string{
		"a/":      "a/absolute a/f a/file a/gone! a/out/! a/secret! a/self! a/to-b/ a/up/!",
		"a/to-b/": "a/to-b/g a/to-b/to-a/!",
	} {
		if got := entries(t, s, store.FolderRequest{Folder: folder}); got != want {
			t.Errorf("%s holds %s, want %s", folder, got, want)
		}
	}
	onlyF := func(name string, _ bool) bool { return name == "f" }
	if got := entries(t, s, store.FolderRequest{Folder: "a/", Want: onlyF}); got != "a/f" {
		t.Errorf("links that are not wanted were reported: %s", got)
	}
	_, statErr := s.Stat(t.Context(), "a/secret")
	_, openErr := s.Open(t.Context(), store.Object{Key: "a/out/secret"}, 0, 0)
	readErr := s.ReadFolder(t.Context(), store.FolderRequest{Folder: "a/out/"}, func(store.Entry) error { return nil })
	for _, err := range []error{statErr, openErr, readErr} {
		if !errors.Is(err, store.ErrBadKey) {
			t.Errorf("going through a link that leads outside gave %v", err)
		}
	}
}

func TestNamesAreLookedUp(t *testing.T) {
	s := filled(t, "a", "b/f", "c")
	if got := entries(t, s, store.FolderRequest{Names: []string{"..", "a", "b", "b/f", "missing"}}); got != "a b/" {
		t.Errorf("got %s", got)
	}
	err := s.ReadFolder(t.Context(), store.FolderRequest{Folder: "missing/", Names: []string{"a"}}, nil)
	if !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a missing folder gave %v", err)
	}
}

func TestUnfinishedFilesAreNotListed(t *testing.T) {
	s := filled(t, "a")
	check(t, os.WriteFile(s.path(tempPrefix+"x"), nil, 0o600))
	if got := entries(t, s, store.FolderRequest{}); got != "a" {
		t.Errorf("got %s", got)
	}
}

func TestChangeDuringRead(t *testing.T) {
	s := filled(t, "abc")
	r := must(s.Open(t.Context(), must(s.Stat(t.Context(), "abc")), 0, 3))
	defer r.Close()
	check(t, os.WriteFile(s.path("abc"), []byte("longer"), 0o600))
	if _, err := io.ReadFull(r, make([]byte, 3)); !errors.Is(err, store.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
}

func TestAlteredByWindows(t *testing.T) {
	for name, want := range map[string]bool{`..\x`: true, "c:x": true, "a.": true, "a ": true, "a?": true, "a b.csv": false, ".a": false} {
		if alteredByWindows(name) != want {
			t.Errorf("alteredByWindows(%q) is not %t", name, want)
		}
	}
}
