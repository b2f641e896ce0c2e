package cli_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/sluice/internal/cli"
)

func TestMatchReadsListsAsTheyAreSaved(t *testing.T) {
	long := strings.Repeat("a.csv\nb.txt\n", 100_000)
	for name, c := range map[string]struct {
		in         io.Reader
		flag, want string
		status     int
	}{
		"no last line end":  {in: strings.NewReader("b.txt\na.csv"), want: "a.csv\n"},
		"BOM and CRLF":      {in: strings.NewReader("\ufeffa.csv\r\nb.txt\r\n"), want: "a.csv\r\n"},
		"a byte at a time":  {in: iotest.OneByteReader(strings.NewReader("a.csv\nb.txt\nab.csv\n")), want: "a.csv\nab.csv\n"},
		"many blocks":       {in: strings.NewReader(long), want: strings.Repeat("a.csv\n", 100_000)},
		"NUL":               {in: strings.NewReader("a\n\xff.csv\x00b.txt\x00"), flag: "-0", want: "a\n\xff.csv\x00"},
		"not UTF-8 in JSON": {in: strings.NewReader("a\xff.csv"), flag: "--json", want: `{"key":"a\ufffd.csv","glob":"a*.csv","keyBase64":"Yf8uY3N2"}` + "\n"},
		"an endless line":   {in: strings.NewReader(strings.Repeat("a", 1<<20)), status: 1},
	} {
		var out strings.Builder
		status := cli.Run(t.Context(), strings.Fields("match -g a*.csv "+c.flag), c.in, &out, io.Discard)
		if status != c.status || out.String() != c.want {
			t.Errorf("%s: status %d and output %.80q", name, status, out.String())
		}
	}
}

func TestMatchStopsWhileItWaitsForInput(t *testing.T) {
	in, silent := io.Pipe()
	defer silent.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = silent.Write([]byte("a"))
		interrupt()
	}()
	if status := cli.Run(ctx, []string{"match"}, in, io.Discard, io.Discard); status != 1 {
		t.Errorf("status %d", status)
	}
}
