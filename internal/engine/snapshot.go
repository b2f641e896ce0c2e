package engine

import (
	"path"
	"slices"
	"unicode"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/store"
)

// checkSnapshot returns, by key, why some of the latest files must not replace a table.
// It goes by the listing alone, so that a dry run finds the same.
func (r *Run) checkSnapshot(p *part, objects []store.Object, statuses []ledger.Status) map[string]error {
	if !p.Latest || !p.replaces() {
		return nil
	}
	refusals, taken := map[string]error{}, map[string]bool{}
	for i, o := range objects {
		taken[o.Key] = !statuses[i].State.SetAside() || statuses[i].Due(o.Version())
	}
	for _, o := range objects {
		if o.Size == 0 && r.latest[r.seriesOf(p, o.Key)].Empty {
			refusals[o.Key] = load.ErrBlank
		}
		for _, first := range withoutEndings(o.Key) {
			if !taken[o.Key] || !taken[first] || !slices.Equal(p.whole.Captures(first), p.whole.Captures(o.Key)) {
				continue
			}
			refusals[o.Key] = remedy.Errorf("%q looks like %q sent again, and the table would hold both; leave one out with %v or, if it is loaded, %v; "+
				"if they are parts of one snapshot, capture their endings in the glob, as with {part:*}",
				path.Base(o.Key), path.Base(first), remedy.Command("skip"), remedy.Command("unload"))
			refusals[first] = refusals[o.Key]
		}
	}
	return refusals
}

// withoutEndings returns the keys that differ from this one only by lacking some last
// words before an extension: a.csv for a_v2.csv, "a (1).csv" or a.new.csv.
func withoutEndings(key string) (keys []string) {
	folder, name := path.Split(key)
	for cut, c := range name {
		if cut == 0 || unicode.IsLetter(c) || unicode.IsDigit(c) {
			continue
		}
		for dot := cut + 1; dot < len(name); dot++ {
			if name[dot] == '.' {
				keys = append(keys, folder+name[:cut]+name[dot:])
			}
		}
	}
	return keys
}
