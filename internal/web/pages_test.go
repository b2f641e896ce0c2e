package web_test

import (
	"database/sql"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/testkit/s3sim"
)

// expectRows runs a query that counts, in the demo's database.
func (s *server) expectRows(query string, want int) {
	s.t.Helper()
	db, err := sql.Open("sqlite", s.data+"/warehouse.sqlite")
	must(s.t, err)
	defer db.Close()
	var got int
	if must(s.t, db.QueryRow(query).Scan(&got)); got != want {
		s.t.Errorf("%s: got %d, want %d", query, got, want)
	}
}

func TestAWildcardFoldsFilesAndTakesOverATransfer(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	b := openBrowser(t, s.link)
	b.look("overview")
	b.clickText("nav a", "Shares")
	b.expectText("h1", "Shares")
	b.look("shares")
	b.clickText("nav a", "Runs")
	b.expectText("td", "Loaded 1 file (5 rows)")
	b.clickText("nav a", "Datastores")
	b.expectText("h1", "Datastores")
	b.look("datastores")
	b.clickText("a", "Sample lake")
	b.clickText("button", "Test connection")
	b.expectText("#connection", "The connection works")
	b.clickText("a.entry", "inbox")
	b.expectText(".entry", "ExistingClientList_")

	b.clickText(".tabs a", "Filename wildcards")
	b.fill(field("value"), "^Existing[0-9")
	b.expect("#matches .problem")
	b.click(`[aria-label^="Use ExistingClientList"]`)
	b.expectText("#matches", "Matches 14 files")
	b.fill(field("alias"), "ClientList.csv")
	b.look("wildcard-new")
	b.click("#submit")
	b.expect("#scan-now")
	b.look("wildcard-saved")
	b.click("#scan-now")
	b.expectText(".chips", "client_id")
	b.look("changes")
	b.click("#save-scan")
	b.expectText(".alias", "ClientList.csv")
	b.until(`!document.querySelector(".browser").innerText.includes("ExistingClientList_")`)
	b.click(".alias summary")
	b.until(`document.querySelectorAll(".members .entry").length == 14`)
	b.look("browse")

	b.clickText(".notice a", "Client list")
	b.expect("#run")
	b.look("transfer")
	b.click(".move")
	b.expectText(".facts", "Alias ClientList.csv")
	b.click("#run")
	b.expectRun("succeeded", "Loaded 13 files (65 rows) into clients; 1 file already loaded")
	b.look("run")
	s.expectRows("SELECT count(*) FROM clients", 70)

	b.clickText("nav a", "Shares") // the alias can be ticked too
	b.clickText("a", "Lake to warehouse")
	b.expectText("h2", "Transfers")
	b.look("share")
	b.clickText("a", "Create transfer")
	b.clickText(".picker summary", "inbox")
	b.tick("ClientList.csv")
	b.click("#globs-0")
	b.click("#save-globs")
	b.click("#step-review")
	b.expectText("#command", "sluice load")
	command := b.eval(`document.getElementById("command").textContent`)
	b.click("#save")
	b.expectRun("succeeded", "Loaded 14 files (70 rows) into clientlist")
	runInShell(t, strings.Replace(command, "--table clientlist", "--table by_command", 1))
	s.expectRows("SELECT count(*) FROM by_command", 70)

	b.clickText("nav a", "Datastores")
	b.clickText("a", "Sample lake")
	b.clickText(".tabs a", "Settings")
	b.clickText("button", "Delete")
	b.expectText("#toast", "still has 2 shares")
	b.look("settings")
	b.fill(field("source.url"), s.data+"/lake/")
	b.click("#submit")
	b.click(`#same-files [value=same]`)
	b.look("settings-moved")
	b.fill(field("name"), "Renamed")
	b.click("#submit")
	b.expectText("h1", "Renamed")
	b.visit(s.url + missingPage)
	b.expectText("h1", "Not Found")
	b.look("missing")
}

func TestAFailedFileIsExplainedAndRetried(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/good.csv", "id,name\n1,a\n")
	s.write("in/bad.csv", "id,name\n2,b\n3,\"c\n")
	s.write("in/notes.txt", "left out")
	b := openBrowser(t, s.link)
	b.visit(s.transfer("warehouse.sqlite", `{"name": "People", "transferEntity": [{"globs": ["*", "!*.txt"], "table": "people"}]}`))
	b.click("#run")
	b.expectRun("failed", "1 file failed")
	b.expectText("td .failure", "line 3")
	b.look("run-failed")
	failed := b.eval("location.href")
	b.visit(s.url)
	b.expectText(".badge", "Failing")
	b.look("overview-failing")

	b.visit(s.url + "/runs/ledger")
	for _, search := range [][2]string{{"notes.txt", "left out by glob 2"}, {"gone.csv", "no such file"}, {"bad.csv", "It failed"}} {
		b.fill(field("file"), search[0])
		b.click("#search")
		b.expectText(".verdict", search[1])
	}
	b.look("ledger")

	s.write("in/bad.csv", "id,name\n2,b\n3,c\n")
	b.visit(failed)
	b.click("#retry")
	b.expectRun("succeeded", "Loaded 1 file (2 rows)")
	s.expectRows("SELECT count(*) FROM people", 3)
	b.clickText("nav a", "Runs")
	b.expectText(".chart", "Files delivered\n2")
	b.look("runs")

	b.visit(s.url + "/runs/ledger?file=good")
	b.clickText("button", "Forget")
	b.expectText(".badge", "Forgotten")
}

func TestFailedFilesCanBeSkippedOrForgotten(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/changed.csv", "id,name\n1,a\n")
	s.write("in/bad #1.csv", "id,name\n2,b\n3,\"c\n")
	transfer := s.transfer("warehouse.sqlite", `{"transferEntity": [{"table": "people", "onChange": "fail"}]}`)
	b := openBrowser(t, s.link)
	b.visit(transfer)
	b.click("#run")
	b.expectRun("failed", "or use “Quote” set to none")
	s.write("in/changed.csv", "id,name\n1,a\n4,d\n")
	b.visit(transfer)
	b.click("#run")
	b.expectRun("failed", "“Forget” in the ledger lets")

	b.click("#failed-files")
	b.look("ledger-failed")
	b.click(`[aria-label="Skip file bad #1.csv"]`)
	b.until(`document.querySelectorAll("tbody tr").length == 1`)
	b.click(`[aria-label="Forget changed.csv"]`)
	b.expectText("h3", "No records")
	b.visit(transfer)
	b.click("#run")
	b.expectRun("succeeded", "Loaded 1 file (2 rows)")
	s.expectRows("SELECT count(*) FROM people", 2)
}

func TestADatastoreThatMovedCanBeRelocated(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/a.csv", "n\n1\n")
	s.write("in/b.csv", "n\n2\n")
	transfer := s.transfer("warehouse.sqlite", `{"transferEntity": [{"table": "t"}]}`)
	must(t, os.Rename(s.data+"/in", s.data+"/old"))
	if status := cli.Run(t.Context(), []string{"load", s.data + "/old", "--to", s.data + "/warehouse.sqlite", "--table", "t", "--state", t.TempDir()}, nil, io.Discard, io.Discard); status != 0 {
		t.Fatal("status", status)
	}
	must(t, os.Rename(s.data+"/old", s.data+"/in"))
	b := openBrowser(t, s.link)
	b.visit(transfer)
	b.click("#run")
	b.expectRun("failed", "use “Relocate” in the ledger")
	b.expectRun("failed", "use “New source”")

	b.visit(s.url + "/runs/ledger")
	b.expectText("tbody, h3", "No records")
	b.click("details.more summary")
	b.click("#from")
	b.run(input.InsertText(s.data + "/old"))
	b.clickText("button", "Relocate")
	b.expectText("tbody", "b.csv")
	b.visit(transfer)
	b.click("#run")
	b.expectRun("succeeded", "2 files already loaded")
	s.expectRows("SELECT count(*) FROM t", 2)
}

func TestABackfillRunsOverAnotherWindow(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "2020/01/a", "2020/02/b", "2020/03/c")
	transfer := s.transfer("out", `{"transferEntity": [{"globs": ["{YYYY}/{MM}/*"], "modifiedAfter": "2020-03-01"}]}`)
	b := openBrowser(t, s.link)
	b.visit(transfer)
	b.clickText("summary", "Backfill")
	b.clickText("button", "Start backfill")
	b.expectText("#form-problem", "start, its end, or both")
	b.fill(field("modifiedAfter"), "2020-02-01")
	b.fill(field("modifiedBefore"), "soon")
	b.clickText("button", "Start backfill")
	b.expect(field("modifiedBefore") + "[aria-invalid]")
	b.look("backfill")
	b.fill(field("modifiedBefore"), "2020-03-01")
	b.clickText("button", "Start backfill")
	b.expectRun("succeeded", "Copied 1 file")
	b.expectText(".about", "from 2020-02-01, before 2020-03-01")
	expectFiles(t, s.data+"/out", "2020/02/b")

	b.visit(transfer + "/edit") // then follow it
	b.click("#step-schedule")
	b.click("[value=every]")
	b.clickText("summary", "Late files")
	b.clickText("summary", "Alert")
	for _, name := range []string{"schedule.lookback", "expect.every"} {
		b.fill(field(name), "soon")
		b.expect(field(name) + "[aria-invalid]")
		b.fill(field(name), "72h")
		b.expect("#continue:enabled")
	}
	b.look("wizard-interval")
	b.next("Review")
	b.click("#save")
	b.expectText("main:has(#edit) .facts", "Every 15m")
	expectJSON(t, string(s.api("GET /v1/transfers", "").Items[0].Schedule), `{"every": "15m", "lookback": "72h"}`)
}

func TestEditingAndDeletingWildcards(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a_1.csv", "a_22.csv")
	d := s.api("POST /v1/datastores", `{"name": "in", "url": "`+s.data+`/in", "wildcards": {"A & B": "a_[0-9].csv", "Used": "b.csv"}}`).ID
	share := s.api("POST /v1/shares", `{"name": "out", "datastore": "`+d+`", "destination": {"url": "`+s.data+`/out"}}`).ID
	s.api("POST /v1/shares/"+share+"/transfers", `{"name": "Daily", "transferEntity": [{"alias": "Used"}]}`)
	b := openBrowser(t, s.link)
	b.visit(s.url + "/datastores/" + d + "/wildcards")
	b.click(`[aria-label="Edit A & B"]`)
	b.expectText("#matches", "Matches 1 file")
	b.until(`document.activeElement.id == "value"`)
	b.fill("#value", "a_[0-9")
	b.click("#submit")
	b.expect("#value[aria-invalid]")
	b.look("wildcard-edit")
	b.fill("#value", "a_[0-9]{1,2}.csv")
	b.expectText("#matches", "Matches 2 files")
	b.click("#submit")
	b.expectText("td", "a_[0-9]{1,2}.csv")

	b.click(`[aria-label="Delete Used"]`)
	b.expectText("#toast", "transfer Daily, so change it first: path 1, alias names this wildcard")
	b.look("wildcard-used")
	b.click(`[aria-label="Edit A & B"]`)
	b.expectText("h2", "Edit wildcard")
	b.click(`[aria-label="Delete A & B"]`)
	b.expectText("h2", "New wildcard")
	b.until(`document.querySelectorAll("tbody tr").length == 1`)
}

// simulatedBucket serves n generated keys on loopback, and returns the bucket's URL.
func simulatedBucket(t testing.TB, latency time.Duration, n int) string {
	sim := s3sim.Start(t, s3sim.Options{Latency: latency})
	sim.Bucket("logs").Generate(n, func(i int) string { return fmt.Sprintf("all/%07d.log", i) })
	return "s3://logs/?endpoint=" + sim.URL
}

func TestALongRunShowsProgressAndCanBeCanceled(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	b := openBrowser(t, s.link)
	b.visit(s.wizard(simulatedBucket(t, 300*time.Millisecond, 1_000_000), "out"))
	b.clickText(".picker summary", "all")
	b.expectText(".picker .leaf", "0000199.log")
	b.tick("all")
	b.click("#globs-0")
	b.fill("#glob-0", "**/*000.log")
	b.expectText("#editor-preview", "A narrower path would be cheaper")
	b.expectText("#editor-preview", "the real numbers are higher")
	b.look("globs-costly")
	b.fill("#glob-0", "00[0-4]*.log")
	b.click("#save-globs")
	b.click("#step-review")
	b.click("#save")
	b.until(`/[1-9][\d,]* names read/.test(document.querySelector("#live[hx-get]")?.innerText)`)
	b.look("run-live")
	b.click("#cancel")
	b.expectRun("canceled", "Stopped early")
	b.expect("#retry")
}

func TestAddingPausingAndDeleting(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a")
	share := s.share(s.data+"/in", "out")
	transfer := s.api("POST /v1/shares/"+share+"/transfers", `{"transferEntity": [{}], "schedule": {"cron": "0 0 29 2 *"}}`).ID
	b := openBrowser(t, s.link)
	b.visit(s.url + "/datastores/new")
	b.fill(field("name"), "Bucket")
	b.fill(field("source.url"), "/typed")
	b.clickText(".tile", "SFTP")
	b.expectValues(field("source.url"), "sftp://")
	b.click(".tile:has([value=folder])")
	b.expectValues(field("source.url"), "/typed")
	b.clickText(".tile", "Amazon S3")
	b.clickText("summary", "Credentials")
	b.fill(field("source.url"), simulatedBucket(t, 0, 3))
	b.look("datastore-form")
	b.click("#submit")
	b.expectText("a.entry", "all")

	b.visit(s.url + "/shares/" + share + "/edit")
	b.fill(field("name"), "Renamed")
	b.click("#submit")
	b.expectText("h1", "Renamed")
	b.visit(s.url + "/transfers/" + transfer)
	b.doubleClick(`[hx-post*="/pause"]`)
	b.reload()
	b.expectText(".badge", "Paused")
	b.clickText("button", "Delete")
	b.expectText("h3", "No transfers yet")

	b.click("#theme")
	b.click(`[aria-label="Sign out"]`)
	b.expectText("h1", "Sign in")
	b.visit(s.url + "/shares")
	b.expectText("[data-theme=dark] h1", "Sign in")
}
