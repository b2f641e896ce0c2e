package format

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/column"
)

func TestTwoTablesOfTextAreRefused(t *testing.T) {
	const people = "Name,City\nAnn,Oslo\nBob,Rome\n"
	var long strings.Builder
	for i := range column.MaxRows - 1 {
		fmt.Fprintf(&long, "Ann %c,Oslo\n", 'A'+i%26)
	}
	for name, tables := range map[string][2]string{
		"usual names":           {people, "Product,Category\nApple,Fruit\nLeek,Vegetable\n"},
		"one usual name":        {people, "Fruit,Colour\nApple,Red\n"},
		"names of two words":    {people, "Product Name,SupplierCode\nApple,Acme\n"},
		"all in lower case":     {"name,city\nann,oslo\n", "product,colour\napple,red\n"},
		"German":                {people, "Artikel,Farbe\nApfel,Rot\n"},
		"the header's case":     {"who,where\nAnn,Oslo\nBob,Rome\n", "fruit,taste\nApple,Sweet\n"},
		"capitals":              {"WHO,WHERE\nAnn,Oslo\n", "FRUIT,TASTE\nApple,Sweet\n"},
		"words below codes":     {"Who,Mail\nAnn,a@x.example\nBob,b@x.example\n", "Fruit,Taste\nApple,Sweet\n"},
		"codes below words":     {people, "Part,Shelf\nX12,B7\n"},
		"wide":                  {"Name,City,Job,Pet,Car\nAnn,Oslo,Cook,Cat,Fiat\n", "Product,Shape,Taste,Season,Supplier\nApple,Round,Sweet,Fall,Acme\n"},
		"no rows in the last":   {people, "Product,Category\n"},
		"at the end of a batch": {"Name,City\n" + long.String(), "Product,Category\nApple,Fruit\n"},
	} {
		text := tables[0] + "\n" + tables[1]
		for file, body := range map[string]string{"a.csv": text, "a.xlsx": sheetOf(t, splitRows(text))} {
			if _, err := textOf(file, body, Options{}); err == nil || !strings.Contains(err.Error(), "second table") {
				t.Errorf("%s in %s: got %v", name, file, err)
			}
			if got, err := textOf(file, body, Options{Until: "^$"}); err != nil || !reflect.DeepEqual(got, splitRows(tables[0])) {
				t.Errorf("%s in %s, up to the blank row: got %.200q and %v", name, file, fmt.Sprint(got), err)
			}
		}
	}
}

func TestATableOfTextLoadsWithABlankRowAnywhere(t *testing.T) {
	for _, text := range []string{
		"Name,City\nAnn Lee,Oslo\nBob,Kansas City\ncy,Rome\nDEE,Bern\nEve,Mexico City\n",
		"name,email,team\nAnn,a@x.example,Sales\nBob,b@x.example,Product\nCy,c@x.example,IT\n",
		"Name,City,Team\nAnn,Oslo,Sales\nBob,Kansas City,Product\nCy,Rome,Legal\n",
		"Team,Name\nSales,Ann\nSales,Bob\nProduct,Cy\nProduct,Dee\n",
		"Name,Job\nAnn,Cook\nBob,Baker\nCy,Owner\n",
		"field,meaning\nid,The key\nsku,What was sold\nstatus,Whether it was paid\ncolour,As on the box\n",
		"code,country\nNO,Norway\nUS,United States\nID,Indonesia\nUK,UK\n",
		"Who,Street\nAnn,High Street\nBob,Low Road\nCy,5 Main St\n",
		"名前,都市\n太郎,東京\n花子,大阪\n次郎,京都\n",
	} {
		lines := strings.SplitAfter(text, "\n")
		for at := 1; at < len(lines); at++ {
			body := strings.Join(slices.Insert(slices.Clone(lines), at, "\n"), "")
			if got, err := textOf("a.csv", body, Options{}); err != nil || !reflect.DeepEqual(got, splitRows(text)) {
				t.Errorf("%q: got %q and %v", body, got, err)
			}
		}
	}
}

func TestALastRowCalledTotalIsRefusedThoughItAddsNothingUp(t *testing.T) {
	check(t, "a.csv", []example{
		{name: "distinct users", body: "day,users\nMon,40\nTue,50\nTotal,70\n", fails: "holds totals"},
		{name: "rounded shares", body: "team,share\na,33\nb,33\nc,33\nTotal,100\n", fails: "holds totals"},
	})
}
