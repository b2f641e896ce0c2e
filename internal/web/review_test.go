package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func (b *browser) review() {
	b.t.Helper()
	b.click("#step-review")
	b.expect("#save")
}

func TestARunStartsOnlyWhenItIsAskedFor(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a/1.csv", "b/2.csv")
	b := openBrowser(t, s.link)
	b.visit(s.wizard(s.data+"/in", "out"))
	b.tick("a")
	b.review()
	b.expectText("#first-run", "Would copy 1 file")
	b.click(field("run"))

	b.run(network.ClearBrowserCookies()) // the session ends
	// The form's own check of the last click may be the first to find that out.
	b.until(`document.querySelector("[name=token]") || (window.sent ||= document.getElementById("back").click() ?? true, false)`)
	b.fill(field("token"), testToken)
	b.run(chromedp.KeyEvent(kb.Enter))
	b.expect(field("run") + ":not(:checked)")
	b.click("#back")
	b.expectText("[aria-current=step]", "Schedule")
	b.next("Review")
	b.click("#save")
	b.expect("#edit")
	if runs := s.api("GET /v1/runs", "").Items; len(runs) > 0 {
		t.Fatal("it ran with the box unticked")
	}

	b.click("#edit")
	b.click("#step-schedule")
	b.click("[value=every]")
	b.next("Review")
	b.clickText("#save", "Save and run")
	b.until(`location.pathname.split("/").length == 3`)
	b.expectText("main", "Succeeded")
	route := "GET /v1" + b.eval("location.pathname")
	next := s.api(route, "").NextRunAt
	b.click("#edit")
	b.tick("b")
	b.review()
	b.expectText("#first-run", "Would copy 1 file")
	b.click("#save")
	b.expect("#edit")
	if now := s.api(route, "").NextRunAt; now != next {
		t.Errorf("an edit moved the next run from %s to %s", next, now)
	}

	b.click("#edit") // while it is open, another tab changes the transfer
	b.review()
	s.api(strings.Replace(route, "GET", "PATCH", 1), `{"name": "Theirs"}`)
	b.click("#save")
	b.expectText("#toast", "has been changed since")
	if name := s.api(route, "").Name; name != "Theirs" {
		t.Errorf("the other change is lost: the name is %q", name)
	}
}

func TestReviewAsksAboutWhatIsDestroyed(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/old/1.csv", "id\n1\n2\n3\n")
	s.write("in/new/1.csv", "id\n4\n5\n")
	runInShell(t, "sluice load "+s.data+"/in/old --to "+s.data+"/w.sqlite --table stock")
	b := openBrowser(t, s.link)
	wizard := s.wizard(s.data+"/in", "w.sqlite")
	s.api("PATCH /v1/datastores/"+s.api("GET /v1/datastores", "").Items[0].ID, `{"skip": 1, "comment": "#"}`)
	b.visit(wizard)
	b.tick("new")
	b.next("Destination")
	b.expectValues(field("transferEntity[0].skip"), "1")
	b.fill(field("transferEntity[0].skip"), "0")
	b.fill(field("transferEntity[0].table"), "stock")
	b.choose(field("transferEntity[0].content"), "parts")
	b.clickText("summary", "archiving")
	b.fill(field("transferEntity[0].archiveTo"), s.data+"/done")
	b.review()
	b.expectText(".inherited", "Comment: #")
	b.expectText(".question", "remove 3 rows")
	b.expectText(".question", "Move 1 file out of the source")
	b.look("wizard-review-destroys")
	b.click("#save")
	b.expectText("#toast", "agree to what it will do")
	b.click(field("agreed"))
	b.click("#save")
	b.expectRun("succeeded", "removed 3 rows")
	b.expectRun("succeeded", "(2 rows)")

	b.visit(wizard)
	b.tick("old")
	b.next("Destination")
	b.clickText("summary", "archiving")
	b.fill(field("transferEntity[0].archiveTo"), s.data+"/in")
	b.review()
	b.expectText("#first-run", "the source itself")
	b.expect("#save:disabled")
}
