package web_test

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A visitor uses the pages as htmx does, without a browser.
type visitor struct {
	*server
	cookie string
}

func (s *server) visitor() visitor { return visitor{s, s.signIn(testToken)} }

func (v visitor) get(address string) string {
	v.t.Helper()
	_, _, body := v.page("GET "+strings.TrimPrefix(address, v.url), "", "Cookie", v.cookie)
	return body
}

// post returns where the browser is sent, or else the answer.
func (v visitor) post(address string, form url.Values) string {
	v.t.Helper()
	_, header, body := v.page("POST "+strings.TrimPrefix(address, v.url), form.Encode(), "Cookie", v.cookie, "HX-Request", "true")
	return header.Get("HX-Redirect") + body
}

// await returns a page once it has some text.
func (v visitor) await(address, text string) (page string) {
	v.t.Helper()
	for ticks, deadline := time.Tick(50*time.Millisecond), time.Now().Add(*patience); time.Now().Before(deadline); <-ticks {
		if page = v.get(address); strings.Contains(page, text) {
			return page
		}
	}
	v.t.Fatalf("%s never said %q:\n%s", address, text, textOf(page))
	return ""
}

// run starts a run by posting to an address, and returns its path and page once it has ended.
func (v visitor) run(address string, form url.Values, status string) (path, page string) {
	v.t.Helper()
	if path = v.post(address, form); !strings.HasPrefix(path, "/runs/") {
		v.t.Fatalf("%s started no run: %s", address, textOf(path))
	}
	return path, v.await(path, `data-status="`+status+`"`)
}

// action returns the address of the first button that posts to one with this text in it.
func (v visitor) action(page, text string) string {
	v.t.Helper()
	found := regexp.MustCompile(`(?:hx-post|hx-get|href)="([^"]*` + regexp.QuoteMeta(text) + `[^"]*)"`).FindStringSubmatch(page)
	if found == nil {
		v.t.Fatalf("nothing leads to %s:\n%s", text, textOf(page))
	}
	return found[1]
}

func (v visitor) ledger(transfer, part, file string) string {
	v.t.Helper()
	return v.get("/runs/ledger/" + part + "?" + url.Values{"transfer": {idOf(transfer)}, "file": {file}}.Encode())
}

func idOf(address string) string { return address[strings.LastIndexByte(address, '/')+1:] }

func textOf(page string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " ")), " ")
}

// says checks that a page has each text, and none of those that start with "!".
func says(t testing.TB, page string, texts ...string) {
	t.Helper()
	page = textOf(page)
	for _, text := range texts {
		if bare, not := strings.CutPrefix(text, "!"); strings.Contains(page, bare) == not {
			t.Errorf("want %q of: %s", text, page)
		}
	}
}

// withDatastore saves a datastore for data/in, with these fields too, and its share. It returns their paths.
func (s *server) withDatastore(fields string) (datastore, share string) {
	d := s.api("POST /v1/datastores", `{"name": "in", "url": "`+s.data+`/in"`+fields+`}`).ID
	return "/datastores/" + d, "/shares/" + s.api("POST /v1/shares", `{"name": "out", "datastore": "`+d+`", "destination": {"url": "`+s.data+`/warehouse.sqlite"}}`).ID
}

func (s *server) addTransfer(share, body string) string {
	return "/transfers/" + s.api("POST /v1"+share+"/transfers", body).ID
}

func TestMovingToAnAliasStacksNothing(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	for _, day := range []string{"1", "2", "3"} {
		v.write("in/c_"+day+".csv", "n\n"+day+"\n")
	}
	_, share := v.withDatastore(`, "wildcards": {"C": "c_[0-9].csv"}`)

	two := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["c_1.csv"], "table": "a"}, {"pathNames": ["c_2.csv"], "table": "b"}]}`)
	says(t, v.post(two+"/move?alias=C", nil), "say which one table")
	v.post(v.action(v.get(two), "table=b"), nil)
	says(t, v.get(two), "!to alias")
	v.run(two+"/runs", nil, "succeeded")
	v.expectRows("SELECT count(*) FROM a", 1)
	v.expectRows("SELECT count(*) FROM b", 3)

	snapshot := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["c_1.csv"], "table": "s", "mode": "replace"}]}`)
	v.post(v.action(v.get(snapshot), "/move"), nil)
	v.run(snapshot+"/runs", nil, "succeeded")
	v.expectRows("SELECT sum(n) FROM s", 3)

	parts := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["c_1.csv", "c_2.csv"], "table": "p", "mode": "replace"}]}`)
	says(t, v.post(parts+"/move?alias=C", nil), "replaced by several files")
}

func TestTheLedgerIsTheTransfersOwn(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/sales/old.csv", "n\n1\n")
	v.write("in/stock/theirs.csv", "n\n2\n")
	_, share := v.withDatastore("")
	sales := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["sales/"], "table": "t", "modifiedAfter": "1m"}]}`)
	stock := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["stock/"], "table": "t"}]}`)
	v.run(stock+"/runs", nil, "succeeded")
	says(t, v.ledger(sales, "verdicts", "old.csv"), "sales/old.csv", "not selected", "!no such file")
	says(t, v.ledger(sales, "verdicts", "none.csv"), "no such file")

	v.run(sales+"/backfill", url.Values{"modifiedAfter": {"7d"}}, "succeeded")
	says(t, v.get("/runs"), "out: sales/ into t Backfill from 7d on", "out: stock/ into t On request")
	says(t, v.ledger(sales, "results", ""), "sales/old.csv", "!theirs.csv")
	says(t, v.post(sales+"/forget?file=stock/theirs.csv", nil), "Nothing was changed")

	must(t, os.Rename(v.data+"/in", v.data+"/away"))
	says(t, v.ledger(stock, "results", "theirs"), "stock/theirs.csv", "Delivered", "!old.csv")
	v.post(v.action(v.ledger(stock, "results", ""), "/unload"), nil)
	says(t, v.ledger(stock, "results", ""), "Unloaded")
	v.expectRows("SELECT sum(n) FROM t", 1)
	v.post(v.action(v.ledger(stock, "results", ""), "/forget"), nil)
	says(t, v.ledger(stock, "results", ""), "Forgotten")
	v.post(stock+"/skip?file=stock/theirs.csv", nil)
	says(t, v.ledger(stock, "results", ""), "!Forgotten")
	says(t, v.ledger(sales, "results", ""), "Delivered")

	v.post(stock+"/delete", nil)
	says(t, v.get("/runs"), "Files delivered 2")
}

func TestAScanNamesWhatChangedInAFamily(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/c_2.csv", "n,mm\n1,2\n")
	v.write("in/c_3.csv", "n,mm\n1,2\n")
	datastore, _ := v.withDatastore(`, "wildcards": {"C": "c_[0-9].csv"}`)
	first := v.action(v.get(v.post(datastore+"/scan", nil)), "/scan/save")
	v.post(first, nil)

	must(t, os.Rename(v.data+"/in/c_2.csv", v.data+"/in/c_1.csv"))
	v.write("in/c_1.csv", "n,xx\n1,2\n")
	must(t, os.Chtimes(v.data+"/in/c_1.csv", time.Time{}, time.Now().Add(-24*time.Hour)))
	page := v.get(v.post(datastore+"/scan", nil))
	says(t, page, "new: c_1.csv", "gone: c_2.csv", `in c_1.csv, added "xx"`)
	says(t, v.post(first, nil), "scanned again since")
	v.post(v.action(page, "/scan/save"), nil)
	says(t, v.get(datastore+"/changes"), "Nothing has appeared")
}

func TestANewURLAsksWhetherTheFilesAreTheSame(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/a.txt", "12ab\n")
	datastore, share := v.withDatastore("")
	form := url.Values{"name": {"in"}, "source.url": {v.data + "/in"}, "format": {"fixed"}, "layout": {"n, 1, 2\r\nrest,,2,text"}}
	v.post(datastore, form)
	says(t, v.get(datastore+"/settings"), "n,1,2 rest,,2,text")
	transfer := v.addTransfer(share, `{"transferEntity": [{"table": "t"}]}`)
	v.run(transfer+"/runs", nil, "succeeded")

	must(t, os.Rename(v.data+"/in", v.data+"/moved"))
	form.Set("source.url", v.data+"/moved")
	says(t, v.post(datastore, form), "have the same files")
	says(t, v.get(datastore), "!/moved")
	form.Set("files", "same")
	form.Set("etag", `"stale"`)
	says(t, v.post(datastore, form), "changed since")
	form.Set("etag", regexp.MustCompile(`name="etag" value="(.*?)">`).FindStringSubmatch(v.get(datastore + "/settings"))[1])
	says(t, v.post(datastore, form), datastore)
	_, page := v.run(transfer+"/runs", nil, "succeeded")
	says(t, page, "1 file already loaded")
	v.expectRows("SELECT sum(n) FROM t", 12)
}

func TestSharesOfOneFileAndOfTheSourceItself(t *testing.T) {
	t.Parallel()
	v := startEmpty(t, "a.txt", "b.txt").visitor()
	says(t, v.post("/shares", url.Values{"name": {"x"}, "source.url": {v.data + "/in"}, "destination.url": {v.data + "/in/"}}), "the source itself")

	transfer := v.addTransfer("/shares/"+v.share(v.data+"/in/a.txt", "out"), `{"transferEntity": [{"pathNames": ["a.txt"]}]}`)
	v.run(transfer+"/runs", nil, "succeeded")
	expectFiles(t, v.data+"/out", "a.txt")
	says(t, v.ledger(transfer, "verdicts", "a.txt"), "as delivered")
}

func TestAPollSaysWhenItLastLooked(t *testing.T) {
	t.Parallel()
	v := startEmpty(t, "a").visitor()
	transfer := v.transfer("out", `{"transferEntity": [{"globs": ["b"]}], "schedule": {"every": "1h"}}`)
	says(t, v.await(transfer, "Last looked"), "found nothing new", "!No runs yet")
}
