package ledger

import (
	"errors"
	"testing"
)

func TestDecide(t *testing.T) {
	loaded := Entry{ID: "f", Status: Status{State: Delivered, Version: "1"}, Held: "1", Hash: "h", Rows: 2, LoadedAt: 7}
	then := func(e Entry, state State, version string) Entry {
		return Entry{ID: "f", Status: Status{State: state, Version: version}}.After(e)
	}
	archived := then(loaded, Archived, "")
	grown, rewritten := File{"2", Includes}, File{"2", Differs}
	for name, c := range map[string]struct {
		entry         Entry
		file          File
		policy        Policy
		action        Action
		dispositionOf Disposition
	}{
		"new":                       {Entry{}, rewritten, Policy{OnChange: Fail}, Deliver, NoRows},
		"unchanged":                 {loaded, File{Version: "1"}, Policy{Refusal: errors.New("no")}, Leave, NoRows},
		"refused":                   {Entry{}, grown, Policy{Refusal: errors.New("no")}, Refuse, NoRows},
		"not yet compared":          {loaded, File{Version: "2"}, Policy{}, Deliver, Compare},
		"grown":                     {loaded, grown, Policy{OnChange: Keep}, Deliver, Drop},
		"rewritten":                 {loaded, rewritten, Policy{}, Deliver, Supersede},
		"kept":                      {loaded, rewritten, Policy{OnChange: Keep}, Deliver, Stay},
		"ignored":                   {loaded, grown, Policy{OnChange: Ignore}, Skip, NoRows},
		"changed, then failed":      {then(loaded, Failed, "2"), grown, Policy{OnChange: Fail}, Refuse, NoRows},
		"back as it was":            {then(loaded, Failed, "2"), File{Version: "1"}, Policy{OnChange: Fail}, Deliver, Drop},
		"forgotten":                 {then(loaded, Forgotten, "1"), rewritten, Policy{OnChange: Fail}, Deliver, Supersede},
		"marked":                    {then(Entry{}, Marked, "1"), rewritten, Policy{OnChange: Ignore}, Skip, NoRows},
		"after an archived one":     {then(archived, Failed, "2"), grown, Policy{OnChange: Fail}, Deliver, Stay},
		"back from the archive":     {then(archived, Forgotten, ""), grown, Policy{}, Deliver, Drop},
		"not the archived one":      {then(archived, Forgotten, ""), rewritten, Policy{Mode: Upsert}, Deliver, Stay},
		"upserted":                  {loaded, File{Version: "2"}, Policy{Mode: Upsert}, Deliver, Merge},
		"corrected in an upsert":    {loaded, rewritten, Policy{Mode: Upsert, OnChange: Replace}, Deliver, Supersede},
		"rows that cannot be found": {loaded, rewritten, Policy{NoFileColumn: true}, Refuse, NoRows},
	} {
		d := Decide(c.entry, c.file, c.policy)
		if d.Action != c.action || d.Earlier != c.dispositionOf || d.Reason == "" || (d.Err != nil) != (c.action == Refuse) {
			t.Errorf("%s: got %+v", name, d)
		}
	}
}
