package winners

import (
	"slices"
)

// Rules say how rows rank, as in a load.Merge.
type Rules struct{ ByName, Restoring bool }

// beats reports whether a key's winner so far beats a new row.
func (x *Index) beats(winner, row *Claim, byName bool) bool {
	if winner.Sequence != row.Sequence {
		return winner.Sequence > row.Sequence
	}
	held, next := x.loads[winner.Load], x.loads[row.Load]
	if byName {
		return held.File > next.File
	}
	return next.isOtherThan(held) && (held.Rank > next.Rank || held.Rank == next.Rank && held.File > next.File)
}

// Decide takes the claims of new rows, from the oldest to the newest, and returns
// those that win their keys. The caller then records them.
func (x *Index) Decide(rows []Claim, rules Rules) (won []Claim, err error) {
	if err := x.Flush(); err != nil {
		return nil, err
	}
	rows = foldByKey(sortByKey(rows), func(best *Claim, next Claim) {
		if next.flags = best.flags; next.Load != best.Load {
			next.flags |= shared
		}
		if best.flags = next.flags; next.Sequence >= best.Sequence {
			*best = next
		}
	})
	if rules.Restoring {
		rows = slices.DeleteFunc(rows, func(c Claim) bool { return x.vacancy(c.Key) == nil })
	}
	held, err := x.find(x.rivals(rows, rules.ByName))
	if err != nil {
		return nil, err
	}
	won = rows[:0]
	for _, row := range rows {
		if len(held) > 0 && held[0].Key == row.Key {
			winner := held[0]
			if held = held[1:]; x.beats(&winner, &row, rules.ByName) {
				if winner.flags&shared == 0 && (row.flags&shared != 0 || x.loads[row.Load].isOtherThan(x.loads[winner.Load])) {
					x.RecordShared(winner)
				}
				continue
			}
		}
		if v := x.vacancy(row.Key); v != nil {
			if row.flags |= shared; !v.filled {
				v.filled = true
				x.open--
			}
		}
		won = append(won, row)
	}
	return won, nil
}

// rivals returns the keys of the rows that might lose, and the runs in which to look
// for them: all from the first that could beat one, since later claims overrule it.
func (x *Index) rivals(rows []Claim, byName bool) ([]run, []Key) {
	all := noBounds
	for _, r := range x.Runs {
		all.widen(r.bounds)
	}
	var keys []Key
	from := len(x.Runs)
	for i := range rows {
		row := &rows[i]
		if l := x.loads[row.Load]; all.mayBeat(row.Sequence, l, byName) {
			keys = append(keys, row.Key)
			for j := range x.Runs[:from] {
				if x.Runs[j].mayBeat(row.Sequence, l, byName) {
					from = j
					break
				}
			}
		}
	}
	return x.Runs[from:], keys
}

// A vacancy is a vacated key that another file has had too.
type vacancy struct {
	key    Key
	filled bool
}

func (x *Index) vacancy(k Key) *vacancy {
	if i, found := slices.BinarySearchFunc(x.vacancies, k, func(v vacancy, k Key) int { return v.key.compare(k) }); found {
		return &x.vacancies[i]
	}
	return nil
}

// Vacancies counts the shared keys that have been vacated, and those of them that no row has won since.
func (x *Index) Vacancies() (all, open int64) { return int64(len(x.vacancies)), x.open }

// Vacate forgets the keys that these loads hold, so that any row wins them.
func (x *Index) Vacate(loads []LoadID) error {
	if err := x.Flush(); err != nil {
		return err
	}
	slices.Sort(loads)
	leaves := func(id LoadID) bool {
		_, found := slices.BinarySearch(loads, id)
		return found
	}
	runs := slices.DeleteFunc(slices.Clone(x.Runs), func(r run) bool {
		i, _ := slices.BinarySearch(loads, r.FirstLoad)
		return i == len(loads) || loads[i] > r.LastLoad
	})
	var keys []Key
	err := x.scan(runs, bitsFor(claimsIn(runs), MaxClaims), leaves, func(claims []Claim) error {
		for _, c := range foldByKey(sortByKey(claims), func(*Claim, Claim) {}) {
			keys = append(keys, c.Key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var opened []vacancy
	for some := range slices.Chunk(keys, MaxClaims) {
		held, err := x.find(x.Runs, some)
		if err != nil {
			return err
		}
		for _, winner := range held {
			if !leaves(winner.Load) {
				continue
			}
			x.Record(Claim{Key: winner.Key, flags: final})
			if v := x.vacancy(winner.Key); v != nil {
				v.filled = false
				x.open++
			} else if winner.flags&(shared|displaced) != 0 {
				opened = append(opened, vacancy{key: winner.Key})
			}
		}
		if err := x.Flush(); err != nil {
			return err
		}
	}
	x.vacancies, x.open = append(x.vacancies, opened...), x.open+int64(len(opened))
	slices.SortFunc(x.vacancies, func(a, b vacancy) int { return a.key.compare(b.key) })
	return nil
}
