package ledger

import "example.com/sluice/internal/remedy"

// The modes of a table.
const (
	Append  = "append"
	Upsert  = "upsert"
	Replace = "replace"
)

// What a changed file does, besides [Replace].
const (
	Keep   = "keep"
	Fail   = "fail"
	Ignore = "ignore"
)

// A Policy is all that bears on a decision besides the file and its entry. The
// zero Policy has the defaults, and suits copies too.
type Policy struct {
	// Mode and OnChange are the options of those names.
	Mode, OnChange string
	// Refusal, if set, is why the destination takes no file under these options.
	Refusal error
	// NoFileColumn and NoTimeColumn say that a table lacks _file or _loaded_at.
	NoFileColumn, NoTimeColumn bool
}

// A File is what is known of a file in the source.
type File struct {
	Version string
	Content Content
}

// Content says how a file's bytes compare with those that the destination holds.
type Content int

// The outcomes of that comparison.
const (
	Uncompared Content = iota
	Includes           // it begins with them, because it was touched or has grown
	Differs
)

// An Action is what a run does with a file.
type Action int

// The actions.
const (
	Leave   Action = iota // nothing, since this version has been dealt with
	Deliver               // send or load it
	Skip                  // record it as skipped
	Refuse                // fail it
)

// A Disposition is what becomes of the rows that a file brought before.
type Disposition int

// The dispositions. A copy is simply overwritten.
const (
	NoRows    Disposition = iota
	Stay                  // beside the new ones, for good
	Merge                 // unless the new ones have their keys
	Drop                  // because the new ones include them
	Supersede             // they move to TABLE_superseded
	// Compare says that it depends on the file's Content: decide again with that.
	Compare
)

// A Decision says what happens to a file.
type Decision struct {
	Action Action
	// Reason says why, as a clause about the file.
	Reason string
	// Err is what to fail it with, if the action is Refuse.
	Err error
	// Changed says that the destination holds another version of the same file.
	Changed bool
	Earlier Disposition
}

// Decide says what a run does with a file, and why. The entry is zero if the
// ledger has never seen it.
func Decide(e Entry, f File, p Policy) Decision {
	forgotten, same := e.Held == "", e.Held == f.Version
	changed := !forgotten && !same && !e.Moved
	switch {
	case !e.Due(f.Version):
		return Decision{Reason: "this version is recorded as " + string(e.State)}
	case p.Refusal != nil:
		return Decision{Action: Refuse, Reason: "the destination refuses these options", Err: p.Refusal}
	case !e.Holds():
		return Decision{Action: Deliver, Reason: whyDue(e, f)}
	case e.Moved && !forgotten:
		return Decision{Action: Deliver, Reason: "it is new, and has the name of a file that was archived", Earlier: Stay}
	case changed && p.OnChange == Ignore:
		return Decision{Action: Skip, Reason: "it has changed since it was delivered, and changes are ignored", Changed: true}
	case changed && p.OnChange == Fail:
		return Decision{Action: Refuse, Reason: "it has changed since it was delivered, and changes fail", Changed: true,
			Err: remedy.Errorf("it has changed since it was delivered, and %v is fail; %v lets this version take the earlier one's place, and %v skips it",
				remedy.Option("onChange"), remedy.Command("forget"), remedy.Command("skip"))}
	}
	d := Decision{Action: Deliver, Reason: whyDue(e, f), Changed: changed}
	if d.Earlier, d.Err = dispositionOf(e, f, p, changed); d.Err != nil {
		d.Action, d.Reason = Refuse, "the rows that it brought before cannot be found"
	}
	return d
}

func whyDue(e Entry, f File) string {
	switch {
	case e.State == "":
		return "it is new"
	case e.State == Forgotten:
		return "it was forgotten"
	case e.Version == f.Version:
		return "it failed, and every run tries it again"
	case e.State == Archived:
		return "it is new, and has the name of a file that was archived"
	case e.State == Failed:
		return "it has changed since it failed"
	}
	return "it has changed since it was recorded as " + string(e.State)
}

// dispositionOf decides on the earlier rows of a file that is to be delivered again.
func dispositionOf(e Entry, f File, p Policy, changed bool) (Disposition, error) {
	same := e.Held == f.Version
	content := f.Content
	if same {
		content = Includes
	} else if e.Hash == "" {
		content = Differs
	}
	switch {
	case p.NoFileColumn && e.Rows == 0 && e.Hash != "":
		return NoRows, nil
	case p.Mode == Upsert && same && !p.NoFileColumn && !p.NoTimeColumn:
		return Drop, nil // it is read again for its types, and its keys may be spelled otherwise
	case p.Mode == Upsert && (p.OnChange != Replace || same) && !e.Moved:
		return Merge, nil
	case p.Mode == Upsert && e.Held == "" && !e.Moved && !p.NoFileColumn && !p.NoTimeColumn:
		return Supersede, nil // with what its earlier versions left
	case content == Uncompared:
		return Compare, nil
	case p.Mode == Upsert && content == Includes:
		return Merge, nil
	case content == Differs && (e.Moved || changed && p.OnChange == Keep):
		return Stay, nil
	case p.NoFileColumn && e.Held == "" && (p.OnChange == Keep || e.Hash == ""):
		return Stay, nil
	case p.NoFileColumn:
		return NoRows, remedy.Errorf("was loaded before, and the table has no _file column by which to replace its rows; "+
			"skip it with %v, or delete those rows yourself, run %v and load with %v", remedy.Command("skip"), remedy.Command("forget"), remedy.Set("onChange", Keep))
	case p.NoTimeColumn && e.Since != 0:
		return NoRows, remedy.Errorf("was loaded more than once before, and the table has no _loaded_at column by which to tell its rows apart; "+
			"skip it with %v", remedy.Command("skip"))
	case content == Includes || p.Mode == Replace:
		return Drop, nil
	}
	return Supersede, nil
}
