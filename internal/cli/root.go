// Package cli is the command line. Results go to standard output, and progress,
// summaries and hints to standard error.
package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/remedy"
)

// An app is what all the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// state is the folder, or PostgreSQL URL, that holds ledgers and the service's database.
	state string
	// args are as typed, secrets and all.
	args []string
	// spell, if set, words options otherwise than as flags, for a user who wrote a file.
	spell func(remedy.Remedy) string
}

// Main runs the command that args name, and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	return Run(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}

// Run is [Main] with a context and streams of the caller's choice.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, args: args}
	root := newRootCommand(a)
	root.SetArgs(args)
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(checkRequired(cmd), checkNotEmpty(cmd))
		if started = err == nil; started {
			a.state, err = engine.FindState(a.state)
		}
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usagef("%s\nSee '%s --help'.", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "  "), cmd.CommandPath())
	}
	return a.exit(ctx, cmd, err)
}

// Root returns the tree of commands, for writing manual pages from it.
func Root() *cobra.Command { return newRootCommand(&app{}) }

func newRootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "sluice",
		Short: "Deliver the files you want from large stores, each exactly once",
		Long: `sluice picks files out of large stores by pattern, lists only what can match,
and delivers each file once, to storage or to a table.

A store is a local folder, or an ` + connect.Schemes() + ` URL.

Exit status: 0 done, also when nothing is new; 1 something failed or is
incomplete; 2 wrong usage; 3 nothing to deliver under --fail-if-empty.`,
		Example: `  sluice ls 's3://bucket/logs/{YYYY}/{MM}/{DD}/**' --modified-after 7d
  sluice cp s3://bucket/exports/ out -g '**' -g '!**/*.tmp'
  sluice load inbox --wildcard 'Orders_[0-9]{8}.csv' --to warehouse.duckdb --table orders`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(suggestFlag)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	groupHelp(root)
	root.PersistentFlags().StringVar(&a.state, "state", "", "the `folder`, or postgres:// URL, for ledgers and other state (default $SLUICE_STATE, or sluice in your state directory)")
	for _, cmd := range commands(a) {
		cmd.Flags().SortFlags = false
		refuseRepeats(cmd)
		root.AddCommand(cmd)
	}
	return root
}
