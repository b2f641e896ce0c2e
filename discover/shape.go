package discover

import "example.com/sluice/pattern"

// A shape is what one page shows of how the keys around it are laid out.
type shape struct {
	// perPage[d] is how often a full page moves on to another name at depth d:
	// zero where one such file or folder fills it.
	perPage []int
	// pruned says that the page ran through keys that the pattern rules out.
	pruned bool
	// glimpse says that the page was too short to prove a folder large.
	glimpse bool
}

// shapeOf measures some sorted keys, at least one.
func shapeOf(keys []string, p *pattern.Pattern, pageSize int) *shape {
	last := keys[len(keys)-1]
	s := &shape{perPage: make([]int, depthOf(last)+1), glimpse: len(keys) < pageSize/2}
	for i, key := range keys[1:] {
		if depth := depthOf(key[:sharedLength(keys[i], key)]); depth < len(s.perPage) {
			s.perPage[depth]++
		}
	}
	moves := 0
	for depth, n := range s.perPage {
		moves += n // a new folder has new names all the way down
		s.perPage[depth] = perFullPage(moves, len(keys), pageSize)
	}
	s.pruned = !p.Live(last) || !p.Live(keys[len(keys)/2]) || !p.Live(keys[len(keys)/4])
	return s
}

// perFullPage scales up how often a short page moved on to another name. Once may be chance.
func perFullPage(moves, keys, pageSize int) int {
	if moves <= 1 {
		return max(moves, 0)
	}
	return moves * pageSize / keys
}

func (s *shape) isPruned() bool  { return s != nil && s.pruned }
func (s *shape) isGlimpse() bool { return s != nil && s.glimpse }

// foldersPerPage estimates how many folders at a depth one page holds, if the shape goes that deep.
func (s *shape) foldersPerPage(depth int) (n int, known bool) {
	if s == nil || depth >= len(s.perPage)-1 {
		return 0, false
	}
	return s.perPage[depth], true
}

// hasLargeFolders reports whether the folders at a depth seem to hold about a page each, or more.
func (s *shape) hasLargeFolders(depth int) bool {
	n, known := s.foldersPerPage(depth)
	return known && n <= 1
}
