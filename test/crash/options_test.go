package crash_test

// options are what a scenario adds to a plain copy or load.
type options struct {
	flags string
	// table is a template, and tables the names that it gives, the first day's first.
	table     string
	tables    []string
	manifests bool
	// moreFiles come on the second day, but are older than all others.
	moreFiles map[string]string
	// ids are those that the destination ends with, if the options change them.
	ids []int
	// onlyIDs is set where the rest may rightly differ with what a harmed run
	// has loaded: the columns of a file that a later one ousts, or which of two
	// equal files is the original.
	onlyIDs bool
}

const (
	hashKey = "the-key-of-the-crash-tests-and-nothing-else"
	// kinds captures a file's folder.
	kinds = "-g {kind:*}/*.csv "
	// alike selects the files whose columns are id and n.
	alike = "-g ** -g !new/{ambiguous,dated,number,text}.csv "
)

var (
	sharing = options{flags: kinds + "--as kind={kind}/{file} --done-marker _DONE", manifests: true}
	latest  = options{flags: "--latest", ids: []int{20}, onlyIDs: true}
	byKind  = options{flags: kinds, table: "t_{kind}", tables: []string{"t_old", "t_new", "t_early"}}
	// The oldest file wins its keys by their sequence, so no later row brings 21 back.
	changes = options{
		flags:     alike + "--delete-when n=55 --sequence n --on-change replace",
		moreFiles: map[string]string{"new/deletes.csv": "id,n\n3,900\n21,55\n"},
		ids:       []int{1, 3, 4, 6, 7, 20, 22, 23},
	}
	replaceByKind = options{flags: kinds + "--path-columns --replace-by kind", ids: []int{3, 7, 20, 23}, onlyIDs: true}
	// One is a copy of a file that stays, and the other of what a file held before it changed.
	duplicates = options{
		flags:     "--skip-duplicates -g ** -g !new/* -g new/{copy,former}.csv",
		moreFiles: map[string]string{"new/copy.csv": "id,n\n5,5\n", "new/former.csv": "id,n\n1,1\n2,2\n", "old/gone.csv": "id,n\n4,4\n"},
		ids:       []int{1, 1, 2, 3, 4, 5, 6, 7, 23},
		onlyIDs:   true,
	}
	columns    = options{flags: alike + "--rename n=amount --hash amount --where amount!=55", ids: []int{1, 3, 4, 5, 6, 7, 20, 21, 22, 23}}
	partitions = options{flags: kinds + "--path-columns --partition-by kind"}
)

func (o options) tableNames() []string {
	if o.tables == nil {
		return []string{"t"}
	}
	return o.tables
}
