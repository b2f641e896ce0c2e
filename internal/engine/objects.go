package engine

import (
	"example.com/sluice/store"
)

func keysOf(objects []store.Object) []string {
	keys := make([]string, len(objects))
	for i, object := range objects {
		keys[i] = object.Key
	}
	return keys
}

func sameKey(a store.Object) func(store.Object) bool {
	return func(b store.Object) bool { return a.Key == b.Key }
}

func byKey(objects []store.Object) map[string]store.Object {
	all := make(map[string]store.Object, len(objects))
	for _, o := range objects {
		all[o.Key] = o
	}
	return all
}
