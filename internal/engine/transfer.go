// Package engine holds the one description of a job, [Transfer], and the
// engine that carries it out. The commands, the REST API and the web pages all
// build that value and hand it here.
//
// A run has three steps. [Run.Discover] lists the selection and asks the ledger
// which files are due. [Run.Deliver] hands those to the destination.
// [Run.Finish] does what is safe only once the rest has ended. [Execute] takes
// all three in one process, and the service spreads them over jobs.
package engine

import (
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
)

// A Transfer says which files go where, and when.
//
// Each field with a doc tag is also a flag of the same name, or of the name in
// its flag tag.
type Transfer struct {
	Datastore      Datastore   `json:"datastore"`
	Destination    Destination `json:"destination"`
	TransferEntity []Entity    `json:"transferEntity"`
	Schedule       Schedule    `json:"schedule,omitzero"`
}

// Reading and Loading name two option sets, so that one struct can embed both.
type (
	Reading = format.Options
	Loading = load.Options
)

// A Datastore is a source of files.
type Datastore struct {
	URL         string            `json:"url"`
	Credentials map[string]string `json:"credentials,omitempty"`
	// Wildcards gives each alias its filename wildcard.
	Wildcards map[string]string `json:"wildcards,omitempty"`
	// Reading holds defaults for the entities.
	Reading `json:",inline"`
}

// A Destination is a folder, a database, or "parquet:" and a folder.
type Destination struct {
	URL         string            `json:"url"`
	Credentials map[string]string `json:"credentials,omitempty"`
}

// Kind returns the sort of destination that the URL names.
func (d Destination) Kind() *dest.Kind {
	kind, _ := dest.Find(d.URL)
	return kind
}

// TakesRows reports whether files are loaded into tables rather than copied.
func (d Destination) TakesRows() bool { return d.Kind().TakesRows() }

// Folder returns the URL of the folder that receives files. A database has none.
func (d Destination) Folder() (url string, ok bool) {
	kind, url := dest.Find(d.URL)
	return url, kind.Home == dest.InFolder
}

// An Entity is one selection of files, and what to do with them.
type Entity struct {
	EntityType  string `json:"entityType,omitempty" enum:"files"`
	Selection   `json:",inline"`
	Handling    `json:",inline"`
	Copying     `json:",inline"`
	Table       string `json:"table,omitempty"`
	PathColumns bool   `json:"pathColumns,omitempty" doc:"add columns for the captures, date tokens and key=value folders in each file's path, and _member for the name inside an archive"`
	Reading     `json:",inline"`
	Loading     `json:",inline"`
	// Cleared has the JSON names of the Reading options that are set to zero, false or
	// nothing, in place of the datastore's. A document says so by giving the field.
	Cleared []string `json:"-"`
}

// A Selection picks files out of a datastore.
type Selection struct {
	PathNames      []string `json:"pathNames,omitempty" flag:"path" doc:"a folder or file inside the source to select from; repeat for several"`
	Globs          []string `json:"globs,omitempty" flag:"glob,g" doc:"a glob to select, or with ! to leave out; repeat them, and the last that matches decides"`
	Wildcard       string   `json:"wildcard,omitempty" doc:"a filename wildcard, such as ^Orders_[0-9]{8}.csv"`
	Alias          string   `json:"alias,omitempty" flag:"-" doc:"the alias of one of the datastore's wildcards"`
	ModifiedAfter  string   `json:"modifiedAfter,omitempty" doc:"only files from this time on: 2026-01-01, RFC 3339, or an age such as 7d"`
	ModifiedBefore string   `json:"modifiedBefore,omitempty" doc:"only files from before this time"`
	Timezone       string   `json:"timezone,omitempty" doc:"the zone of dates in the window and in keys, such as Europe/Paris (default UTC)"`
	Dot            *bool    `json:"dot,omitempty" flag:"no-dot" doc:"whether wildcards match a leading dot (default true)"`
	IgnoreCase     bool     `json:"ignoreCase,omitempty" doc:"match letters in either case"`
	MaxObjects     int      `json:"maxObjects,omitempty" doc:"stop before doing anything if more files than this are selected"`
}

// Handling holds the options that copies and loads share.
type Handling struct {
	Latest        bool   `json:"latest,omitempty" doc:"take only the newest file or, with date tokens, the files of the newest period; each table has its own"`
	Settle        string `json:"settle,omitempty" doc:"how long a file on a disk, a file server or a Data Lake account must be unchanged before it is read (default 2s)"`
	Marker        string `json:"marker,omitempty" doc:"deliver a folder's files only once it holds a file of this name, such as _SUCCESS"`
	ArchiveTo     string `json:"archiveTo,omitempty" doc:"move source files to this folder once they are delivered and a minute old"`
	MarkDelivered bool   `json:"markDelivered,omitempty" doc:"record the selection as delivered without sending it"`
	NewSource     bool   `json:"newSource,omitempty" doc:"deliver the files even if some have the path and bytes of files that came from another source"`
	Bwlimit       string `json:"bwlimit,omitempty" doc:"the most bytes to read in a second, such as 10MB"`
	Parallel      int    `json:"parallel,omitempty" doc:"the most files to read or send at once"`
	FailIfEmpty   bool   `json:"failIfEmpty,omitempty" doc:"fail, with exit status 3, if there is nothing to deliver"`
}

// Copying holds the options that only copies have.
type Copying struct {
	As         string `json:"as,omitempty" doc:"the path of each copy, such as {who}/dt={YYYY}-{MM}-{DD}/{file}"`
	DoneMarker string `json:"doneMarker,omitempty" doc:"write an empty file of this name in each folder, after its copies"`
	Manifest   string `json:"manifest,omitempty" doc:"write a list of each run's copies, with their checksums, to this folder"`
	Repair     bool   `json:"repair,omitempty" doc:"send files again if their copies are missing or have another size"`
	Mirror     bool   `json:"mirror,omitempty" doc:"delete copies whose source file is gone"`
	Force      bool   `json:"force,omitempty" doc:"let a mirror delete most of its copies at once"`
}

// replaces reports whether each run makes the table equal to the selection.
func (e Entity) replaces() bool { return e.Mode == ledger.Replace }

// ordersRows reports whether the entity's table asks which file is the newest.
func (e Entity) ordersRows() bool { return e.Mode == ledger.Upsert || len(e.ReplaceBy) > 0 }

// hasPathColumns reports whether its rows get columns from their files' paths.
func (e Entity) hasPathColumns() bool { return e.PathColumns || len(e.ReplaceBy) > 0 }

// loading returns the options of the entity's destination. It is not told of an order that is only for latest.
func (e Entity) loading() Loading {
	if e.Latest && !e.ordersRows() {
		e.OrderBy = ""
	}
	return e.Loading
}

// Replaces reports whether a run makes some table equal to what it lists.
func (t Transfer) Replaces() bool { return t.anyEntity(Entity.replaces) }

// NeedsListing reports whether a run must see the whole selection, so that
// [Run.Check] cannot stand in for [Run.Discover].
func (t Transfer) NeedsListing() bool {
	return t.anyEntity(func(e Entity) bool { return e.replaces() || e.Latest })
}
