package web_test

import (
	"database/sql"
	"fmt"
	"testing"
)

func TestEachKindOfFileGetsATableWithChosenColumns(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/drop/orders_20260101.csv", "Order ID,card,qty,op\n1,4111,5,I\n2,4112,6,I\n")
	s.write("in/drop/orders_20260102.csv", "Order ID,card,qty,op\n1,4111,5,D\n3,4113,7,I\n")
	s.write("in/drop/stock_20260101.csv", "sku\na\nb\nc\n")
	s.write("in/drop/stock_20260102.csv", "sku\na\n")
	column := func(i int, name string) string { return field(fmt.Sprintf("transferEntity[0].column[%d].%s", i, name)) }
	b := openBrowser(t, s.link)
	b.visit(s.wizard(s.data+"/in", "w.sqlite"))
	b.tick("drop")
	b.next("Destination")
	b.click("#split-0")
	b.click("#back")
	b.click(`[aria-label="Select drop"]:checked`)
	b.expectText("#selection", "Nothing yet")
	b.tick("drop")
	b.next("Destination")
	b.expectValues(`[name$="].table"]`, "orders", "stock")
	b.choose(field("transferEntity[1].content"), "snapshots")
	b.expectText("#entry-1-sample h3", "stock_20260102.csv")
	b.choose(field("transferEntity[0].content"), "changes")
	b.fill(field("transferEntity[0].key"), "absent")
	b.fill(field("transferEntity[0].deleteWhen"), "op=D")
	b.review()
	b.expectText("#first-run", `no column "absent"`)
	b.expect("#save:disabled")

	b.click("#step-destination")
	b.fill(field("transferEntity[0].key"), "Order ID")
	b.click("#columns-0")
	b.expect(column(0, "key") + ":checked")
	b.fill(column(0, "rename"), "id")
	b.choose(column(1, "use"), "drop")
	b.choose(column(2, "type"), "text")
	b.until(`[...document.querySelectorAll("#entry-0-sample th")].map(e => e.textContent).join() == "id integer,qty text,op text"`)
	b.look("wizard-columns")
	b.click("#close-columns-0")
	b.expectValues(field("transferEntity[0].key"), "id")
	b.fill(field("transferEntity[1].table"), "_sluice_stock")
	b.expectText("#verdict", "choose another")
	b.expect("#continue:disabled")
	b.fill(field("transferEntity[1].table"), "stock")
	b.review()
	b.expectText("#first-run", "Would load 3 files")
	b.click("#save")
	b.expectRun("succeeded", "into orders, stock")
	expectSQL(t, s.data+"/w.sqlite", "SELECT (SELECT group_concat(id) FROM orders) || ' ' || (SELECT count(*) FROM stock)", "2,3 1")
}

func expectSQL(t *testing.T, file, query, want string) {
	t.Helper()
	db, err := sql.Open("sqlite", file)
	must(t, err)
	defer db.Close()
	var got string
	if must(t, db.QueryRow(query).Scan(&got)); got != want {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func TestADatastoreThatIsOneFileCanBeTicked(t *testing.T) {
	t.Parallel()
	s := startEmpty(t, "a.csv", "b.csv")
	b := openBrowser(t, s.link)
	b.visit(s.wizard(s.data+"/in/a.csv", "out"))
	b.tick("a.csv")
	b.expectText("#preview .in", "a.csv")
	b.click("#mode")
	b.fill("#json", `{"name": "Pasted", "transferEntity": [{}], "schedule": {"cron": "0 6 * * 7"}}`)
	b.review()
	b.expectValues(field("name"), "Pasted")
	b.expectText(".facts", "next at")
	b.click("#save")
	b.expectRun("succeeded", "Copied 1 file")
	expectFiles(t, s.data+"/out", "a.csv")
}
