package pattern

// Limits on input. Each is far above what selections need; passing one is an error.
const (
	// maxGlobBytes and maxGlobs leave room for generated lists of names.
	maxGlobBytes = 64 << 10
	maxGlobs     = 10_000

	// maxSelectionBytes bounds the text of all paths and globs together: 10,000 globs of 200 characters fit.
	// maxProgram bounds what they compile to. Between them they hold compiling to seconds, and some hundreds of MB.
	maxSelectionBytes = 2 << 20
	maxProgram        = 4 << 20

	// maxNesting bounds the parser's recursion.
	maxNesting = 100

	// maxNotNesting is lower, since each level of !(…) or lookaround runs automata of its own.
	maxNotNesting = 8

	// maxLookarounds bounds those of one glob, since each that a thread passes copies the ones that are pending.
	maxLookarounds = 100

	// maxLookaheadCost bounds a glob's length times the ways in which its lookaheads can be pending, which is what a
	// state may have to hold. Those ways multiply where lookaheads follow a wildcard, or lie in a repeated group.
	maxLookaheadCost = 1 << 18

	// maxCaptures bounds those of one glob, since finding them takes a pass for each that starts or ends at a byte.
	maxCaptures = 32

	// maxDigits keeps a range's bounds within an int64, and maxStep its remainders within a thread.
	maxDigits = 18
	maxStep   = 1_000_000_000

	// maxKeyBytes is the longest key that object stores allow. It bounds a wildcard's repeat count, and how far
	// seeking extends a prefix. Longer keys still match.
	maxKeyBytes = 1024
)

// Budgets. Passing one costs time or requests, and never changes which keys are selected.
const (
	// cacheBytes bounds the states that an automaton keeps: about 80,000 ordinary ones.
	cacheBytes = 64 << 20

	// searchWork bounds one attempt to prove a state dead, counted in threads stepped: some tens of milliseconds.
	// Where searches keep running out, later ones get less, down to minSearchWork.
	searchWork    = 200_000
	minSearchWork = 1_000

	// maxDeadEnds bounds how often Prefixes and Names follow a state that only seemed live before they give up.
	maxDeadEnds = 100
)
