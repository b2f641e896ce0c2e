package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/sluice/internal/remedy"
)

// A summary keeps this many failures and notes. The ledger keeps every failure.
const maxListed = 100

// ErrEmpty is the error of a run that had nothing to deliver, under failIfEmpty.
var ErrEmpty = errors.New("there was nothing to deliver")

// A Tally counts files, for a whole run or for one of its tables.
type Tally struct {
	Selected int64 `json:"selected"`
	Due      int64 `json:"due"`
	DueBytes int64 `json:"dueBytes"`
	// Waiting files have no marker yet. Skipped ones were set aside earlier.
	Waiting int64 `json:"waiting,omitempty"`
	Skipped int64 `json:"skipped,omitempty"`
	// ReadOtherwise counts the files whose rows an earlier run read under other options.
	ReadOtherwise int64 `json:"readOtherwise,omitempty"`
	// Outdated files were left out, since a newer one stands in for them.
	Outdated int64 `json:"outdated,omitempty"`

	Delivered int64 `json:"delivered"`
	Bytes     int64 `json:"bytes"`
	// Replaced counts the delivered files that had changed since an earlier run,
	// and SameContent those whose bytes another name had brought already.
	Replaced    int64 `json:"replaced,omitempty"`
	SameContent int64 `json:"sameContent,omitempty"`
	Rows        int64 `json:"rows,omitempty"`
	Rejected    int64 `json:"rejectedRows,omitempty"`
	Superseded  int64 `json:"supersededRows,omitempty"`
	// Removed counts the rows that mode replace took out of the table.
	Removed int64 `json:"removedRows,omitempty"`
	// HeldBack counts the delivered files that never reached their table, since
	// mode replace takes all of its files or none.
	HeldBack int64 `json:"heldBack,omitempty"`

	Marked     int64 `json:"marked,omitempty"`
	Duplicates int64 `json:"duplicates,omitempty"`
	Ignored    int64 `json:"ignored,omitempty"`
	// Vanished files were gone when their turn came, and Unsettled ones were
	// still being written when the run stopped waiting.
	Vanished  int64 `json:"vanished,omitempty"`
	Unsettled int64 `json:"unsettled,omitempty"`
	Failed    int64 `json:"failed"`
	// Unread counts the failed files that are not at fault themselves: a store was.
	Unread int64 `json:"unread,omitempty"`
	// Unlisted counts the errors that left the listing incomplete.
	Unlisted int64 `json:"listingErrors,omitempty"`

	Deleted  int64 `json:"deleted,omitempty"`
	Archived int64 `json:"archived,omitempty"`
}

func (t *Tally) add(more Tally) {
	t.Selected += more.Selected
	t.Due += more.Due
	t.DueBytes += more.DueBytes
	t.Waiting += more.Waiting
	t.Skipped += more.Skipped
	t.ReadOtherwise += more.ReadOtherwise
	t.Outdated += more.Outdated
	t.Removed += more.Removed
	t.Delivered += more.Delivered
	t.Bytes += more.Bytes
	t.Replaced += more.Replaced
	t.SameContent += more.SameContent
	t.Rows += more.Rows
	t.Rejected += more.Rejected
	t.Superseded += more.Superseded
	t.HeldBack += more.HeldBack
	t.Marked += more.Marked
	t.Duplicates += more.Duplicates
	t.Ignored += more.Ignored
	t.Vanished += more.Vanished
	t.Unsettled += more.Unsettled
	t.Failed += more.Failed
	t.Unread += more.Unread
	t.Unlisted += more.Unlisted
	t.Deleted += more.Deleted
	t.Archived += more.Archived
}

// restart drops the counts that another pass over the selection will make again.
func (t *Tally) restart() {
	t.Selected, t.Due, t.DueBytes, t.Waiting, t.Skipped, t.ReadOtherwise = 0, 0, 0, 0, 0, 0
	t.Vanished, t.Unsettled, t.Failed, t.Unread, t.Unlisted, t.HeldBack = 0, 0, 0, 0, 0, 0
}

// Complete reports whether everything was listed, and every file that was ready
// has been dealt with.
func (t Tally) Complete() bool { return t.Failed+t.Unlisted+t.Unsettled == 0 }

// Idle reports whether there was nothing to deliver.
func (t Tally) Idle() bool {
	return t.Complete() && t.Delivered+t.Marked == 0
}

// Handled counts the due files that have had their turn.
func (t Tally) Handled() int64 {
	return t.Delivered + t.Marked + t.Duplicates + t.Ignored + t.Outdated + t.Vanished + t.Unsettled + t.Failed
}

// Quiet reports whether the run neither did anything nor failed to.
func (t Tally) Quiet() bool { return t.Idle() && t.Deleted+t.Archived+t.Removed == 0 }

// A Summary is what a run, or some of its jobs, did.
type Summary struct {
	Tally
	Tables map[string]Tally `json:"tables,omitempty"`
	// Templates gives, for each table that its files named, the entry's own table.
	Templates map[string]string `json:"templates,omitempty"`
	// Filled has the places of those entries under failIfEmpty that had something to deliver.
	Filled []int `json:"filled,omitempty"`
	// Failures are the first few, and Faults all of them by their cause.
	Failures []Failure `json:"failures,omitempty"`
	Faults   []Fault   `json:"faults,omitempty"`
	Notes    []string  `json:"notes,omitempty"`
	// Remedies are the options and commands that the failures and notes name.
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
	// Requests and Scanned are the listing's requests and the keys that it saw.
	Requests int64 `json:"listRequests"`
	Scanned  int64 `json:"keysScanned"`
}

// Add adds what another job of the same run did.
func (s *Summary) Add(more Summary) {
	s.add(more.Tally)
	for name, tally := range more.Tables {
		s.addToTable(name, tally)
	}
	for _, failure := range more.Failures {
		s.list(failure)
	}
	for _, fault := range more.Faults {
		s.addFault(fault)
	}
	for table, template := range more.Templates {
		s.noteTemplate(table, template)
	}
	for _, entity := range more.Filled {
		s.noteFilled(entity)
	}
	s.name(more.Remedies)
	for _, note := range more.Notes {
		s.note(note)
	}
	s.Requests += more.Requests
	s.Scanned += more.Scanned
}

// restart prepares for the further pass that [Run.Finish] has asked for.
func (s *Summary) restart() {
	s.Tally.restart()
	s.Failures, s.Faults = nil, nil
	for name, tally := range s.Tables {
		tally.restart()
		s.Tables[name] = tally
	}
}

// Err says why the run does not count as a success, or returns nil.
func (s Summary) Err(t Transfer) error {
	switch {
	case s.Unlisted > 0:
		return errors.New("the listing is incomplete")
	case s.Failed > 0:
		return fmt.Errorf("%s failed", Count(s.Failed, "file"))
	case s.Unsettled > 0:
		return fmt.Errorf("%s still being written", Count(s.Unsettled, "file"))
	}
	for i, e := range t.TransferEntity {
		if e.FailIfEmpty && len(t.TransferEntity) == 1 && s.Idle() {
			return ErrEmpty
		}
		if e.FailIfEmpty && len(t.TransferEntity) > 1 && !slices.Contains(s.Filled, i) {
			return remedy.Errorf("%w for %v", ErrEmpty, remedy.Field(entityPath(i)))
		}
	}
	return nil
}

// Of returns the tally of one table, of all that a template names, or of a destination that has none.
func (s Summary) Of(table string) Tally {
	if table == "" {
		return s.Tally
	}
	tally := s.Tables[table]
	for name, template := range s.Templates {
		if template == table {
			tally.add(s.Tables[name])
		}
	}
	return tally
}

func (s *Summary) addToTable(name string, more Tally) {
	if name == "" {
		return
	}
	if s.Tables == nil {
		s.Tables = map[string]Tally{}
	}
	tally := s.Tables[name]
	tally.add(more)
	s.Tables[name] = tally
}

func (s *Summary) noteTemplate(table, template string) {
	if table != template && s.Templates[table] == "" {
		if s.Templates == nil {
			s.Templates = map[string]string{}
		}
		s.Templates[table] = template
	}
}

func (s *Summary) noteFilled(entity int) {
	if !slices.Contains(s.Filled, entity) {
		s.Filled = append(s.Filled, entity)
	}
}

func (s *Summary) name(remedies []remedy.Remedy) {
	for _, r := range remedies {
		if len(s.Remedies) < 4*maxListed && !slices.Contains(s.Remedies, r) {
			s.Remedies = append(s.Remedies, r)
		}
	}
}

func (s *Summary) note(text string) {
	if len(s.Notes) < maxListed && !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

func (s Summary) clone() Summary {
	s.Tables, s.Failures, s.Notes = maps.Clone(s.Tables), slices.Clone(s.Failures), slices.Clone(s.Notes)
	s.Templates, s.Filled, s.Faults, s.Remedies = maps.Clone(s.Templates), slices.Clone(s.Filled), slices.Clone(s.Faults), slices.Clone(s.Remedies)
	return s
}
