package web

import (
	"cmp"
	"testing"
)

func TestMessagesNameFieldsInPlaceOfFlags(t *testing.T) {
	for _, c := range []struct{ message, want string }{
		{`separated by "," or by ";"; say which with --delimiter`, `separated by "," or by ";"; say which with “Delimiter”`},
		{"pass over it; pass --date-format dmy or --date-format mdy", "pass over it; use “Date format” set to dmy or “Date format” set to mdy"},
		{"correct it, or pass --skip or the right --format", "correct it, or use “Skip” or the right “Format”"},
		{"more than --max-bad-rows 3 allows", "more than “Max bad rows” set to 3 allows"},
		{"above line 2 (--header or --skip overrides)", "above line 2 (“Header” or “Skip” overrides)"},
		{`with --null 'it'\''s --skip' if so`, "with “Null” set to “it's --skip” if so"},
		{"--on-change is fail; set it aside with `sluice skip`", "“On change” is fail; set it aside with “Skip” in the ledger"},
		{`".a" would match without --no-dot`, `".a" would match with “Dot” ticked`},
		{"as transferEntity[0] does: transferEntity[1].onChange: no", "as path 1 does: path 2, on change: no"},
		{message: `"a \" --skip, pass b" in x--skip and in/--header`},
		{message: "start it with --allow-path FOLDER"},
		{message: "a --skip [\n         ^\nclose it"},
	} {
		if got, want := forPage(c.message), cmp.Or(c.want, c.message); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestFieldsAreNamedAsOnThePage(t *testing.T) {
	for field, want := range map[string]string{
		"destination.url": "Destination URL", "edit.modifiedAfter": "Modified after",
		"transferEntity[1].layout[0].width": "Path 2, field 1, width", "transferEntity[0].globs[2]": "Path 1, glob 3",
	} {
		if got := fieldInWords(field); got != want {
			t.Errorf("%s: got %q, want %q", field, got, want)
		}
	}
}
