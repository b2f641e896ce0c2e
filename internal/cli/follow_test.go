package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/cli"
)

// polls counts the lines of --stats, of which each poll prints one.
type polls struct {
	strings.Builder
	done int
	each func(done int)
}

func (p *polls) Write(line []byte) (int, error) {
	if !strings.Contains(string(line), "estimated cost") {
		return p.Builder.Write(line)
	}
	p.done++
	p.each(p.done)
	return len(line), nil
}

func TestOneFaultInManyFilesIsSaidOnce(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(dir, "in", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644), setTimes(path, time.Now().Add(-time.Hour))); err != nil {
			t.Error(err)
		}
	}
	for i := range 172 {
		write(fmt.Sprintf("%c%d.csv", 'a'+i%26, i), "a,b\n"+strings.Repeat("1,2\n", 10+i)+"3\n")
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out := &polls{each: func(done int) {
		switch done {
		case 2:
			write("good.csv", "a,b\n1,2\n")
		case 4:
			stop()
		}
	}}
	cli.Run(ctx, []string{
		"load", filepath.Join(dir, "in"), "--to", filepath.Join(dir, "w.sqlite"), "--table", "t", "--state", dir, "--follow", "1s", "--stats",
	}, nil, io.Discard, out)
	var lines []string
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, "note: ") {
			lines = append(lines, line)
		}
	}
	if len(lines) != 4 || !strings.Contains(lines[1], "and 171 more files with the same error") ||
		lines[2] != "172 files failed\n" || !strings.HasPrefix(lines[3], "loaded 1 file") {
		t.Errorf("four polls said:\n%s", out.String())
	}
}
