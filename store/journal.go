package store

import "strings"

// JournalFolder is where a table keeps its ledger, inside its own folder. It is
// never listed, so one run's destination can be another's source.
const JournalFolder = ".sluice-journal/"

// InJournal reports whether a key lies in a [JournalFolder].
func InJournal(key string) bool {
	return strings.HasPrefix(key, JournalFolder) || strings.Contains(key, "/"+JournalFolder)
}
