package engine

import (
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/store"
)

const (
	// minBandwidth catches a number that was meant to have a unit.
	minBandwidth = 1000
	// maxParallel is more than any server is helped by, and fits the usual limit on open files.
	maxParallel = 1024
)

// bytesPerSecond reads Bwlimit. It is zero if that is empty.
func (h Handling) bytesPerSecond() (int64, error) {
	if h.Bwlimit == "" {
		return 0, nil
	}
	limit, err := humanize.ParseBytes(strings.TrimSuffix(h.Bwlimit, "/s"))
	if err != nil || limit < minBandwidth || limit > 1<<50 {
		return 0, invalid.Fieldf("bwlimit", "%q is not a number of bytes in a second from 1kB up, such as 500kB or 10MiB", h.Bwlimit)
	}
	return int64(limit), nil
}

func (h Handling) checkThrottle() error {
	if h.Parallel < 0 || h.Parallel > maxParallel {
		return invalid.Fieldf("parallel", "give a number of files from 1 to %d", maxParallel)
	}
	_, err := h.bytesPerSecond()
	return err
}

// bandwidthOf returns a part's limit, if it has one. Parts with the same limit share it.
func (r *Run) bandwidthOf(p *part) *store.Bandwidth {
	limit, _ := p.bytesPerSecond() // it has been validated
	for _, other := range r.parts {
		if same, _ := other.bytesPerSecond(); same == limit {
			return other.bandwidth
		}
	}
	if limit == 0 {
		return nil
	}
	return store.NewBandwidth(limit)
}
