package engine

import (
	"maps"
	"slices"

	"example.com/sluice/internal/dest"
)

// Held is the outcome, once its run has ended, of a file that [Tally.HeldBack] counts.
const Held dest.Outcome = "held"

// ReplacedTables returns the tables, or their templates, that get a run's files only at its end.
func (t Transfer) ReplacedTables() (tables []string) {
	for _, e := range t.TransferEntity {
		if e.replaces() {
			tables = append(tables, e.Table)
		}
	}
	return tables
}

func (s Summary) isAmong(named []string, table string) bool {
	return slices.Contains(named, table) || s.Templates[table] != "" && slices.Contains(named, s.Templates[table])
}

// Split divides the deliveries between some tables, or templates, and all the others.
func (s Summary) Split(named []string) (theirs, others Summary) {
	var in, out []string
	for table := range s.Tables {
		if s.isAmong(named, table) {
			in = append(in, table)
		} else {
			out = append(out, table)
		}
	}
	if len(in) == 0 {
		return Summary{}, s
	}
	return s.withoutDeliveries(out), s.withoutDeliveries(in)
}

// HoldBack counts what went to some tables as held back, for a run that never came to its end.
func (s *Summary) HoldBack(named []string) {
	for table, tally := range maps.Clone(s.Tables) {
		if s.isAmong(named, table) {
			held := Tally{HeldBack: tally.Delivered - tally.HeldBack}
			s.add(held)
			s.addToTable(table, held)
		}
	}
}

// Arrived returns the summary without the deliveries that were held back.
func (s Summary) Arrived() Summary {
	return s.withoutDeliveries(s.tablesWith(func(t Tally) int64 { return t.HeldBack }))
}
