// Package transfer runs a whole transfer from Go: it lists the files that a [Spec]
// selects, and delivers each one that is new or changed, exactly once.
//
// A Spec has the fields of a transfer file, which docs/transfers.md describes.
//
// Local folders need nothing more. Import the driver of each other store and
// destination that the program uses, so that it links no SDK that it does not need:
//
//	import (
//		_ "example.com/sluice/transfer/driver/postgres"
//		_ "example.com/sluice/transfer/driver/s3"
//	)
//
// Package driver/all has every one. [Validate] names an import that is missing.
package transfer

import (
	"context"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/format"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/load"
	"example.com/sluice/internal/remedy"
)

// These are the very types that the command and the API use, so that every option
// is here too.
type (
	// A Spec says which files go where: a Datastore, a Destination, and in
	// TransferEntity one Entity for each selection. Run ignores its Schedule.
	Spec = engine.Transfer
	// A Datastore is a source: its URL and Credentials, and defaults for Reading.
	Datastore = engine.Datastore
	// A Destination is a folder or a database: its URL and Credentials.
	Destination = engine.Destination
	// An Entity is a Selection and what to do with it: its Table, if it has one,
	// and its Handling, Copying, Reading and Loading.
	Entity = engine.Entity
	// A Selection picks files by Globs, Wildcard and a window of time.
	Selection = engine.Selection
	// Handling has the options that copies and loads share, such as ArchiveTo.
	Handling = engine.Handling
	// Copying has the options that only copies have, such as Mirror.
	Copying = engine.Copying
	// Reading says how bytes become rows, such as by Format and Delimiter.
	Reading = engine.Reading
	// A Field is one column of a fixed-width Layout.
	Field = format.Field
	// Loading says how rows join a table, such as by Mode and Key.
	Loading = engine.Loading
	// Reshaping is the part of Loading that picks rows and columns, such as by Drop and Rename.
	Reshaping = load.Reshaping

	// A Summary is what a run did: its Tally, one for each of its Tables, and its
	// Failures and Notes. Its Line method says that in a sentence.
	Summary = engine.Summary
	// A Tally counts files and rows, such as those Delivered and those Failed.
	Tally = engine.Tally
	// A Failure names a File and its Error.
	Failure = engine.Failure
	// A Fault is one cause of failure, with how many Files had it.
	Fault = engine.Fault
	// A Report gives the Outcome of one File.
	Report = engine.Report

	// A FieldError is a mistake in a Spec: the JSON Path of a field, and its Problem.
	FieldError = invalid.Field
)

// ErrEmpty is the error of a run that had nothing to deliver, under FailIfEmpty.
var ErrEmpty = engine.ErrEmpty

// Options adjust a run. The zero value has the command's defaults.
type Options struct {
	// State is the folder for the ledgers of copies. It defaults to the
	// command's: $SLUICE_STATE, or sluice in the user's state directory.
	// With the postgres driver, it may be a postgres:// URL.
	State string
	// DryRun reports what would happen, and changes nothing.
	DryRun bool
	// OnFile, if set, hears of each file's outcome. Calls come one at a time, from any goroutine.
	OnFile func(Report)
}

// ReadFile reads and validates a Spec that is written as JSON or YAML. It fills in
// ${NAME} from the environment, and reads each credential that is {file: PATH}.
func ReadFile(name string) (Spec, error) { return engine.ReadFile(name) }

// Validate returns the Spec's first mistake, as a [*FieldError]. It sends no request.
func Validate(spec Spec) error { return spec.Validate() }

// Run validates a Spec and carries it out once. The error is nil only if every
// pending file has been dealt with. Otherwise the Summary says how far the run
// got, and the next one takes up the rest, as it does after ctx ends or a kill.
func Run(ctx context.Context, spec Spec, opts Options) (Summary, error) {
	state, err := engine.FindState(opts.State)
	if err != nil {
		return Summary{}, err
	}
	summary, err := engine.Execute(ctx, spec, engine.Options{
		State: state, DryRun: opts.DryRun, Spell: remedy.AsField, Reporting: engine.Reporting{OnFile: opts.OnFile},
	})
	if err != nil {
		return summary, err
	}
	return summary, summary.Err(spec)
}
