package engine

// Changed reports whether the destination now holds something else than it did.
func (t Tally) Changed() bool { return t.Delivered-t.HeldBack+t.Deleted+t.Removed > 0 }

// ChangedTables returns the tables whose rows have changed, in order.
func (s Summary) ChangedTables() []string {
	return s.tablesWith(func(t Tally) int64 { return t.Delivered - t.HeldBack + t.Removed })
}
