package web_test

import (
	"database/sql"
	"os"
	"testing"
)

func TestTheLedgerForetellsWhatBecomesOfAChangedFile(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	_, share := v.withDatastore("")
	for _, c := range []struct{ onChange, verdict, status string }{
		{"ignore", "The next run will skip it", "succeeded"},
		{"fail", "The next run will fail it", "failed"},
	} {
		file, table := c.onChange+".csv", "on_"+c.onChange
		v.write("in/"+file, "n\n1\n")
		transfer := v.addTransfer(share, `{"transferEntity": [{"globs": ["`+file+`"], "table": "`+table+`", "onChange": "`+c.onChange+`"}]}`)
		v.run(transfer+"/runs", nil, "succeeded")
		v.write("in/"+file, "n\n1\n2\n")
		says(t, v.ledger(transfer, "verdicts", file), c.verdict, "!will deliver")
		v.run(transfer+"/runs", nil, c.status)
		v.expectRows("SELECT sum(n) FROM "+table, 1)
	}
}

func TestTheLedgerExplainsMarkersDuplicatesAndFilesThatAreGone(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	_, share := v.withDatastore("")

	v.write("in/marked/a.csv", "n\n1\n")
	marked := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["marked/"], "table": "m", "marker": "READY"}]}`)
	says(t, v.ledger(marked, "verdicts", "marked/a.csv"), "waits until its folder holds READY")
	v.write("in/marked/READY", "n\n2\n")
	says(t, v.ledger(marked, "verdicts", "marked/a.csv"), "will deliver it")
	says(t, v.ledger(marked, "verdicts", "marked/READY"), "It is a marker", "!will deliver")
	v.run(marked+"/runs", nil, "succeeded")
	v.expectRows("SELECT sum(n) FROM m", 1)

	v.write("in/twice/a.csv", "n\n1\n")
	twice := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["twice/"], "table": "d", "skipDuplicates": true}]}`)
	v.run(twice+"/runs", nil, "succeeded")
	v.write("in/twice/b.csv", "n\n1\n")
	v.run(twice+"/runs", nil, "succeeded")
	says(t, v.ledger(twice, "verdicts", "twice/b.csv"), "as duplicate")
	v.post(twice+"/forget?file=twice/b.csv", nil)
	says(t, v.ledger(twice, "verdicts", "twice/b.csv"), "It is pending", "unless another file has brought its bytes")
	v.run(twice+"/runs", nil, "succeeded")
	v.expectRows("SELECT count(*) FROM d", 1)

	v.write("in/gone/bad.csv", unclosedQuote)
	gone := v.addTransfer(share, `{"transferEntity": [{"pathNames": ["gone/"], "table": "g"}]}`)
	v.run(gone+"/runs", nil, "failed")
	must(t, os.Remove(v.data+"/in/gone/bad.csv"))
	says(t, v.ledger(gone, "verdicts", "gone/bad.csv"), "It is gone, so no run will try it again", "never closed")
}

func TestTheOverviewSaysWhatARunWaitsFor(t *testing.T) {
	t.Parallel()
	v := startEmpty(t).visitor()
	v.write("in/a.csv", "n\n1\n")
	transfer := v.transfer("warehouse.sqlite", `{"name": "Held up", "transferEntity": [{"table": "t"}]}`)
	v.run(transfer+"/runs", nil, "succeeded")
	db, err := sql.Open("sqlite", v.data+"/warehouse.sqlite?_txlock=immediate&_pragma=busy_timeout(60000)")
	must(t, err)
	defer db.Close()
	lock, err := db.Begin()
	must(t, err)

	v.write("in/b.csv", "n\n2\n")
	run := v.post(transfer+"/runs", nil)
	says(t, v.await("/", "Waiting for"), "Failing 0 Overdue 0 Waiting 1 Running 0", "Held up Waiting for a lock in", "warehouse.sqlite")
	must(t, lock.Rollback())
	v.await(run, `data-status="succeeded"`)
	says(t, v.get("/"), "Waiting 0", "!Waiting for")
}
