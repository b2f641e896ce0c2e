package sqltext

import "testing"

func TestSpelling(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Rows(2, 3), "(?,?,?),(?,?,?)"},
		{Numbered(`select "paid?", 'it''s ?' where a = ? and b in (?)`), `select "paid?", 'it''s ?' where a = $1 and b in ($2)`},
		{SQLiteURL("/data/what? #1/100%.db", "mode=rw"), "file:///data/what%3F%20%231/100%25.db?mode=rw"},
	} {
		if c.got != c.want {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
