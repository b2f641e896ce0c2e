package engine

import "testing"

func TestAStoppedRunHoldsBackOnlyItsReplacedTables(t *testing.T) {
	var s Summary
	for table, files := range map[string]int64{"appended": 1, "replaced": 2, "raw_a": 4} {
		s.Add(Summary{Tally: Tally{Delivered: files}, Tables: map[string]Tally{table: {Delivered: files}}})
	}
	s.noteTemplate("raw_a", "raw_{kind}")
	named := []string{"replaced", "raw_{kind}"}
	if theirs, others := s.Split(named); theirs.Delivered != 6 || others.Delivered != 1 {
		t.Errorf("split into %d and %d files, want 6 and 1", theirs.Delivered, others.Delivered)
	}
	s.HoldBack(named)
	s.HoldBack(named)
	if s.HeldBack != 6 || s.Arrived().Delivered != 1 {
		t.Errorf("%d files are held back and %d arrived, want 6 and 1", s.HeldBack, s.Arrived().Delivered)
	}
}
