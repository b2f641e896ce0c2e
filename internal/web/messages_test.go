package web

import (
	"testing"

	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/remedy"
)

func TestMessagesNameFieldsInPlaceOfFlags(t *testing.T) {
	for want, message := range map[string]remedy.Message{
		`separated by "," or by ";"; say which with “Delimiter”`: remedy.Sprintf(`separated by "," or by ";"; say which with %v`, remedy.Option("delimiter")),
		"pass over it; use “Date format” set to dmy or “Date format” set to mdy": remedy.Sprintf("pass over it; pass %v or %v",
			remedy.Set("dateFormat", "dmy"), remedy.Set("dateFormat", "mdy")),
		"with “Null” set to “it's --skip” if so":             remedy.Sprintf("with %v if so", remedy.Set("null", "it's --skip")),
		"“On change” is fail; use “Skip file” in the ledger": remedy.Sprintf("%v is fail; use %v", remedy.Option("onChange"), remedy.Command("skip")),
		"as path 1 does": remedy.Sprintf("as %v does", remedy.Field("transferEntity[0]")),
		"in/--header has --skip, so use “Skip”": remedy.Sprintf("in/--header has %s, so use %v", "--skip", remedy.Option("skip")),
		"start it with --allow-path FOLDER":     {Text: "start it with --allow-path FOLDER"},
	} {
		if _, got := wording(invalid.Fieldf("f", "%v", message)); got != want {
			t.Errorf("an error gave %s\nwant %s", got, want)
		}
		if got := forPage(message.Spell(remedy.AsField), message.Remedies); got != want {
			t.Errorf("a stored text gave %s\nwant %s", got, want)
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
