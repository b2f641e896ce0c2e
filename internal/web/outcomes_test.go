package web_test

import (
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

const unclosedQuote = "id,name\n2,b\n3,\"c\n"

func TestRetrySaysWhatBecameOfEachFile(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/renamed.csv", unclosedQuote)
	v.write("in/corrected.csv", unclosedQuote)
	transfer := v.transfer("warehouse.sqlite", `{"transferEntity": [{"table": "t"}]}`)
	failed, _ := v.run(transfer+"/backfill", url.Values{"modifiedBefore": {"30m"}}, "failed")

	must(t, os.Remove(v.data+"/in/renamed.csv"))
	v.write("in/new-name.csv", "id,name\n1,a\n")
	v.write("in/corrected.csv", "id,name\n2,b\n")
	must(t, os.Chtimes(v.data+"/in/corrected.csv", time.Time{}, time.Now().Add(-time.Minute)))
	_, page := v.run(failed+"/retry", nil, "succeeded")
	says(t, page, "renamed.csv failed earlier and is gone", "corrected.csv failed earlier and is still not delivered", "Loaded 1 file")
	v.expectRows("SELECT sum(id) FROM t", 1)

	viewer := visitor{v.server, v.signIn(v.api("POST /v1/tokens", `{"name": "viewer", "readOnly": true}`).Token)}
	viewer.action(viewer.get(failed), "/transfers/"+idOf(transfer))
}

func TestFilesOfAFailedReplaceAreHeldBack(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/good.csv", "id,name\n1,a\n")
	v.write("in/bad.csv", unclosedQuote)
	transfer := v.transfer("warehouse.sqlite", `{"transferEntity": [{"table": "t", "mode": "replace"}, {"globs": ["good.csv"], "table": "appended"}]}`)
	failed, page := v.run(transfer+"/runs", nil, "failed")
	says(t, page, "good.csv For t Held back", "Delivered 1 Held back 1")
	says(t, v.get(failed+"?outcome=delivered"), "in appended", "!For t")
	says(t, v.get(failed+"?outcome=held"), "!in appended", "For t")
	failed, _ = v.run(failed+"/retry", nil, "failed")
	says(t, v.get(transfer), "Files delivered 1 ")

	v.write("in/bad.csv", "id,name\n2,b\n")
	v.run(failed+"/retry", nil, "succeeded")
	says(t, v.get(transfer), "Files delivered 3 ")
}

func TestOneBadFileIsOneRowAndHeadsTheFrontPage(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/bad.csv", unclosedQuote)
	v.transfer("out", `{"name": "Unused", "transferEntity": [{}]}`)
	v.transfer("late", `{"name": "Late", "transferEntity": [{}], "expect": {"every": "1s"}}`)
	transfer := v.transfer("warehouse.sqlite", `{"name": "Polled", "transferEntity": [{"table": "t"}], "schedule": {"every": "1s"}}`)
	page := textOf(v.await(transfer, " times, last"))
	if rows := strings.Count(page, "Failed Polled"); rows != 1 {
		t.Errorf("%d failed rows in: %s", rows, page)
	}
	front := v.await("/", "A file is overdue")
	says(t, front, "Failing 1 Overdue 1 Waiting 0", "Next run Polled Its last run failed", "1 failed file", "Unused Never run")
}

func TestARemedyFromTheLedgerRetriesTheBackfillInWhichItsFileFailed(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/old.csv", unclosedQuote)
	transfer := v.transfer("warehouse.sqlite", `{"transferEntity": [{"table": "t", "modifiedAfter": "1m"}]}`)
	v.run(transfer+"/backfill", url.Values{"modifiedAfter": {"7d"}}, "failed")
	v.run(transfer+"/runs", nil, "succeeded")
	v.run(v.action(v.ledger(transfer, "results", ""), "option=quote"), url.Values{"quote": {"none"}}, "succeeded")
	v.expectRows("SELECT count(*) FROM t", 2)
}

func TestARemedyIsShownThenSavedAndRetried(t *testing.T) {
	t.Parallel()
	const table = "a_table_whose_name_is_far_longer_than_a_narrow_screen_is_wide"
	v := startEmpty(t).visitor()
	v.write("in/plain/a.csv", "id,name\n1,\"a\"\n")
	v.write("in/odd/b #1.csv", unclosedQuote)
	transfer := v.transfer("warehouse.sqlite", `{"transferEntity": [{"pathNames": ["plain/"], "table": "`+table+`"}, {"pathNames": ["odd/"], "table": "`+table+`"}]}`)
	failed, page := v.run(transfer+"/runs", nil, "failed")
	trial := v.action(page, "option=quote")
	says(t, v.post(trial, url.Values{"quote": {"none"}, "etag": {`"stale"`}}), "changed since")
	for _, page := range []string{v.get("/"), v.ledger(transfer, "results", ""), v.ledger(transfer, "verdicts", "odd/b #1.csv")} {
		if also := v.action(page, "option=quote"); also != trial {
			t.Errorf("the remedy leads to %s, and on the run's page to %s", also, trial)
		}
	}
	says(t, v.ledger(transfer, "verdicts", "odd/b #1.csv"), "odd/: It failed", "!plain/:")

	b := openBrowser(t, v.link)
	b.look("overview-remedy")
	b.visit(v.url + "/runs/ledger?file=odd/b+%231.csv")
	b.look("ledger-remedy")
	b.visit(v.url + "/runs")
	b.look("runs-long")
	b.visit(v.url + failed)
	b.look("run-remedy")
	b.clickText(".remedy", "Quote")
	b.expectText("#trial-sample td", `"c`)
	b.look("remedy")
	b.fill(field("quote"), `"`)
	b.expectText("#trial-sample .notice", "never closed")
	b.fill(field("quote"), "none")
	b.click("#submit")
	b.expectRun("succeeded", "Loaded 1 file (2 rows)")
	v.expectRows(`SELECT count(*) FROM `+table+` WHERE name IN ('a', 'b', '"c')`, 3)
	expectJSON(t, string(v.api("GET /v1/transfers", "").Items[0].TransferEntity),
		`[{"pathNames": ["plain/"], "table": "`+table+`"}, {"pathNames": ["odd/"], "table": "`+table+`", "quote": "none"}]`)
}
