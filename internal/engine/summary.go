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

// ChangedTables returns the tables whose rows have changed, in order.
func (s Summary) ChangedTables() []string {
	return s.tablesWith(func(t Tally) int64 { return t.Delivered - t.HeldBack + t.Removed })
}
