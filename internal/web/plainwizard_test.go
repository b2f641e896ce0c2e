package web_test

import (
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A plainWizard is the wizard's form, as a visitor holds it.
type plainWizard struct {
	visitor
	address string
	form    url.Values
}

func (v visitor) openWizard(share string) *plainWizard {
	return v.openWizardAt(share, share+"/transfers/new")
}

func (v visitor) openWizardAt(share, page string) *plainWizard {
	w := &plainWizard{visitor: v, address: share + "/wizard"}
	w.read(v.get(page))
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

func TestThePreviewKnowsTheLedgerAndMarkers(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	for _, name := range []string{"a/old.csv", "a/READY", "b/early.csv"} {
		v.write("in/"+name, "n\n1\n")
	}
	_, share := v.withDatastore("")
	transfer := v.addTransfer(share, `{"transferEntity": [{"table": "t", "marker": "READY"}]}`)
	v.run(transfer+"/runs", nil, "succeeded")
	v.write("in/a/new.csv", "n\n2\n")
	says(t, v.openWizardAt(share, transfer+"/edit").show("/preview?full=1"), "To deliver 1", "the next run leaves 2, 1 of them to wait", "In a/new.csv",
		"a/old.csv this version is recorded as delivered", "b/early.csv it waits until its folder holds READY", "a/READY left out as it is a marker")

	b := openBrowser(t, v.link)
	b.visit(v.url + transfer + "/edit")
	b.expectText("#preview .left", "a/old.csv")
	b.look("wizard-ledger")
}

func TestRecipesOfASavedTransferCanBeChangedAndRemoved(t *testing.T) {
	t.Parallel()
	v := startEmpty(t, "a/1.csv", "a/2.json").visitor()
	share := "/shares/" + v.share(v.data+"/in", "out")
	save := func(w *plainWizard, extensions, want string) (transfer string) {
		t.Helper()
		w.form.Set("editing", "0")
		if w.form.Set("glob", "**"); extensions != "" {
			w.form.Set("recipe.extension.extensions", extensions)
		}
		w.do("save", "at", "0")
		transfer = w.show("/save")
		expectJSON(t, string(v.api("GET /v1"+transfer, "").TransferEntity), `[{"entityType": "files", "pathNames": ["a/"], "globs": ["`+want+`"]}]`)
		return transfer
	}
	w := v.openWizard(share)
	w.do("toggle", "path", "a/")
	transfer := save(w, "csv", "**/*.csv")
	reopens := func(glob, extensions string) *plainWizard {
		t.Helper()
		w := v.openWizardAt(share, transfer+"/edit")
		page := w.show("?do=globs&at=0")
		var got []string
		for _, input := range regexp.MustCompile(`name="(?:glob|recipe\.[^"]*)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
			got = append(got, input[1])
		}
		if want := strings.Fields(glob + " " + extensions); !slices.Equal(got, want) {
			t.Errorf("the editor opens with %q, want %q", got, want)
		}
		return w
	}
	v.run(transfer+"/runs", nil, "succeeded")
	v.api("PATCH /v1"+transfer, `{"name": "Renamed"}`)
	save(reopens("**", "csv"), "json", "**/*.json")
	save(reopens("**", "json"), "", "**")
	save(reopens("**", ""), "csv", "**/*.csv")
	v.api("PATCH /v1"+transfer, `{"transferEntity": [{"pathNames": ["a/"], "globs": ["1.*"]}]}`)
	reopens("1.*", "")
}

func TestAScanProposesATableForEachKindOfFile(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	for _, name := range []string{"orders_20260101.csv", "orders_20260102.csv", "stock_20260101.csv", "stock_20260102.csv", "regions.csv", "old/x.csv"} {
		v.write("in/drop/"+name, "n\n1\n")
	}
	datastore, _ := v.withDatastore("")
	b := openBrowser(t, v.link)
	b.visit(v.url + v.post(datastore+"/scan?path=drop/", nil))
	b.look("scan-tables")
	b.clickText("#proposed-tables a", "Load into out")
	b.expectValues(`[name$="].table"]`, "orders", "stock", "regions")
	b.review()
	b.expectText("#first-run", "Would load 5 files")
	b.click("#save")
	b.expectRun("succeeded", "Loaded 5 files")
	v.expectRows("SELECT (SELECT count(*) FROM orders) * 100 + (SELECT count(*) FROM stock) * 10 + (SELECT count(*) FROM regions)", 221)
}

func TestReviewAsksAboutOneFileThatLacksTheKey(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/1.csv", "n\n1\n")
	v.write("in/2.csv", "id\n1\n")
	_, share := v.withDatastore("")
	transfer := v.addTransfer(share, `{"transferEntity": [{"table": "t", "mode": "upsert", "key": ["id"]}]}`)
	says(t, v.openWizardAt(share, transfer+"/edit").show("/first-run"), "I agree that it will: Fail 1.csv")
}
