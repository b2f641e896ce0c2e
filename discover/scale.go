package discover

import "slices"

// A scale reads some places of a name as the digits of one fraction, its position:
// the share of all names that are thought to come before it.
type scale []digit

// A digit is a place, with the position at which each of its values starts, and then 1.
type digit struct {
	place
	values []string
	starts []float64
}

func newDigit(p place) digit {
	d := digit{place: p, values: p.values()}
	d.starts = make([]float64, len(d.values)+1)
	for i := range d.values {
		weight := 1.0
		if p.weights != nil {
			weight = p.weights[i]
		}
		d.starts[i+1] = d.starts[i] + weight
	}
	for i := range d.starts {
		d.starts[i] /= d.starts[len(d.values)]
	}
	return d
}

// newScale takes as many of the places as it needs to measure a page well.
func newScale(places []place) (s scale) {
	const fineEnough = 1 << 24
	positions := 1
	for _, p := range places {
		if positions >= fineEnough {
			break
		}
		if d := newDigit(p); len(d.values) > 0 {
			s, positions = append(s, d), positions*len(d.values)
		}
	}
	return s
}

// indexIn returns which of the values a name has, or else the next.
func (d digit) indexIn(name string) (i int, found bool) {
	return slices.BinarySearch(d.values, name[min(d.start, len(name)):min(d.end, len(name))])
}

func (s scale) position(name string) (at float64) {
	unit := 1.0
	for _, d := range s {
		i, found := d.indexIn(name)
		if at += unit * d.starts[i]; !found {
			break
		}
		unit *= d.starts[i+1] - d.starts[i]
	}
	return at
}

// name returns how the names at a position begin. What lies before and between the places is as in like.
func (s scale) name(at float64, like string) (name string) {
	end := 0
	for _, d := range s {
		i, _ := slices.BinarySearch(d.starts[1:len(d.values)], at)
		name, end = name+like[end:d.start]+d.values[i], d.end
		at = (at - d.starts[i]) / (d.starts[i+1] - d.starts[i])
	}
	return name
}
