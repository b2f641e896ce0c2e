package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/engine"
	"example.com/sluice/pattern"
)

// longestLine bounds a key on standard input, at 256 times what object stores allow.
const longestLine = 256 << 10

type matchOptions struct {
	selection engine.Selection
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
	for _, name := range []string{"globs", "pathNames", "wildcard", "modifiedAfter", "modifiedBefore", "timezone", "dot", "ignoreCase"} {
		bindOption(cmd, forSelecting, &opts.selection, name)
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
	f := keyFilter{matchOptions: opts, pattern: p, when: window.After, terminal: isTerminal(a.stdout)}
	printed, err := f.copy(ctx, a.stdout, a.stdin)
	if err == nil && !printed {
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
	terminal bool
}

func (f *keyFilter) separator() byte {
	if f.nul {
		return 0
	}
	return '\n'
}

// A keyBlock holds the whole lines that one read brought, so no key waits for a buffer to fill. Blocks are filtered
// side by side, printed in order, and reused.
type keyBlock struct {
	in, out  []byte
	filtered sync.WaitGroup
}

// copy prints the selected keys, and reports whether there were any.
func (f *keyFilter) copy(ctx context.Context, out io.Writer, in io.Reader) (printed bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	blocks := 2*runtime.GOMAXPROCS(0) + 1
	free, started := make(chan *keyBlock, blocks), make(chan *keyBlock, blocks)
	for range blocks {
		free <- new(keyBlock)
	}
	var readErr error
	go func() { // a read cannot be interrupted, but waiting for it can
		readErr = f.read(ctx, in, free, started)
		close(started)
	}()
	for {
		select {
		case <-ctx.Done():
			return printed, ctx.Err()
		case block, ok := <-started:
			if !ok {
				return printed, readErr
			}
			block.filtered.Wait()
			if _, err := out.Write(block.out); err != nil {
				return printed, err
			}
			printed = printed || len(block.out) > 0
			free <- block
		}
	}
}

func (f *keyFilter) read(ctx context.Context, in io.Reader, free <-chan *keyBlock, started chan<- *keyBlock) error {
	reads := bufio.NewScanner(in)
	reads.Buffer(make([]byte, longestLine), longestLine)
	reads.Split(f.wholeLines)
	for first := true; reads.Scan(); first = false {
		lines := reads.Bytes()
		if first && !f.nul {
			lines = bytes.TrimPrefix(lines, []byte("\ufeff"))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case block := <-free:
			block.in = append(block.in[:0], lines...)
			block.filtered.Go(func() { f.filter(block) })
			started <- block
		}
	}
	if errors.Is(reads.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a key on standard input is longer than %d KiB: give one key on each line, or use -0 if NUL separates them", longestLine>>10)
	}
	return reads.Err()
}

func (f *keyFilter) wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, f.separator()) + 1
	if atEOF {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (f *keyFilter) filter(block *keyBlock) {
	out, separator := block.out[:0], f.separator()
	// The string is gone before the block is reused: a pattern keeps no key.
	for line := range strings.SplitSeq(unsafe.String(unsafe.SliceData(block.in), len(block.in)), string(separator)) {
		key := line
		if !f.nul {
			key = strings.TrimSuffix(line, "\r")
		}
		switch {
		case strings.HasSuffix(key, "/") || !f.pattern.Select(key, f.when):
		case f.json:
			out = f.appendJSON(out, key)
		case f.terminal:
			out = append(append(out, oneLine(key, true)...), separator)
		default:
			out = append(append(out, line...), separator)
		}
	}
	block.out = out
}

// A matchedKey is a line of match --json.
type matchedKey struct {
	Key    string `json:"key"`
	Glob   string `json:"glob,omitempty"`
	RawKey []byte `json:"keyBase64,omitempty"` // as in listedFile
}

func (f *keyFilter) appendJSON(out []byte, key string) []byte {
	matched := matchedKey{Key: key, Glob: f.pattern.Decide(key, f.when).Glob}
	if !utf8.ValidString(key) {
		matched.RawKey = []byte(key)
	}
	buffer := bytes.NewBuffer(out)
	_ = jsonLines(buffer).Encode(matched) // strings always encode
	return buffer.Bytes()
}
