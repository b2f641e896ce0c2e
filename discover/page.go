package discover

import (
	"slices"

	"example.com/sluice/store"
)

func isSorted(page store.Page) bool {
	return slices.IsSortedFunc(page.Objects, compareKeys) && slices.IsSorted(page.Folders)
}

// startsFrom reports whether a sorted page holds nothing that lies wholly before a key.
func startsFrom(page store.Page, key string) bool {
	return (len(page.Objects) == 0 || page.Objects[0].Key >= key) && (len(page.Folders) == 0 || beyond(page.Folders[0]) > key)
}

// namesOf returns the keys and folders of a page, in order.
func namesOf(page store.Page) []string {
	names := slices.Grow(slices.Clone(page.Folders), len(page.Objects))
	for _, o := range page.Objects {
		names = append(names, o.Key)
	}
	slices.Sort(names)
	return names
}

// lastEntry returns the last key or folder of a sorted page.
func lastEntry(page store.Page) (last string) {
	if n := len(page.Objects); n > 0 {
		last = page.Objects[n-1].Key
	}
	if n := len(page.Folders); n > 0 {
		last = max(last, page.Folders[n-1])
	}
	return last
}

// objectsIn returns those of some sorted objects that lie in a span.
func objectsIn(objects []store.Object, s span) []store.Object {
	index := func(key string) int {
		i, _ := slices.BinarySearchFunc(objects, store.Object{Key: key}, compareKeys)
		return i
	}
	if s.to != "" {
		objects = objects[:index(s.to)]
	}
	return objects[index(s.from):]
}

func entriesIn(page store.Page, s span) int {
	return len(objectsIn(page.Objects, s)) + len(overlapping(page.Folders, s))
}

// lastIn returns the last entry of a page that lies in a span, or "".
func lastIn(page store.Page, s span) string {
	if s.empty() {
		return ""
	}
	folders := page.Folders
	for len(folders) > 0 && !s.holds(folders[len(folders)-1]) {
		folders = folders[:len(folders)-1]
	}
	return lastEntry(store.Page{Objects: objectsIn(page.Objects, s), Folders: folders})
}
