package service

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// A Fate says what one entry of a transfer makes of a file.
type Fate struct {
	Entity   int            `json:"entity" doc:"the entry's place in transferEntity, from 0"`
	Exists   bool           `json:"exists"`
	Selected bool           `json:"selected"`
	Reason   string         `json:"reason" doc:"the glob or the window that decided"`
	Record   *engine.Record `json:"record,omitempty" doc:"what the ledger holds"`
	Verdict  string         `json:"verdict" doc:"whether the file was delivered and, if not, why"`
}

// ExplainFile answers "why was this file not delivered?" for each entry of a
// transfer, from the store, the selection and the ledger.
func (s *Service) ExplainFile(ctx context.Context, transferID, file string) ([]Fate, error) {
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return nil, err
	}
	source, err := engine.OpenSource(ctx, t.Datastore)
	if err != nil {
		return nil, unreachable(err)
	}
	defer source.Close()
	key, err := keyOf(source, file)
	if err != nil {
		return nil, invalid.Under("file", err)
	}
	object, err := source.Store.Stat(ctx, key)
	exists := err == nil
	if errors.Is(err, store.ErrNotFound) {
		object.ModTime = time.Now()
	} else if err != nil {
		return nil, unreachable(err)
	}

	var fates []Fate
	for i, e := range t.TransferEntity {
		p, err := source.Compile(e.Selection, time.Now())
		if err != nil {
			return nil, err
		}
		decision := p.Decide(key, object.ModTime)
		fate := Fate{Entity: i, Exists: exists, Selected: decision.Selected, Reason: decision.String()}
		id := source.Store.ID(key)
		records, err := s.records(ctx, t, e.Table, engine.Filter{After: justBefore(id)}, 1)
		if err != nil {
			return nil, err
		}
		if len(records) > 0 && records[0].ID == id {
			fate.Record = &records[0]
		}
		fate.Verdict = verdict(fate, object, e)
		fates = append(fates, fate)
	}
	return fates, nil
}

// justBefore returns a text that sorts before id, with no real file's ID between them.
func justBefore(id string) string {
	last := len(id) - 1
	return id[:last] + string([]byte{id[last] - 1, 0xff, 0xff})
}

func verdict(fate Fate, object store.Object, e engine.Entity) string {
	record := fate.Record
	current := record != nil && (!fate.Exists || record.Version == object.Version())
	switch {
	case current && record.State == ledger.Failed:
		return "It failed: " + record.Error
	case current && record.State != ledger.Forgotten:
		return "The ledger has it as " + string(record.State) + ", since " + record.At.UTC().Format(time.RFC3339) + "."
	case !fate.Exists:
		return "The datastore has no such file."
	case !fate.Selected:
		return "It is not selected: " + fate.Reason
	case e.Marker != "":
		return "It is due. A run will deliver it once its folder holds " + e.Marker + "."
	case record != nil && !current:
		return "It has changed since it was " + string(record.State) + ", so the next run that lists it will deliver it."
	}
	return "It is due, so the next run that lists it will deliver it."
}
