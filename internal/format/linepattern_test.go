package format

import "testing"

func TestLinePattern(t *testing.T) {
	with := func(pattern string) Options { return Options{Contents: Contents{LinePattern: pattern}} }
	check(t, "app.txt", []example{
		{
			name: "groups are typed columns", opts: with(`^(?P<at>\S+ \S+) (\w+:)?(?P<level>\w+)(?: took (?P<ms>\d+))?`),
			body: "2026-03-01 10:00:00 INFO took 12\r\n\r\n2026-03-01 10:00:01 db:WARN",
			want: "at timestamp|level text|ms integer\n2026-03-01 10:00:00|INFO|12\n2026-03-01 10:00:01|WARN|∅",
		},
		{name: "branches share a column", opts: with(`^(?:a=(?P<n>\d+)|(?P<n>\d+)=b)$`), body: "a=1\n2=b\n", want: "n integer\n1\n2"},
		{name: "a line that does not match", opts: with(`^(?P<n>\d+)$`), body: "1\nx\n", fails: "line 2: the line does not match --line-pattern"},
		{name: "no named group", opts: with(`(\d+)`), fails: "no named group"},
		{name: "not a pattern", opts: with(`(`), fails: "linePattern"},
		{name: "another format", opts: Options{Format: "json", Contents: Contents{LinePattern: `(?P<a>.)`}}, fails: "the format is json"},
	})
}
