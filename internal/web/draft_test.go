package web_test

import (
	"strings"
	"testing"
)

func TestADraftSurvivesReloading(t *testing.T) {
	t.Parallel()
	const noDraft = `!JSON.stringify(sessionStorage).includes("draft")`
	s := startEmpty(t, "a/1.csv", "a/2.tmp")
	b := openBrowser(t, s.link)
	wizard := s.wizard(s.data+"/in", "out")
	b.visit(wizard)
	b.tick("a")
	b.click("#globs-0")
	b.fill("#glob-0", "*.csv")
	b.reload()
	b.expectValues("dialog[open] "+field("glob"), "*.csv")
	b.click("#save-globs")
	b.expect(`[aria-label="Select a"]:checked`)

	b.click("#mode")
	b.fill("#json", `{"transferEntity": [{}]}`)
	b.reload()
	b.expectValues("#json", `{"transferEntity": [{}]}`)
	b.click("#discard")
	b.expectText("#selection", "*.csv")

	b.next("Destination")
	b.clickText("summary", "archiving")
	b.fill(field("transferEntity[0].archiveTo"), "sftp://me:hush")
	b.expect("#continue:disabled")
	if kept := b.eval(`JSON.stringify([sessionStorage, localStorage])`); strings.Contains(kept, "hush") || !strings.Contains(kept, "*.csv") {
		t.Errorf("the browser keeps a password, or no draft: %s", kept)
	}
	b.reload()
	b.expectText("[aria-current=step]", "Destination")
	b.next("Schedule")
	b.next("Review")
	b.fill(field("name"), "Kept")
	b.click(field("run"))
	b.clickText("nav a", "Runs")
	b.expectText("h1", "Runs")
	b.eval("history.back()")
	b.expectValues(field("name"), "Kept")
	b.expect(field("run") + ":not(:checked)")
	b.click("#save")
	b.expect("#edit")
	b.until(noDraft)
	b.click("#run")
	b.expectRun("succeeded", "Copied 1 file")

	b.visit(wizard)
	b.tick("a")
	b.click("#signout")
	b.expectText("h1", "Sign in")
	b.until(noDraft)
}
