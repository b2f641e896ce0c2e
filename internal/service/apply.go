package service

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/service/jobs"
)

// A Declaration says which records there should be. They refer to each other by name.
type Declaration struct {
	Datastores []catalog.Datastore `json:"datastores,omitempty"`
	Shares     []catalog.Share     `json:"shares,omitempty" doc:"here, each one's datastore is a name"`
	Transfers  []DeclaredTransfer  `json:"transfers,omitempty"`

	Owner  string `json:"owner" doc:"marks the records that this makes, as their appliedBy"`
	Prune  bool   `json:"prune,omitempty" doc:"delete the owner's records that are not declared"`
	DryRun bool   `json:"dryRun,omitempty" doc:"list the changes, and make none"`
}

// A DeclaredTransfer is a transfer in a [Declaration].
type DeclaredTransfer struct {
	Name             string             `json:"name"`
	Share            string             `json:"share" doc:"the share's name"`
	TransferEntity   []engine.Entity    `json:"transferEntity"`
	Schedule         engine.Schedule    `json:"schedule,omitzero"`
	Expect           engine.Expectation `json:"expect,omitzero"`
	NotifyOnDelivery bool               `json:"notifyOnDelivery,omitempty"`
	Paused           *bool              `json:"paused,omitempty" doc:"left out, it stays as it is"`
}

// errDryRun rolls back a transaction that has gone well.
var errDryRun = errors.New("a dry run")

// An application is one call of [Service.Apply].
type application struct {
	*Service
	Declaration
	tx     *sql.Tx
	before catalog.Records
	// datastoreIDs and shareIDs are those of the declared names.
	datastoreIDs, shareIDs map[string]string
	// handles has what a diff calls each datastore and share, by ID.
	handles map[string]string
	// declared and changed hold IDs of all three kinds.
	declared, changed map[string]bool
	changes           []RecordChange
	// keyChecks has one for each declared transfer that has changed. They read files, so they wait for the transaction's end.
	keyChecks []func(context.Context) error
}

// Apply makes the records match a declaration, all at once or not at all, and
// returns what that changed.
func (s *Service) Apply(ctx context.Context, d Declaration) ([]RecordChange, error) {
	if checkName(d.Owner) != nil {
		return nil, invalid.Fieldf("owner", "give a name of one line")
	}
	if !d.DryRun && slices.ContainsFunc(d.Transfers, func(t DeclaredTransfer) bool { return slices.ContainsFunc(t.TransferEntity, hasKey) }) {
		trial := d
		trial.DryRun = true
		if _, err := s.Apply(ctx, trial); err != nil {
			return nil, err
		}
	}
	a := &application{
		Service: s, Declaration: d, changes: []RecordChange{},
		datastoreIDs: map[string]string{}, shareIDs: map[string]string{}, declared: map[string]bool{}, changed: map[string]bool{},
	}
	err := s.catalog.Write(ctx, func(tx *sql.Tx) (err error) {
		if a.before, err = s.catalog.LockAll(ctx, tx); err != nil {
			return err
		}
		a.tx, a.handles = tx, catalog.Handles(a.before.Datastores)
		maps.Copy(a.handles, catalog.Handles(a.before.Shares))
		if err := a.apply(ctx); err != nil || !d.DryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		ctx, cancel := context.WithTimeout(ctx, 4*keyPatience)
		defer cancel()
		err = firstError(len(a.keyChecks), func(i int) error { return a.keyChecks[i](ctx) })
	}
	if err != nil {
		return nil, err
	}
	return a.changes, nil
}

func (a *application) apply(ctx context.Context) error {
	for i, d := range a.Declaration.Datastores {
		if err := a.applyDatastore(ctx, d); err != nil {
			return inItem("datastores", i, err)
		}
	}
	for i, share := range a.Declaration.Shares {
		if err := a.applyShare(ctx, share); err != nil {
			return inItem("shares", i, err)
		}
	}
	for i, t := range a.Declaration.Transfers {
		if err := a.applyTransfer(ctx, i, t); err != nil {
			return inItem("transfers", i, err)
		}
	}
	if a.Prune {
		if err := a.prune(ctx); err != nil {
			return err
		}
	}
	// Transfers that are not declared may use what has changed.
	for _, share := range a.before.Shares {
		if a.changed[share.ID] || a.changed[share.Datastore] {
			if err := stillValid(ctx, a.tx, catalog.TransfersOf(share.ID)); err != nil {
				return err
			}
		}
	}
	return nil
}

// inItem places a mistake in one item of a list, and leaves other errors as they are.
func inItem(list string, i int, err error) error {
	if errors.As(err, new(*invalid.Field)) {
		return invalid.Under(fmt.Sprintf("%s[%d]", list, i), err)
	}
	return err
}

// claim finds the record that a declared name or ID stands for, and returns the
// Record and the name to store. If there is none, earlier is the zero T.
func claim[T catalog.Named](a *application, noun string, records []T, handle string) (earlier T, _ catalog.Record, name string, _ error) {
	if err := checkName(handle); err != nil {
		return earlier, catalog.Record{}, "", err
	}
	record, name, found := catalog.NewRecord(), handle, 0
	record.AppliedBy = a.Owner
	for _, r := range records {
		if itsRecord, itsName := r.Identity(); itsRecord.ID == handle || itsName == handle {
			earlier, record, name, found = r, itsRecord, itsName, found+1
		}
	}
	switch key := noun + " " + handle; {
	case found > 1:
		return earlier, record, name, invalid.Fieldf("name", "the service has %d %ss named %q; rename all but one, or give an id as the name", found, noun, handle)
	case a.declared[record.ID] || a.declared[key]:
		return earlier, record, name, invalid.Fieldf("name", "the %s %q is declared twice", noun, handle)
	default:
		a.declared[record.ID], a.declared[key], a.handles[record.ID] = true, true, handle
	}
	return earlier, record, name, nil
}

// note records how a declared record differs from what is stored, if it does.
func (a *application) note(noun string, record catalog.Record, isNew bool, fields []FieldChange) error {
	if len(fields) == 0 {
		return nil
	}
	if record.AppliedBy != "" && record.AppliedBy != a.Owner {
		return invalid.Fieldf("name", "the %s %q belongs to the owner %q; change it there, or use another name", noun, a.handles[record.ID], record.AppliedBy)
	}
	change := RecordChange{Action: "update", Kind: noun, Name: a.handles[record.ID], Fields: fields}
	if isNew {
		change.Action = "create"
	}
	a.changes, a.changed[record.ID] = append(a.changes, change), true
	return nil
}

func (a *application) applyDatastore(ctx context.Context, d catalog.Datastore) error {
	earlier, record, name, err := claim(a, "datastore", a.before.Datastores, d.Name)
	if err != nil {
		return err
	}
	a.datastoreIDs[d.Name] = record.ID
	written := d.Written
	d.Record, d.Name, d.Credentials = record, name, orNone(d.Credentials)
	if err := a.acceptDatastore(&d, catalog.Stored{}); err != nil {
		return err
	}
	fields := append(diff(earlier.Datastore, d.Datastore), a.reseal("credentials.", datastoreLogin(&earlier), datastoreLogin(&d), written)...)
	if err := a.note("datastore", record, earlier.ID == "", fields); err != nil || !a.mayRewrite(record) {
		return err
	}
	return catalog.Datastores.Put(ctx, a.tx, d)
}

func (a *application) applyShare(ctx context.Context, share catalog.Share) error {
	earlier, record, name, err := claim(a, "share", a.before.Shares, share.Name)
	if err != nil {
		return err
	}
	if a.shareIDs[share.Name] = record.ID; a.datastoreIDs[share.Datastore] == "" {
		return invalid.Fieldf("datastore", "no datastore named %.200q is declared", share.Datastore)
	}
	written := share.Written
	share.Record, share.Name, share.Datastore = record, name, a.datastoreIDs[share.Datastore]
	share.Destination.Credentials = orNone(share.Destination.Credentials)
	if err := a.putShare(ctx, a.tx, &share, catalog.Stored{}); err != nil {
		return err
	}
	fields := slices.Concat(
		diffField("datastore", a.handles[earlier.Datastore], a.handles[share.Datastore]),
		diffField("destination.url", earlier.Destination.URL, share.Destination.URL),
		a.reseal("destination.credentials.", shareLogin(&earlier), shareLogin(&share), written),
	)
	if err := a.note("share", record, earlier.ID == "", fields); err != nil {
		return err
	}
	if !a.mayRewrite(record) {
		share = earlier // putShare, which checks it, has sealed it afresh
	}
	return catalog.Shares.Put(ctx, a.tx, share)
}

// mayRewrite lets an unchanged record take the newest spelling of its references, if it is ours.
func (a *application) mayRewrite(record catalog.Record) bool {
	return a.changed[record.ID] || record.AppliedBy == a.Owner
}

func (a *application) applyTransfer(ctx context.Context, i int, declared DeclaredTransfer) error {
	earlier, record, name, err := claim(a, "transfer", a.before.Transfers, declared.Name)
	if err != nil {
		return err
	}
	t := catalog.Transfer{
		Record: record, Name: name, Share: a.shareIDs[declared.Share], TransferEntity: declared.TransferEntity,
		Schedule: declared.Schedule, Expect: declared.Expect, NotifyOnDelivery: declared.NotifyOnDelivery,
		Paused: *cmp.Or(declared.Paused, &earlier.Paused),
	}
	if t.Share == "" {
		return invalid.Fieldf("share", "no share named %.200q is declared", declared.Share)
	}
	route, err := catalog.RouteOf(ctx, a.tx, t.Share)
	if err != nil {
		return err
	}
	if err := cmp.Or(validate(route, t), a.permit(route.Define(t))); err != nil {
		return err
	}
	shown := func(t catalog.Transfer) catalog.Transfer {
		t.Record, t.Name, t.Share = catalog.Record{}, "", a.handles[t.Share]
		return t.Settings()
	}
	if err := a.note("transfer", record, earlier.ID == "", diff(shown(earlier), shown(t))); err != nil || !a.changed[record.ID] {
		return err
	}
	if definition, err := route.Unseal(a.key, route.Define(t)); err == nil {
		a.keyChecks = append(a.keyChecks, func(ctx context.Context) error {
			return inItem("transfers", i, a.checkKeys(ctx, definition, earlier.TransferEntity))
		})
	}
	if earlier.ID == "" {
		jobs.Reschedule(earlier, &t)
		return catalog.Transfers.Put(ctx, a.tx, t)
	}
	if t.Share != earlier.Share && !a.DryRun { // a run keeps to the share that it began with
		if unfinished, err := catalog.Runs.All(ctx, a.tx, catalog.UnfinishedOf(t.ID)); err != nil {
			return err
		} else if len(unfinished) > 0 {
			return Conflict(fmt.Sprintf("transfer %q cannot move to another share during a run; try again when that has ended, or cancel it", declared.Name))
		}
	}
	return a.runner.Replace(ctx, a.tx, earlier, t)
}

// prune deletes the owner's records that are not declared, but for those that others still use.
func (a *application) prune(ctx context.Context) error {
	if err := pruneFrom(ctx, a, "transfer", catalog.Transfers, a.before.Transfers, nil); err != nil {
		return err
	}
	transfers, err := catalog.Transfers.All(ctx, a.tx)
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, t := range transfers {
		used[t.Share] = true
	}
	if err := pruneFrom(ctx, a, "share", catalog.Shares, a.before.Shares, used); err != nil {
		return err
	}
	shares, err := catalog.Shares.All(ctx, a.tx)
	if err != nil {
		return err
	}
	for _, share := range shares {
		used[share.Datastore] = true
	}
	return pruneFrom(ctx, a, "datastore", catalog.Datastores, a.before.Datastores, used)
}

func pruneFrom[T catalog.Named](ctx context.Context, a *application, noun string, table catalog.Table[T], records []T, used map[string]bool) error {
	for _, r := range records {
		record, name := r.Identity()
		if record.AppliedBy != a.Owner || a.declared[record.ID] || used[record.ID] {
			continue
		}
		if err := table.Delete(ctx, a.tx, record.ID); err != nil {
			return err
		}
		a.changes = append(a.changes, RecordChange{Action: "delete", Kind: noun, Name: cmp.Or(name, record.ID)})
	}
	return nil
}

// orNone keeps credentials that are left out from standing for those that are stored.
func orNone(credentials map[string]string) map[string]string {
	if credentials == nil {
		return map[string]string{}
	}
	return credentials
}
