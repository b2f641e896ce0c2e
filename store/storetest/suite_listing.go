package storetest

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/store"
)

// orderKeys have the characters on both sides of the slash, where byte order
// and a walk of folders disagree. They are sorted.
var orderKeys = []string{
	"a b", "a-b", "a.b/c", "a/b", "a/b-c/d", "a/b.c", "a/c/d", "a/c/e/f", "a0", "ab/c", "b/1", "b/10", "b/2", "z", "é/x",
}

// maxPages ends a listing that would go round for ever.
const maxPages = 1000

func testListing(f fixture) {
	f.wantFiles()
	for _, key := range orderKeys {
		f.put(key, key)
	}
	f.wantFiles(orderKeys...)
	switch s := f.store.(type) {
	case store.Bucket:
		f.checkPrefixes(s)
		f.checkSeeks(s)
	case store.Tree:
		f.checkFolders(s)
	default:
		f.Error("the store is neither a Bucket nor a Tree")
	}
}

func (f fixture) checkPrefixes(b store.Bucket) {
	for _, prefix := range []string{"", "a", "a/", "a/b", "a/c/", "a/c/d", "a/c/d/", "b/1", "none", "none/", "é"} {
		if b.Capabilities().FolderPrefixes && prefix != "" && !strings.HasSuffix(prefix, "/") {
			continue
		}
		for _, limit := range []int{0, 1, 3} {
			f.checkList(b, store.ListRequest{Prefix: prefix, Limit: limit})
			f.checkList(b, store.ListRequest{Prefix: prefix, Limit: limit, Folders: true})
		}
	}
}

func (f fixture) checkSeeks(b store.Bucket) {
	if !b.Capabilities().Seek {
		return
	}
	if !b.Capabilities().Ordered {
		f.Error("Seek is reported without Ordered")
	}
	between := []string{"0", "a", "a.", "a/", "a/b-", "a/b-c/", "a/c", "a/c/", "a/c/\U0010FFFF", "a/c0", "b/0", "y", "é", "\U0010FFFF"}
	for _, after := range append(between, orderKeys...) {
		f.checkList(b, store.ListRequest{StartAfter: after, Limit: 4})
		f.checkList(b, store.ListRequest{StartAfter: after, Prefix: "a/"})
		f.checkList(b, store.ListRequest{StartAfter: after, Folders: true})
		f.checkList(b, store.ListRequest{StartAfter: after, EndBefore: "b/10"})
	}
}

// checkList compares a whole listing with what req asks of orderKeys.
func (f fixture) checkList(b store.Bucket, req store.ListRequest) {
	f.Helper()
	var want []string
	for _, key := range orderKeys {
		if rest, ok := strings.CutPrefix(key, req.Prefix); ok && key > req.StartAfter {
			if name, _, nested := strings.Cut(rest, "/"); nested && req.Folders {
				key = req.Prefix + name + "/"
			}
			want = append(want, key)
		}
	}
	objects, folders := f.listAll(b, req)
	var got []string
	for _, object := range objects {
		got = append(got, object.Key)
	}
	if b.Capabilities().Ordered && (!slices.IsSorted(got) || !slices.IsSorted(folders)) {
		f.Errorf("%+v is out of order: %q, %q", req, got, folders)
	}
	optional := func(entry string) bool {
		return req.EndBefore != "" && entry >= req.EndBefore || strings.HasSuffix(entry, "/") && strings.HasPrefix(req.StartAfter, entry)
	}
	got = slices.DeleteFunc(append(got, folders...), optional)
	slices.Sort(got)
	if want = slices.DeleteFunc(slices.Compact(want), optional); !slices.Equal(got, want) {
		f.Errorf("%+v lists\n%q, want\n%q", req, got, want)
	}
}

func (f fixture) listAll(b store.Bucket, req store.ListRequest) (objects []store.Object, folders []string) {
	f.Helper()
	for range maxPages {
		page, err := b.List(f.Context(), req)
		f.must(err)
		objects, folders = append(objects, page.Objects...), append(folders, page.Folders...)
		if req.Token = page.Next; req.Token == "" {
			return objects, folders
		}
	}
	f.Fatalf("%+v does not end", req)
	return nil, nil
}

func (f fixture) checkFolders(tree store.Tree) {
	check := func(req store.FolderRequest, want ...string) {
		f.Helper()
		var got []string
		for _, object := range f.readFolder(tree, req) {
			// Names allows a driver to look them up, but does not oblige it to.
			if name := strings.Trim(object.Key[len(req.Folder):], "/"); req.Names == nil || slices.Contains(req.Names, name) {
				got = append(got, object.Key)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			f.Errorf("folder %q gives %q, want %q", req.Folder, got, want)
		}
	}
	check(store.FolderRequest{Folder: "a/"}, "a/b", "a/b-c/", "a/b.c", "a/c/")
	check(store.FolderRequest{Folder: "a/", KeysOnly: true}, "a/b", "a/b-c/", "a/b.c", "a/c/")
	check(store.FolderRequest{Folder: "a/", Names: []string{"b", "c", "absent"}}, "a/b", "a/c/")
	check(store.FolderRequest{Folder: "a/", Want: func(name string, isFolder bool) bool { return isFolder || name == "b" }}, "a/b", "a/b-c/", "a/c/")

	stop, visits := errors.New("stop"), 0
	err := tree.ReadFolder(f.Context(), store.FolderRequest{}, func(store.Entry) error { visits++; return stop })
	if !errors.Is(err, stop) || visits != 1 {
		f.Errorf("after visit failed there were %d visits and the error %v", visits, err)
	}
	err = tree.ReadFolder(f.Context(), store.FolderRequest{Folder: "none/"}, func(store.Entry) error { return nil })
	f.wantError("reading a missing folder", err, store.ErrNotFound)
}

func (f fixture) readFolder(tree store.Tree, req store.FolderRequest) (objects []store.Object) {
	f.Helper()
	err := tree.ReadFolder(f.Context(), req, func(entry store.Entry) error {
		objects = append(objects, entry.Object)
		return entry.Err
	})
	if req.Folder != "" || !errors.Is(err, store.ErrNotFound) { // the root may wait for the first Put
		f.must(err)
	}
	return objects
}

// wantFiles checks that the store lists exactly these files, in the versions that Stat gives.
func (f fixture) wantFiles(want ...string) {
	f.Helper()
	listed := map[string]store.Object{}
	for _, object := range f.walk("") {
		if _, twice := listed[object.Key]; twice {
			f.Errorf("%q is listed twice", object.Key)
		}
		if !strings.HasSuffix(object.Key, "/") {
			listed[object.Key] = object
		}
	}
	for _, key := range want {
		if object, ok := listed[key]; !ok {
			f.Errorf("%q is not listed", key)
		} else if stated := f.stat(key); object.Version() != stated.Version() {
			f.Errorf("%q is listed as version %s, but Stat gives %s", key, object.Version(), stated.Version())
		}
		delete(listed, key)
	}
	if len(listed) > 0 {
		f.Errorf("%q should not be listed", slices.Sorted(maps.Keys(listed)))
	}
}

func (f fixture) walk(folder string) (objects []store.Object) {
	f.Helper()
	if bucket, ok := f.store.(store.Bucket); ok {
		objects, _ = f.listAll(bucket, store.ListRequest{})
		return objects
	}
	for _, object := range f.readFolder(f.store.(store.Tree), store.FolderRequest{Folder: folder}) {
		if objects = append(objects, object); strings.HasSuffix(object.Key, "/") {
			objects = append(objects, f.walk(object.Key)...)
		}
	}
	return objects
}
