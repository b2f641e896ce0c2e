package service

import (
	"context"
	"slices"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/pattern"
)

// A Diagnosis says what one entry of a transfer makes of a file.
type Diagnosis = engine.Diagnosis

// ExplainFile answers "why was this file not delivered?" for each entry of a
// transfer, from the store, the selection and the ledger. If nothing is known at that
// path, it answers for the files in other folders whose paths end in it.
func (s *Service) ExplainFile(ctx context.Context, transferID, file string) (_ []Diagnosis, err error) {
	ctx, stop := briefly(ctx)
	defer func() { err = orObstacle(ctx, err); stop(nil) }()
	t, err := s.definition(ctx, transferID)
	if err != nil {
		return nil, err
	}
	run, err := engine.Open(ctx, t, s.engineOptions(true))
	if err != nil {
		return nil, unreachable(err)
	}
	defer run.Close()
	key, err := keyOf(run.Source(), file)
	if err != nil {
		return nil, invalid.Under("file", err)
	}
	diagnoses, err := run.Diagnose(ctx, key)
	if err != nil || slices.ContainsFunc(diagnoses, func(f Diagnosis) bool { return f.Exists || f.Record != nil }) {
		return diagnoses, unreachable(err)
	}
	keys, searchedAll := namesakes(ctx, run.Source(), t.TransferEntity, diagnoses[0].Path)
	if len(keys) > 0 {
		diagnoses = nil
	} else if !searchedAll {
		for i := range diagnoses {
			diagnoses[i].Verdict = "There is no file at this path. Not every other folder could be searched for the name, so give the whole path."
		}
	}
	for _, key := range keys {
		more, err := run.Diagnose(ctx, key)
		if err != nil {
			return nil, unreachable(err)
		}
		diagnoses = append(diagnoses, more...)
	}
	return diagnoses, nil
}

// The search for a name costs no more than a preview.
const (
	maxNamesakes     = 5
	namesakeRequests = 100
	namesakePatience = 3 * time.Second
)

// namesakes returns the keys that end in a path: first from the entries' own folders, then from any.
func namesakes(ctx context.Context, source *engine.Source, entities []engine.Entity, path string) (keys []string, searchedAll bool) {
	var own []string
	for _, e := range entities {
		own = append(own, e.PathNames...)
	}
	if len(own) > 0 {
		if keys, searchedAll = keysEndingIn(ctx, source, own, path); len(keys) > 0 {
			return keys, searchedAll
		}
	}
	return keysEndingIn(ctx, source, nil, path)
}

func keysEndingIn(ctx context.Context, source *engine.Source, folders []string, path string) (keys []string, searchedAll bool) {
	ctx, cancel := context.WithTimeout(ctx, namesakePatience)
	defer cancel()
	options, err := source.PatternOptions(engine.Selection{PathNames: folders}, time.Now())
	if err != nil {
		return nil, false
	}
	options.Globs = []string{"**/" + pattern.Quote(path)}
	p, err := pattern.Compile(options)
	if err != nil {
		return nil, false
	}
	for object, err := range discover.Files(ctx, source.Store, p, discover.Options{KeysOnly: true, MaxRequests: namesakeRequests}) {
		if err != nil || len(keys) == maxNamesakes {
			return keys, false
		}
		keys = append(keys, object.Key)
	}
	return keys, true
}
