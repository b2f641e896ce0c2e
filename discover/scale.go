package discover

import "slices"

// A scale reads some places of a name as the digits of one number, its position.
type scale struct {
	places []place
	values [][]string
	size   int // the number of positions
}

// newScale takes as many of the places as it needs to measure a page well.
func newScale(places []place) scale {
	const fineEnough = 1 << 12
	s := scale{size: 1}
	for _, p := range places {
		if s.size >= fineEnough {
			break
		}
		if values := p.values(); len(values) > 0 {
			s.places, s.values, s.size = append(s.places, p), append(s.values, values), s.size*len(values)
		}
	}
	return s
}

func (s scale) position(name string) (n int) {
	for i, p := range s.places {
		digit, _ := slices.BinarySearch(s.values[i], name[min(p.start, len(name)):min(p.end, len(name))])
		n = n*len(s.values[i]) + min(digit, len(s.values[i])-1)
	}
	return n
}

// name returns how the names at a position begin. What lies before and between the places is as in like.
func (s scale) name(position int, like string) (name string) {
	end, unit := 0, s.size
	for i, p := range s.places {
		unit /= len(s.values[i])
		name, end = name+like[end:p.start]+s.values[i][position/unit], p.end
		position %= unit
	}
	return name
}
