package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/transfer"
	"example.com/sluice/pattern"
)

// longestLine bounds a key on standard input, at 256 times what object stores allow.
const longestLine = 256 << 10

type matchOptions struct {
	selection transfer.Selection
	json, nul bool
}

func newMatchCommand(app *app) *cobra.Command {
	var opts matchOptions
	cmd := &cobra.Command{
		Use:   "match",
		Short: "Filter keys from standard input",
		Long: `Read keys from standard input, one on each line, and print those that the
selection picks, in the same order. Keys that end in / are folders, and are dropped.

Keys carry no modification time, so a window needs date tokens in the globs. It
keeps the keys whose year, month, day or hour overlaps it.`,
		Example: `  sluice match -g '**/*.*' -g '!**/*.csv' -g '**/important.csv' < keys.txt
  git ls-files -z | sluice match -0 -g '**/*.{yml,yaml}' | xargs -0 wc -l`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usagef("match reads keys from standard input and takes no arguments; give each glob after -g, in quotes")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return app.match(cmd.Context(), opts) },
	}
	for _, name := range []string{"Globs", "PathNames", "Wildcard", "ModifiedAfter", "ModifiedBefore", "Timezone", "Dot", "IgnoreCase"} {
		bindOption(cmd, &opts.selection, name)
	}
	cmd.Flags().BoolVar(&opts.json, "json", false, "print one JSON object for each key, with the glob that selected it")
	cmd.Flags().BoolVarP(&opts.nul, "null", "0", false, "keys end with NUL, in and out")
	return cmd
}

func (a *app) match(ctx context.Context, opts matchOptions) error {
	now := time.Now()
	p, err := opts.selection.Compile(now)
	if err != nil {
		return err
	}
	if p.NeedsTime() && !p.HasDates() {
		return usagef("keys on standard input have no modification time, so a window needs {YYYY} in each glob that selects; sluice ls applies a window to any file")
	}
	window, _ := opts.selection.Window(now) // Compile has checked it
	f := &keyFilter{matchOptions: opts, pattern: p, when: window.After, out: bufio.NewWriterSize(a.stdout, 64<<10), terminal: isTerminal(a.stdout)}

	done := make(chan error, 1)
	go func() { done <- f.run(a.stdin) }() // a read cannot be interrupted, but waiting for it can
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-done:
	}
	if err == nil && f.selected == 0 {
		a.say("no key matches")
		for _, advice := range p.Advice() {
			a.say("hint: %s", advice)
		}
	}
	return err
}

type keyFilter struct {
	matchOptions
	pattern  *pattern.Pattern
	when     time.Time // an instant in the window, which any period that overlaps it keeps there
	out      *bufio.Writer
	terminal bool
	selected int
}

func (f *keyFilter) separator() byte {
	if f.nul {
		return 0
	}
	return '\n'
}

// run takes all the whole lines that each read brings, so that a key costs no allocation and none waits in a buffer.
func (f *keyFilter) run(in io.Reader) error {
	blocks := bufio.NewScanner(in)
	blocks.Buffer(make([]byte, longestLine), longestLine)
	blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexByte(data, f.separator()) + 1
		if atEOF {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for first := true; blocks.Scan(); first = false {
		block := blocks.Text()
		if first && !f.nul {
			block = strings.TrimPrefix(block, "\ufeff")
		}
		for line := range strings.SplitSeq(block, string(f.separator())) {
			f.filter(line)
		}
		if err := f.out.Flush(); err != nil {
			return err
		}
	}
	if errors.Is(blocks.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a key on standard input is longer than %d KiB: give one key on each line, or use -0 if NUL separates them", longestLine>>10)
	}
	return blocks.Err()
}

// A matchedKey is a line of match --json.
type matchedKey struct {
	Key    string `json:"key"`
	Glob   string `json:"glob,omitempty"`
	RawKey []byte `json:"keyBase64,omitempty"` // as in listedFile
}

// filter prints the line if its key is selected. The writer keeps its first error for Flush.
func (f *keyFilter) filter(line string) {
	key := line
	if !f.nul {
		key = strings.TrimSuffix(line, "\r")
	}
	if strings.HasSuffix(key, "/") || !f.pattern.Select(key, f.when) {
		return
	}
	f.selected++
	if f.json {
		matched := matchedKey{Key: key, Glob: f.pattern.Decide(key, f.when).Glob}
		if !utf8.ValidString(key) {
			matched.RawKey = []byte(key)
		}
		_ = jsonLines(f.out).Encode(matched)
		return
	}
	if f.terminal {
		line = oneLine(key, true)
	}
	_, _ = f.out.WriteString(line)
	_ = f.out.WriteByte(f.separator())
}
