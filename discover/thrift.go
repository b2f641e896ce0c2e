package discover

// thrift decides how finely ranges are cut. Every range ends in a page that is not
// full, so ranges of one page are the quickest, and waste the most. A listing has
// them until it has wasted its allowance, and longer ones from then on. Only plans touch it.
type thrift struct {
	asked, answered int
	pages           float64 // that the keys found so far would fill
}

const (
	// freeWaste is what a listing of any size may waste for speed: one round of all
	// the workers, and a little more. A large one may waste wastePerPage.
	freeWaste, wastePerPage = 110, 0.22
	// A listing of a modest number of pages has a reserve for its last few ranges, which all else waits for.
	reserve, modest = 30, 400
	// likelyWaste is that of a request which has yet to be answered.
	likelyWaste = 0.4
	// longRange is the pages in a range, once the allowance is spent.
	longRange = 4
)

// isQuiet reports whether only a few ranges are being read.
func (t *thrift) isQuiet() bool { return t.asked-t.answered < bucketWorkers/8 }

// answer counts a reply that had so many pages' worth of its range. Where most keys
// are jumped over, a short page is no waste, since plain paging would have read those.
func (t *thrift) answer(pages float64, pruned bool) {
	if t.answered++; pruned {
		pages = 1
	}
	t.pages += pages
}

// rangePages returns how many pages a new range should hold.
func (j *rangeJob) rangePages() int {
	if j.jumped || j.shape.isPruned() {
		return 1 // no range here would have full pages
	}
	t := j.thrift
	waste := float64(t.answered) - t.pages + likelyWaste*float64(t.asked-t.answered)
	if t.isQuiet() && t.pages < modest {
		waste -= reserve
	}
	if waste > max(freeWaste, wastePerPage*t.pages) {
		return longRange
	}
	return 1
}
