package engine

import "time"

// HasDates reports whether some glob has date tokens, so that a poll may list
// less than the whole selection.
func (t Transfer) HasDates() bool {
	source, err := t.Datastore.scope()
	return err == nil && t.anyEntity(func(e Entity) bool {
		selection, err := source.Compile(e.Selection, time.Now())
		return err == nil && selection.HasDates()
	})
}
