package engine

import (
	"errors"
	"time"
)

// maxPasses bounds how often [Run.Finish] may ask for another pass. Each one
// moves a column to a wider type, and there are only a few.
const maxPasses = 8

var errTooManyPasses = errors.New("the files kept changing the types of new columns; run again, or set the types")

// A Pass is how far a run has come: all that must last from one of its steps to the
// next. Every run is this loop, whether one process holds the Pass or a catalog does:
//
//	for {
//		Discover from Cursor, with Since, and Deliver each batch, adding to Counted
//		if Finish does not ask for another pass { break }
//		Next
//	}
type Pass struct {
	// Number counts the further passes that the destination has asked for.
	Number int `json:"pass,omitempty"`
	// Since is a poll's [Options.Since].
	Since time.Time `json:"since,omitzero"`
	// Cursor is where discovery resumes.
	Cursor Cursor `json:"cursor"`
	// Counted adds up the work that is done.
	Counted Summary `json:"counted,omitzero"`
}

// Next begins another pass, over the whole selection.
func (p *Pass) Next() error {
	if p.Number+1 == maxPasses {
		return errTooManyPasses
	}
	p.Number, p.Since, p.Cursor = p.Number+1, time.Time{}, Cursor{Latest: p.Cursor.Latest}
	p.Counted.restart()
	return nil
}
