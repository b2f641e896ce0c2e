package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// A Diagnosis says what one entry of a transfer makes of a file.
type Diagnosis struct {
	Entity   int             `json:"entity" doc:"the entry's place in transferEntity, from 0"`
	Path     string          `json:"path" doc:"the file's, below the datastore"`
	Exists   bool            `json:"exists"`
	Selected bool            `json:"selected"`
	Reason   string          `json:"reason" doc:"the glob or the window that decided"`
	Table    string          `json:"table,omitempty" doc:"the table that it goes to"`
	Record   *Record         `json:"record,omitempty" doc:"what the ledger holds"`
	Verdict  string          `json:"verdict" doc:"whether the file was delivered and, if not, what a run will do with it"`
	Remedies []remedy.Remedy `json:"remedies,omitempty" doc:"the options and commands that the verdict names"`
}

// Diagnose answers "why was this file not delivered?" for each entry, as a run would
// decide it now. The Run must be a dry one.
func (r *Run) Diagnose(ctx context.Context, key string) ([]Diagnosis, error) {
	object, err := r.source.Store.Stat(ctx, key)
	exists := err == nil
	if errors.Is(err, store.ErrNotFound) {
		object = store.Object{Key: key, ModTime: time.Now()}
	} else if err != nil {
		return nil, err
	}
	if r.latest == nil && exists {
		if r.latest, err = r.findLatest(ctx, &r.listing); err != nil {
			return nil, err
		}
	}
	diagnoses := make([]Diagnosis, len(r.parts))
	for i, p := range r.parts {
		decision := p.whole.Decide(key, object.ModTime)
		diagnoses[i] = Diagnosis{Entity: i, Path: r.source.Below(key), Exists: exists, Selected: decision.Selected, Reason: decision.String()}
		verdict, err := r.verdict(ctx, p, object, &diagnoses[i])
		if err != nil {
			return nil, err
		}
		diagnoses[i].Verdict, diagnoses[i].Remedies = r.opts.spell(verdict), verdict.Remedies
	}
	return diagnoses, nil
}

// AddDiagnoses says of each key what a run of the transfer, which has one entry, would do with it.
func (e *Explanation) AddDiagnoses(ctx context.Context, t Transfer, opts Options) error {
	opts.DryRun = true
	r, err := Open(ctx, t, opts)
	if err != nil {
		return err
	}
	defer r.Close()
	for i := range e.Keys {
		diagnoses, err := r.Diagnose(ctx, e.Keys[i].Key)
		if err != nil {
			return err
		}
		e.Keys[i].Diagnosis = diagnoses[0].Verdict
	}
	return nil
}

// verdict also fills in the diagnosis's table and record.
func (r *Run) verdict(ctx context.Context, p *part, o store.Object, diagnosis *Diagnosis) (remedy.Message, error) {
	var t *target
	var misnamed error
	if p.template == nil || p.whole.Match(o.Key) {
		if t, misnamed = r.targetFor(ctx, p, o.Key); misnamed != nil && !errors.As(misnamed, new(misnamedError)) {
			return remedy.Message{}, misnamed
		}
	}
	var entry ledger.Entry
	var moved error
	if t != nil {
		if _, moved = r.statuses(ctx, t, []store.Object{o}); moved != nil && !errors.Is(moved, ErrSourceMoved) {
			return remedy.Message{}, moved
		}
		ids := r.idsIn(t, []store.Object{o})
		entries, err := t.get(ctx, ids)
		if err != nil {
			return remedy.Message{}, err
		}
		if diagnosis.Table, entry = t.table, entries[ids[0]]; entry.State != "" {
			diagnosis.Record = new(r.opts.record(t.table, entry))
		}
	}
	failure := remedy.Message{Text: entry.Error, Remedies: entry.Remedies}
	current := entry.State != "" && (!diagnosis.Exists || entry.Version == o.Version())
	switch {
	case current && entry.State == ledger.Failed && !diagnosis.Exists:
		return remedy.Sprintf("It is gone, so no run will try it again. It failed: %v", failure), nil
	case current && entry.State == ledger.Failed:
		return remedy.Sprintf("It failed: %v", failure), nil
	case current && !entry.Due(entry.Version):
		return remedy.Sprintf("The ledger has it as %s, since %s.", entry.State, entry.At.UTC().Format(time.RFC3339)), nil
	case !diagnosis.Exists:
		return remedy.Sprintf("The datastore has no such file."), nil
	case !diagnosis.Selected:
		return remedy.Sprintf("It is not selected: %s", diagnosis.Reason), nil
	case p.isMarker(o.Key) && !p.comesLast(o.Key):
		return remedy.Sprintf("It is a marker, and those are never loaded."), nil
	case p.Latest && !r.isLatest(p, o):
		return remedy.Sprintf("It is left out by %v, since there is a newer file.", remedy.Option("latest")), nil
	case misnamed != nil || moved != nil:
		return remedy.Sprintf("The next run will fail: %v", errors.Join(misnamed, moved)), nil
	case len(r.withoutLinks(p, t, []store.Object{o})) == 0:
		return remedy.Sprintf("It is a link to a file that is loaded under its real name."), nil
	}
	return r.dueVerdict(ctx, p, t, o)
}

func (r *Run) dueVerdict(ctx context.Context, p *part, t *target, o store.Object) (remedy.Message, error) {
	decisions, err := r.decide(ctx, t, []store.Object{o})
	if err != nil {
		return remedy.Message{}, err
	}
	released, err := r.released(ctx, p, []store.Object{o})
	switch d := decisions[0]; {
	case !slices.ContainsFunc(released, sameKey(o)):
		return remedy.Sprintf("It is pending, since %s, and waits until its folder holds %s.", d.Reason, p.Marker), err
	case p.MarkDelivered:
		return remedy.Sprintf("It is pending, since %s, so the next run that lists it will mark it as delivered.", d.Reason), err
	case d.Action == ledger.Skip:
		return remedy.Sprintf("The next run will skip it, since %s.", d.Reason), err
	case d.Action == ledger.Refuse:
		return remedy.Sprintf("The next run will fail it: %v", d.Err), err
	case p.SkipDuplicates:
		return remedy.Sprintf("It is pending, since %s, so the next run that lists it will deliver it, unless another file has brought its bytes.", d.Reason), err
	default:
		return remedy.Sprintf("It is pending, since %s, so the next run that lists it will deliver it.", d.Reason), err
	}
}
