package web_test

import (
	"net/url"
	"os"
	"regexp"
	"testing"
)

// A plainWizard is the wizard's form, as a visitor holds it.
type plainWizard struct {
	visitor
	address string
	form    url.Values
}

func (v visitor) openWizard(share string) *plainWizard {
	w := &plainWizard{visitor: v, address: share + "/wizard"}
	w.read(v.get(share + "/transfers/new"))
	return w
}

// read takes the fields that carry the draft, and the tables' names.
func (w *plainWizard) read(page string) {
	w.form = url.Values{}
	for _, input := range regexp.MustCompile(`(?s)name="(draft|memory|step|[^"]*\.table)" value="(\{.*?\}\n|[^"]*)"[ >]`).FindAllStringSubmatch(page, -1) {
		w.form.Set(input[1], input[2])
	}
}

// do does an action that takes one argument.
func (w *plainWizard) do(action, name, value string) {
	w.read(w.show("?" + url.Values{"do": {action}, name: {value}}.Encode()))
}

// show sends the form to a part of the wizard.
func (w *plainWizard) show(part string) string { return w.post(w.address+part, w.form) }

func TestReviewAsksBeforeAMirrorDeletes(t *testing.T) {
	t.Parallel()
	v := startEmpty(t, "a/1", "a/2", "a/3").visitor()
	share := "/shares/" + v.share(v.data+"/in", "out")
	v.run(v.addTransfer(share, `{"transferEntity": [{"pathNames": ["a/"]}]}`)+"/runs", nil, "succeeded")
	w := v.openWizard(share)
	w.do("toggle", "path", "a/")
	w.do("go", "to", "1")
	w.form.Set("transferEntity[0].mirror", "on")
	w.do("go", "to", "3")
	says(t, w.show("/first-run"), "!I agree")

	must(t, os.Remove(v.data+"/in/a/2"))
	says(t, w.show("/first-run"), "I agree that it will: Delete 1 copy whose source file is gone")
	w.form.Set("run", "on")
	says(t, w.show("/save"), "Nothing is saved yet")
	expectFiles(t, v.data+"/out", "a/1", "a/2", "a/3")
	w.form.Set("agreed", "on")
	v.run(w.address+"/save", w.form, "succeeded")
	expectFiles(t, v.data+"/out", "a/1", "a/3")
}

func TestThePreviewOfSnapshotsHasOnlyTheLatest(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/stock/1.csv", "n\n1\n")
	v.write("in/stock/2.csv", "n\n2\n")
	_, share := v.withDatastore("")
	w := v.openWizard(share)
	w.do("toggle", "path", "stock/")
	says(t, w.show("/preview?full=1"), "To deliver 2")
	w.do("go", "to", "1")
	w.form.Set("transferEntity[0].content", "snapshots")
	w.do("go", "to", "0")
	says(t, w.show("/preview?full=1"), "To deliver 1", "In stock/2.csv", "Out stock/1.csv left out as there is a newer file")
}
