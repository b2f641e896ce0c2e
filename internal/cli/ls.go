package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/sluice/discover"
	"example.com/sluice/internal/engine"
	"example.com/sluice/store"
)

type lsOptions struct {
	engine.Entity
	long, json, nul, unsorted, stats bool
}

func newLsCommand(app *app) *cobra.Command {
	var opts lsOptions
	cmd := &cobra.Command{
		Use:   "ls SOURCE",
		Short: "List the selected files",
		Long: `List the files that a selection picks, as URLs or paths, in key order.
Only the parts of the store that can match are read.`,
		Example: `  sluice ls 's3://bucket/logs/*.gz'
  sluice ls s3://bucket -g 'logs/access/{YYYY}/{MM}/{DD}/**' --modified-after 2026/01/01 --modified-before 2026/02/01
  sluice ls inbox --wildcard '^Orders_[0-9]{8}.csv' -l`,
		Args: needs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error { return app.list(cmd.Context(), args[0], opts) },
	}
	bindOptions(cmd, forSelecting, &opts.Selection)
	bindLatest(cmd, &opts.Entity)
	flags := cmd.Flags()
	flags.BoolVarP(&opts.long, "long", "l", false, "show each file's size and modification time")
	flags.BoolVar(&opts.json, "json", false, "print one JSON object for each file")
	flags.BoolVarP(&opts.nul, "null", "0", false, "end each name with NUL, for xargs -0")
	flags.BoolVar(&opts.unsorted, "unsorted", false, "print files as they are found, which is faster on a full scan")
	flags.BoolVar(&opts.stats, "stats", false, "report requests, keys scanned and estimated cost")
	return cmd
}

func (a *app) list(ctx context.Context, url string, opts lsOptions) error {
	if opts.json && (opts.nul || opts.long) {
		return usagef("--json cannot be combined with -l or -0")
	}
	if opts.OrderBy != "" && !opts.Latest {
		return usagef("--order-by applies only to --latest")
	}
	start := time.Now()
	source, err := engine.OpenSource(ctx, engine.Datastore{URL: url})
	if err != nil {
		return err
	}
	defer source.Close()
	selection, err := source.Compile(opts.Selection, start)
	if err != nil {
		return err
	}
	var stats discover.Stats
	keysOnly := !opts.long && !opts.json
	listing := discover.Files(ctx, source.Store, selection, discover.Options{Unsorted: opts.unsorted, KeysOnly: keysOnly, ConnectAhead: true, Stats: &stats})
	counted := discover.Files(ctx, source.Store, selection, discover.Options{Unsorted: true, KeysOnly: true, Stats: &stats})
	if opts.Latest {
		if listing, err = source.Latest(ctx, opts.Selection, opts.OrderBy, &stats); err != nil {
			return err
		}
		counted = listing
	}
	if err := source.CheckLimit(counted, opts.MaxObjects); err != nil {
		return err
	}

	out, terminal := bufio.NewWriterSize(a.stdout, 64<<10), isTerminal(a.stdout)
	write := filePrinter(out, source.Store, opts, terminal)
	status := &statusLine{app: a}
	stop := status.show(func() string { return "listing: " + engine.Count(stats.Scanned.Load(), "key") + " scanned" })
	var files, bytes, failures int64
	for object, failure := range listing {
		if failure != nil {
			if failures++; ctx.Err() == nil {
				status.above(func() { a.say("sluice: %v", failure) })
			}
			continue
		}
		files, bytes = files+1, bytes+object.Size
		if terminal {
			status.above(func() { _, _ = write(object), out.Flush() })
		} else if err = write(object); err != nil {
			break
		}
	}
	stop()
	if err = out.Flush(); err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}

	switch {
	case failures > 0:
		a.say("%s; the listing is incomplete", engine.Count(files, "file"))
		err = errReported
	case files == 0:
		a.sayWhyNothing(ctx, source, opts.Selection, "")
	case keysOnly:
		a.say("%s", engine.Count(files, "file"))
	default:
		a.say("%s, %s", engine.Count(files, "file"), engine.Size(bytes))
	}
	if opts.stats {
		a.sayStats(source, stats.Requests.Load(), stats.Scanned.Load(), time.Since(start))
	}
	return err
}

// A listedFile is a line of ls --json.
type listedFile struct {
	URL      string    `json:"url"`
	Key      string    `json:"key"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified"`
	ETag     string    `json:"etag,omitempty"`
	// RawKey spells out a key that is not UTF-8, which JSON text cannot hold.
	RawKey []byte `json:"keyBase64,omitempty"`
}

func filePrinter(out *bufio.Writer, s store.Store, opts lsOptions, terminal bool) func(store.Object) error {
	if opts.json {
		encoder := jsonLines(out)
		return func(o store.Object) error {
			file := listedFile{URL: s.URL(o.Key), Key: o.Key, Size: o.Size, Modified: o.ModTime.UTC(), ETag: o.ETag}
			if !utf8.ValidString(o.Key) {
				file.RawKey = []byte(o.Key)
			}
			return encoder.Encode(file)
		}
	}
	return func(o store.Object) error {
		if opts.long {
			fmt.Fprintf(out, "%12d  %s  ", o.Size, o.ModTime.UTC().Format(time.RFC3339))
		}
		name, end := s.URL(o.Key), byte(0)
		if !opts.nul {
			name, end = oneLine(name, terminal), '\n'
		}
		_, _ = out.WriteString(name) // the writer keeps its first error
		return out.WriteByte(end)
	}
}
