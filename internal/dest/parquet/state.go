package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/load/schema"
)

const (
	stateVersion = 1
	// mostRuns bounds the runs that are remembered, since a killed one never ends.
	mostRuns = 32
)

// A state is what the ledger remembers of a table.
type state struct {
	Version int `json:"version"`
	// Schema has only settled columns. Revision counts its changes.
	Schema   schema.Schema `json:"schema"`
	Revision int64         `json:"revision"`
	// Uneven says that some outputs may still have earlier columns.
	Uneven bool `json:"uneven,omitempty"`
	// Runs holds those that have put files off, by ID.
	Runs map[string]*survey `json:"runs,omitempty"`
}

// A survey is what a run has learnt of the files that it put off.
type survey struct {
	// Schema takes them all. It grew from the table's revision Base, and is nil
	// once the run is writing again.
	Schema *schema.Schema `json:"schema,omitempty"`
	Base   int64          `json:"base"`
	// Ambiguous says that some file waits for the others to show how to read it.
	Ambiguous bool `json:"ambiguous,omitempty"`
	// Repeated says that the run has had a whole pass, so no file waits any more.
	Repeated bool      `json:"repeated,omitempty"`
	Began    time.Time `json:"began"`
}

func decodeState(settings []byte) (state, error) {
	s := state{Version: stateVersion, Runs: map[string]*survey{}}
	if len(settings) == 0 {
		return s, nil
	}
	err := json.Unmarshal(settings, &s)
	if s.Version > stateVersion {
		return s, fmt.Errorf("a newer sluice wrote this table's columns (format %d, and this one reads up to %d); upgrade sluice", s.Version, stateVersion)
	}
	return s, err
}

// A converter is the [files.Converter] of one run.
type converter struct {
	rules schema.Rules
	runID string

	mu    sync.Mutex
	state state
	// chosen is the table's schema with the types that this run was given.
	chosen schema.Schema
}

func (c *converter) Restore(settings []byte) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state, err = decodeState(settings); err == nil {
		c.chosen, err = c.state.Schema.Choose(c.rules)
	}
	return err
}

func (c *converter) Settings() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return json.Marshal(c.state)
}

// view returns the schema to read a file against, and whether that is the
// table's own, so that the file may be written.
func (c *converter) view() (_ schema.Schema, writing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.viewLocked()
}

func (c *converter) viewLocked() (_ schema.Schema, writing bool) {
	if run := c.state.Runs[c.runID]; run != nil && run.Schema != nil {
		return *run.Schema, false
	}
	return c.chosen, c.chosen.ReadsLike(c.state.Schema)
}

// admit judges a file that has been read to its end. It returns nil if the
// output can be put, [files.ErrLater] if the file is now part of the survey,
// and otherwise why the file fails.
func (c *converter) admit(r *reading, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	current, writing := c.viewLocked()
	run := c.state.Runs[c.runID]
	repeated := run != nil && run.Repeated
	next := current
	if err == nil {
		next, err = current.Admit(r.converter, c.state.Revision+1)
	}
	_, ambiguous := errors.AsType[*column.Ambiguity](err)
	switch {
	case ambiguous && !repeated:
		next = current.Hint(r.converter)
	case err != nil && (run != nil && run.Schema != nil || len(current.Columns) == 0 && !repeated):
		next = current // another pass is coming, which will report it
	case err != nil:
		return err
	case r.rows == 0: // a header alone says nothing of types
		if next = current; writing && r.output != nil && (len(current.Columns) > 0 || repeated) {
			return nil
		}
	case writing && r.output != nil && next.ReadsLike(current):
		return nil
	}
	if run = c.surveyLocked(); run.Schema == nil {
		run.Base = c.state.Revision
	}
	run.Schema, run.Ambiguous = &next, run.Ambiguous || ambiguous && !repeated
	return files.ErrLater
}

func (c *converter) surveyLocked() *survey {
	runs := c.state.Runs
	if runs[c.runID] == nil {
		if len(runs) >= mostRuns {
			delete(runs, slices.MinFunc(slices.Collect(maps.Keys(runs)), func(a, b string) int { return runs[a].Began.Compare(runs[b].Began) }))
		}
		runs[c.runID] = &survey{Began: time.Now()}
	}
	return runs[c.runID]
}

// endPass makes the run's survey the table's schema, and reports whether files
// were put off.
func (c *converter) endPass(note func(string)) (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.state.Runs[c.runID]
	switch {
	case run == nil || run.Schema == nil:
		delete(c.state.Runs, c.runID)
		return false
	case run.Base != c.state.Revision: // another run got in first, so start afresh
		delete(c.state.Runs, c.runID)
		return true
	case run.Ambiguous: // those files have yet to have their say on the other columns
		run.Ambiguous, run.Repeated = false, true
		return true
	}
	earlier := c.state.Schema
	settled, notes := run.Schema.Settle()
	if changes := schema.Changes(earlier, settled); len(changes) > 0 {
		c.state.Uneven = true
		for i := 0; i < len(changes) && len(earlier.Columns) > 0; i++ {
			note(changes[i].Note())
		}
	}
	for _, text := range notes {
		note(text.Text)
	}
	c.state.Schema, c.chosen = settled, settled
	c.state.Revision++
	run.Schema, run.Repeated = nil, true
	return true
}
