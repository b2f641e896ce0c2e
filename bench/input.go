//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// treeKeys returns the keys of a tree with a folder for each day, in ascending order.
func treeKeys(count, perDay int, extension string) func(index int) string {
	days, names := make([]string, count/perDay+1), make([]string, perDay)
	for i := range days {
		days[i] = time.Date(2021, 1, 1+i, 0, 0, 0, 0, time.UTC).Format("orders/2006/01/02/")
	}
	for i := range names {
		names[i] = fmt.Sprintf("shop-%04d%s", i, extension)
	}
	return func(index int) string { return days[index/perDay] + names[index%perDay] }
}

// generateTree fills the bucket with a large tree of empty files, and returns its keys.
func (r *race) generateTree(count int, extension string) (keys tally) {
	key := treeKeys(count, 5000, extension)
	r.bucket.Generate(count, key)
	for i := range count {
		keys.add(key(i))
	}
	return keys
}

// noise returns bytes that depend only on seed, and do not compress.
func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it cannot fail
	return data
}
