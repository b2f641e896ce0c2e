package web_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const hostileName = `<img src=x>.csv`

func TestFromAnEmptyInstallToDeliveredFiles(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "it's/a.csv", "it's/b.tmp", "it's/old/c.csv", "it's/old/keep $HOME.csv", "it's/"+hostileName, "other/d.csv")
	b := openBrowser(t, s.url+"/runs")
	b.look("signin")
	b.fill(field("token"), testToken)
	b.run(chromedp.KeyEvent(kb.Enter))
	b.expectText("h3", "No runs yet")
	b.clickText("nav a", "Shares")
	b.expect(".how")
	b.look("welcome")

	b.clickText("a", "Create share")
	b.fill(field("name"), "Partner feed")
	b.fill(field("source.url"), s.data+"/missing")
	b.click("#test-source")
	b.expectText("#source-test", "The connection failed")
	b.fill(field("source.url"), s.data+"/in")
	b.click("#test-source")
	b.expectText("#source-test", "The connection works")
	b.fill(field("destination.url"), "/not/allowed")
	b.click("#submit")
	b.expectText("#form-problem", "--allow-path")
	b.expect(field("destination.url") + "[aria-invalid]")
	b.look("share-form")
	b.fill(field("destination.url"), s.data+"/out")
	b.click("#test-destination")
	b.expectText("#destination-test", "The connection works")
	b.click("#submit")
	b.expectText("h3", "No transfers yet")
	if n := len(s.api("GET /v1/datastores", "").Items); n != 1 {
		t.Errorf("the refused form left %d datastores, want 1", n)
	}

	b.clickText("a", "Create transfer")
	b.expect("#continue:disabled")
	b.look("wizard-empty")
	b.clickText(".picker summary", "it's")
	b.expectText(".picker .label", hostileName)
	b.tick("other")
	b.tick("it's")
	b.click(`[aria-label="Remove other/"]`)
	b.expect(`[aria-label="Select other"]:not(:checked)`)
	b.expectText("#preview .in", "it's/b.tmp")

	b.click("#globs-0:not(.has-globs)")
	b.expectValues(field("glob"), "**")
	b.fill("#glob-0", "**/*.[csv")
	b.expectText("#glob-problem-0", "^")
	b.expect("#save-globs:disabled")
	b.look("globs-error")
	b.fill("#glob-0", "**/*.csv")
	b.click("#add-glob")
	b.fill("#glob-1", "**/keep $HOME.csv")
	b.run(chromedp.KeyEvent(kb.Enter))
	b.fill("#glob-2", "!old/**")
	b.expectText("#editor-preview .figures dd", "2")
	b.click("#up-2")
	b.expectValues(field("glob"), "**/*.csv", "!old/**", "**/keep $HOME.csv")
	b.expectText("#editor-preview .in", "selected by glob 3")
	b.expectText("#editor-preview .out", "b.tmp")
	b.click("#save-globs")
	b.expect("#globs-0.has-globs:focus")

	b.click("#globs-0") // a change that is abandoned
	b.fill(field("edit.modifiedAfter"), "soon")
	b.expectText("#editor-verdict", "Modified after:")
	b.expect(field("edit.modifiedAfter") + "[aria-invalid]")
	b.click("#delete-0")
	b.expectValues(field("glob"), "!old/**", "**/keep $HOME.csv")
	b.run(chromedp.KeyEvent(kb.Escape))
	b.expect("#globs-0:focus")

	b.next("Destination")
	b.look("wizard-folder")
	b.next("Schedule")
	b.next("Review")
	command := b.eval(`document.getElementById("command").textContent`)
	b.click("#save")
	b.expectRun("succeeded", hostileName)
	b.until(`!document.querySelector("main img")`)
	want := []string{"it's/a.csv", "it's/old/keep $HOME.csv", "it's/" + hostileName}
	expectFiles(t, s.data+"/out", want...)

	runInShell(t, strings.Replace(command, s.data+"/out", s.data+"/by-command", 1))
	expectFiles(t, s.data+"/by-command", want...)
}

func TestDeveloperModeCarriesEverythingBothWays(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a/1.csv", "a/2.json", "a/.3.csv", "b/4.CSV", "c/5.txt")
	b := openBrowser(t, s.link)
	b.visit(s.wizard(s.data+"/in", "out"))
	b.tick("a")
	b.click("#mode")
	b.expect("#json")
	text := func() string { return b.eval(`document.getElementById("json").value`) }
	ticked := `{"transferEntity": [{"entityType": "files", "pathNames": ["a/"]}]}`
	expectJSON(t, text(), ticked)

	for _, mistake := range []struct{ text, says string }{
		{"{\"transferEntity\": [\n  {\"globs\": [\"*\",]}\n]}", "Line 2, column 18"},
		{"{\"transferEntity\": [\n\n  {\"glob\": []}]}", `unknown field "glob"`},
		{"{\n  \"transferEntity\": [{\n    \"globs\": [\n      \"**\",\n      \"a/[b\"\n    ]\n  }]\n}", "Line 5, column 7"},
	} {
		b.fill("#json", mistake.text)
		b.expectText("#verdict", mistake.says)
		b.expect("#continue:disabled")
		b.expect("#mode:disabled")
	}
	b.look("developer-error")
	b.click("#step-review")
	b.expectText("[aria-current=step]", "Files")
	b.click("#discard")
	b.expect(`[aria-label="Select a"]:checked`)
	b.click("#mode")
	b.expect("#json")
	expectJSON(t, text(), ticked)

	entry := `{"pathNames": ["a", "` + s.data + `/in/b/"], "globs": ["*.csv", "!line\nbreak"], "dot": false, "ignoreCase": true,
		"timezone": "Europe/Paris", "modifiedAfter": "2020-01-01", "maxObjects": 9, "settle": "1s", "onChange": "replace"}`
	b.fill("#json", `{"transferEntity": [`+entry+`]}`)
	b.expectText("#preview .in", "b/4.CSV")
	b.click("#mode")
	b.expect(`[aria-label="Select b"]:checked`)
	b.click("#globs-0.has-globs")
	b.click("#save-globs")
	b.tick("c")
	b.click("#mode")
	b.expect("#json")
	entries := `[` + entry + `, {"entityType": "files", "pathNames": ["c/"], "settle": "1s", "onChange": "replace"}]`
	expectJSON(t, text(), `{"transferEntity": `+entries+`}`)
	b.expectText("#preview .in", "c/5.txt")
	b.look("developer")
	b.next("Destination")
	b.next("Schedule")
	b.click(`[value=cron]`)
	b.fill(field("schedule.cron"), "often")
	b.expect("#continue:disabled")
	b.fill(field("schedule.cron"), "0 0 29 2 *")
	b.expect("#continue:enabled")
	b.look("wizard-schedule")
	b.next("Review")
	b.fill(field("name"), "Bob's $feed")
	b.expectText("#curl", "Bob's $feed")
	b.look("wizard-review")
	command, curl := b.eval(`document.getElementById("command").textContent`), b.eval(`document.getElementById("curl").textContent`)
	b.click("#save")
	b.expectRun("succeeded", "Copied 3 files")
	expectFiles(t, s.data+"/out", "a/1.csv", "b/4.CSV", "c/5.txt")

	b.clickText("a", "View transfer") // through the wizard again, changing nothing
	b.click("#edit")
	b.expect(`[aria-label="Select c"]:checked`)
	for _, step := range []string{"Destination", "Schedule", "Review"} {
		b.next(step)
	}
	b.click("#save")
	b.expect("#edit")

	runInShell(t, strings.Replace(command, s.data+"/out", s.data+"/by-command", 1))
	expectFiles(t, s.data+"/by-command", "a/1.csv", "b/4.CSV", "c/5.txt")
	runInShell(t, curl)
	saved := s.api("GET /v1/transfers", "").Items
	if len(saved) != 2 {
		t.Fatalf("the wizard and curl saved %d transfers, want 2", len(saved))
	}
	for _, transfer := range saved {
		expectJSON(t, fmt.Sprintf("[%q, %s, %s]", transfer.Name, transfer.TransferEntity, transfer.Schedule), `["Bob's $feed", `+entries+`, {"cron": "0 0 29 2 *"}]`)
	}
}

func expectJSON(t *testing.T, got, want string) {
	t.Helper()
	var a, b any
	must(t, json.Unmarshal([]byte(got), &a))
	must(t, json.Unmarshal([]byte(want), &b))
	if !reflect.DeepEqual(a, b) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestRecipesLayoutsAndMergedFoldersLoadRows(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.write("lake/late/region=EU/"+time.Now().UTC().AddDate(0, 0, -1).Format("year=2006/month=01/day=02")+"/more.csv", "user_id,page,seconds\n1,/,2\n")
	b := openBrowser(t, s.link)
	b.clickText("nav a", "Shares")
	b.clickText("a", "Lake to warehouse")
	b.clickText("a", "Create transfer")
	for _, folder := range []string{"events", "late", "claims"} {
		b.tick(folder)
	}
	b.click("#globs-0")
	b.click("#recipe-region")
	b.expectText("#editor-verdict", "the two sides")
	b.fill(field("recipe.region.region"), "EU")
	b.choose(field("recipe.region.depth"), "")
	b.expectText("#narrowed", "region=EU/**")
	b.click("#recipe-dates")
	b.choose(field("recipe.dates.from"), time.Now().UTC().AddDate(0, 0, -5).Format(time.DateOnly))
	b.choose(field("recipe.dates.style"), "year={YYYY}/month={MM}/day={DD}")
	b.click("#recipe-extension")
	b.fill(field("recipe.extension.extensions"), "json")
	b.expectText("#narrowed", "*.json")
	b.click("#save-globs")
	b.expectText("#selection", "region=EU/**/year={YYYY}/month={MM}/day={DD}/**/*.json")
	b.click("#globs-0")
	b.choose(field("recipe.dates.depth"), "*/")
	b.click(`[aria-label="Remove the recipe By extension"]`)
	b.expectText("#narrowed", "region=EU/year={YYYY}/month={MM}/day={DD}/**")
	b.look("globs-recipe")
	b.click("#recipe-without")
	b.fill(field("recipe.without.extensions"), ".tmp")
	b.click("#add-glob")
	b.fill("#glob-1", "!**/_SUCCESS ")
	b.expectText("#glob-problem-1", "ends with a space")
	b.fill("#glob-1", "!**/_SUCCESS")
	b.expectText("#editor-preview .out", "left out by glob 2")
	b.look("globs")
	b.click("#save-globs")
	b.expect("#globs-0.has-globs")
	b.clickText(".picker summary", "events")
	b.look("wizard-files")

	b.next("Destination")
	b.expectText("#entry-0-sample th", "user_id")
	b.fill(field("transferEntity[1].table"), "events")
	b.expectText("#verdict", "must share the same globs")
	b.expect("#continue:disabled")
	b.look("wizard-merge")
	b.click(".share-globs")
	b.expectText("#merge-1", "Merges into")
	b.choose(field("transferEntity[2].format"), "fixed")
	for i, name := range []string{"claim", "amount", "rest"} {
		b.click("#add-field-2")
		b.fill(field(fmt.Sprintf("transferEntity[2].layout[%d].name", i)), name)
	}
	b.fill(field("transferEntity[2].layout[1].width"), "10")
	b.choose(field("transferEntity[2].layout[1].type"), "decimal")
	b.fill(field("transferEntity[2].layout[1].scale"), "2")
	b.expectText(".sliced pre", "0000001250\n")
	b.expectText("#entry-2-sample .notice", "the layout ends at 26")
	b.expectText("#entry-2-sample .notice", "” set to 1 if it is a heading")
	b.fill(field("transferEntity[2].layout[2].width"), "14")
	b.expectText("#entry-2-sample td", "12.50")
	if *screenshots != "" {
		b.eval(`["entry-0", "entry-1"].forEach(id => document.getElementById(id).hidden = true)`)
	}
	b.look("wizard-layout")
	b.next("Schedule")
	b.next("Review")
	b.click("#save")
	b.expectRun("succeeded", "into claims, events")
	s.expectRows("SELECT count(DISTINCT _file) FROM events", 6)
	s.expectRows("SELECT count(*) FROM claims WHERE CAST(amount AS REAL) = 12.5", 14)
}

func TestAFolderShowsAPageAtATime(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	must(t, os.Mkdir(s.data+"/in", 0o755))
	for i := range 450 {
		s.write(fmt.Sprintf("in/%03d", i), "")
	}
	b := openBrowser(t, s.link)
	b.visit(s.wizard(s.data+"/in", "out"))
	for _, shown := range []int{200, 400} {
		b.until(`document.querySelectorAll(".picker .leaf").length == %d`, shown)
		b.click(".more-entries")
	}
	b.tick("449")
	b.expectText("#preview .in", "449")
	b.until(`!document.querySelector(".more-entries")`)
}
