package pattern

import (
	"strings"
	"testing"
)

func TestPropose(t *testing.T) {
	for names, want := range map[string]string{
		"Orders_20260101.csv Orders_20260102.csv README": "Orders.csv=^Orders_[0-9]{8}.csv",
		"List_20200301_A.csv List_20200302_B.csv":        "List.csv=^List_[0-9]{8}_[A-Z]{1}.csv",
		"2026-01-01_s3.log.bz2 2026-01-02_s3.log.bz2":    "s3.log.bz2=^[0-9]{4}-[0-9]{2}-[0-9]{2}_s3.log.bz2",
		"a_2026-01-01T09.txt a_2026-01-02T09.txt":        "a.txt=^a_[0-9]{4}-[0-9]{2}-[0-9]{2}[A-Z]{1}[0-9]{2}.txt",
		"part-9.csv part-10.csv":                         "part.csv=^part-[0-9]{1,}.csv",
		"Sales_20260101.csv v2.txt x/a_20260101.csv":     "Sales.csv=^Sales_[0-9]{8}.csv",
		"01.csv 02.csv": "files.csv=^[0-9]{2,}.csv",
		"a_1.csv a_2.csv a_3.csv a_1_1.csv a_1_2.csv":         "a.csv=^a_[0-9]{1,}.csv a_2.csv=^a_[0-9]{1,}_[0-9]{1,}.csv",
		"d_20260101_1.csv d_20260101_2.csv":                   "d.csv=^d_[0-9]{8}_[0-9]{1,}.csv",
		"[x]_20260101$":                                       `[x]_$=^\[x]_[0-9]{8}\$`,
		"e_20260101_3f2504e0-4f89-11d3-9a0c-0305e82c3301.csv": "e.csv=^e_[0-9]{8}_[0-9a-fA-F-]{36}.csv",
		"a.csv b.csv": "",
	} {
		var got []string
		for _, p := range Propose(strings.Fields(names)) {
			got = append(got, p.Alias+"="+p.Wildcard)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s:\n got %s\nwant %s", names, got, want)
		}
	}
}
