package engine

import (
	"context"
	"slices"

	"example.com/sluice/internal/remedy"
)

// AccountFor notes what has become of the files, failed in an earlier run, that [Run.Check]
// would pass over. It reports whether any is gone, and so may be there under a new name.
func (r *Run) AccountFor(ctx context.Context, failed []string) (gone bool, err error) {
	objects, err := r.stat(ctx, failed)
	if err != nil {
		return false, err
	}
	there := map[string]bool{}
	for _, o := range objects {
		there[o.Key] = true
		if !slices.ContainsFunc(r.parts, func(p *part) bool { return p.whole.Select(o.Key, o.ModTime) }) {
			nearest := r.parts[max(slices.IndexFunc(r.parts, func(p *part) bool { return p.whole.Match(o.Key) }), 0)]
			r.note(remedy.Sprintf("%s failed earlier and is still not delivered, since this run no longer selects it: %s",
				r.source.Below(o.Key), nearest.whole.Decide(o.Key, o.ModTime)))
		}
	}
	for _, key := range failed {
		if !there[key] {
			gone = true
			r.note(remedy.Sprintf("%s failed earlier and is gone, so the selection was listed again in case it has a new name", r.source.Below(key)))
		}
	}
	return gone, nil
}
