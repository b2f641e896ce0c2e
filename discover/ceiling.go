package discover

import (
	"strings"

	"example.com/sluice/store"
)

// A ceiling is how far the names go in the folders at one depth. Folders side by side tend
// to be alike, so once guesses have found nothing in one, others are not guessed at beyond it.
type ceiling struct {
	name, folder string // the greatest name that a page has ended on, and where
	// odd is a folder that has shown a greater name, oddName. Until a second does, it is an exception.
	odd, oddName string
	misses       int // guessed ranges that were empty
}

// raise takes a name that is greater than the ceiling's.
func (c *ceiling) raise(folder, name string) {
	switch {
	case c.name == "" || folder == c.folder:
		c.name, c.folder = name, folder
	case c.oddName <= c.name || folder == c.odd:
		c.odd, c.oddName = folder, max(name, c.oddName)
	default:
		c.name, c.folder = min(name, c.oddName), folder
	}
}

// ceilings are by depth. Only plans touch them.
type ceilings map[int]ceiling

// noteCeiling takes a page, of which the job keeps the span read.
func (j *rangeJob) noteCeiling(page store.Page, read span) {
	if j.origin == "" {
		return
	}
	folder := folderOf(strings.TrimSuffix(j.origin, "/"))
	c := j.ceilings[depthOf(folder)]
	if name, found := strings.CutPrefix(lastIn(page, read.clip(under(folder))), folder); found && name > c.name {
		c.raise(folder, strings.Clone(name))
	} else if name == "" && j.pages == 0 {
		c.misses++
	}
	j.ceilings[depthOf(folder)] = c
}

// limit returns the key beyond which to make no cut in a folder that has been read up to last, or "".
func (cs ceilings) limit(folder, last string) string {
	const enoughMisses = 4
	c := cs[depthOf(folder)]
	if c.misses < enoughMisses || c.folder == folder || folder+c.name <= last {
		return ""
	}
	return folder + c.name
}
