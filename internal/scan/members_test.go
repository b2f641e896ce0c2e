package scan

import (
	"archive/tar"
	"fmt"
	"strings"
	"testing"
)

func TestEachMemberOfAnArchiveIsSampled(t *testing.T) {
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	members := [][2]string{{"customers.csv", "name\n" + strings.Repeat("ann\n", 5000)}, {"README", "Hello"}, {"invoices.csv", "total\n5\n"}, {"old.xls", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}}
	for i := range maxMembers {
		members = append(members, [2]string{fmt.Sprint(i, ".csv"), "name\nbob\n"})
	}
	for _, member := range members {
		_ = w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))})
		_, _ = w.Write([]byte(member[1]))
	}
	w.Close()
	s := scanOf(t, map[string]string{"export.tar": archive.String()}, nil).Loose[0].Sample
	var got []string
	for _, m := range s.Members[:4] {
		got = append(got, fmt.Sprint(m.Name, " ", m.Columns, " ", len(m.Rows), " ", strings.Contains(m.Problem, "save it as xlsx")))
	}
	const want = "[customers.csv [{name text}] 1 false invoices.csv [{total integer}] 1 false old.xls [] 0 true 0.csv [{name text}] 1 false]"
	if fmt.Sprint(got) != want || len(s.Members) != maxMembers || fmt.Sprint(s.Columns) != "[{name text}]" || len(s.Notes) != 2 || s.Problem == "" {
		t.Errorf("got %v of %d members, the notes %q and the problem %q", got, len(s.Members), s.Notes, s.Problem)
	}
}
