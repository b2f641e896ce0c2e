package discover

// credit is how many more requests may be spent on guesses. It keeps a listing
// within twice the requests of paging through every key, plus 150, however
// misleading the keys are. Each request costs one, and each page's worth of
// keys that it puts behind us earns two. Only plans touch it.
type credit float64

// openingCredit leaves a margin for the requests that must be sent when there is none left.
const openingCredit credit = 130

func (c *credit) earn(keys, pageSize int) { *c += 2 * credit(keys) / credit(pageSize) }

// allows returns how many of the wanted jobs can be afforded, and at least one.
func (c credit) allows(wanted int) int { return max(1, min(wanted, int(c))) }
