//go:build unix

package main

import (
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/pattern"
)

// This file works out the least time in which a peer can list a bucket, from
// the requests that it must send. One that cannot win need not be started.

// About what a peer spends on a request, and on each entry that it lists.
const requestCPU, entryCPU = 500 * time.Microsecond, 12 * time.Microsecond

func pages(entries int) int { return max(1, (entries+999)/1000) }

// pagingTime is the latency of one listing, a page after another.
func pagingTime(entries int) time.Duration {
	s3 := s3sim.Realistic()
	return time.Duration(pages(entries))*s3.Latency + time.Duration(entries)*s3.EntryLatency
}

// sideBySide returns the floor for several listings that workers share, and
// whether the CPU is mostly idle while the longest goes on.
func sideBySide(sizes []int, workers int) (floor time.Duration, waits bool) {
	var longest, total, busy time.Duration
	for _, size := range sizes {
		longest, total = max(longest, pagingTime(size)), total+pagingTime(size)
		busy += requestCPU + time.Duration(size)*entryCPU
	}
	return max(longest, total/time.Duration(workers)), busy < longest/3
}

// countUnder returns how many of the sorted keys have a prefix.
func countUnder(keys []string, prefix string) int {
	first, _ := slices.BinarySearch(keys, prefix)
	end, _ := slices.BinarySearch(keys, prefix+"\xff")
	return end - first
}

// folderSizes returns the number of entries in each folder that a walk from root must read.
func folderSizes(keys []string, root string, p *pattern.Pattern) []int {
	sizes := map[string]int{}
	for i := 0; i < len(keys); i++ {
		if !strings.HasPrefix(keys[i], root) {
			continue
		}
		for folder := root; ; {
			name, _, nested := strings.Cut(keys[i][len(folder):], "/")
			child := keys[i][:min(len(folder)+len(name)+1, len(keys[i]))]
			if !nested || i == 0 || !strings.HasPrefix(keys[i-1], child) {
				sizes[folder]++
			}
			if !nested {
				break
			}
			if !p.Live(child) {
				i += countUnder(keys[i:], child) - 1
				break
			}
			folder = child
		}
	}
	return slices.Collect(maps.Values(sizes))
}
