package engine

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

// Changed reports whether the destination now holds something else than it did.
func (t Tally) Changed() bool { return t.Delivered-t.HeldBack+t.Deleted+t.Removed > 0 }
