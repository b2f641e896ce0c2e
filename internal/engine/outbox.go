package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/ledger"
)

// noticeFormat is the version of a stored [Notice].
const noticeFormat = 1

// A Notice tells of the deliveries that nobody has yet been told of: this run's,
// and those of earlier runs that failed to tell.
type Notice struct {
	Summary
	// Interrupted says that one of those runs was cut short, so the counts may be too low.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Due reports whether the destination has, or may have, changed.
func (n Notice) Due() bool { return n.Interrupted || n.Changed() }

type storedNotice struct {
	Format int    `json:"format"`
	Notice Notice `json:"notice"`
}

// An Outbox keeps a transfer's [Notice] in the state until it has been sent. A run
// stores it as interrupted before it delivers anything, so no kill can lose it. Only
// one run of a transfer has the Outbox at a time, or one could clear another's.
type Outbox struct {
	db     *ledger.DB
	writer *ledger.Writer
	notice Notice
}

// OpenOutbox calls waiting if another run has the outbox. Open it before the run,
// so that whoever waits holds no lock on the destination.
func OpenOutbox(ctx context.Context, t Transfer, state string, waiting func()) (_ *Outbox, err error) {
	config := ledger.Config{Destination: outboxOf(t), Exclusive: true}
	config.State, config.Database = Options{State: state}.ledgers()
	o := &Outbox{}
	if o.db, err = ledger.Open(ctx, config); err != nil {
		return nil, err
	}
	if o.writer, err = o.db.Join(ctx, waiting); err != nil {
		return nil, errors.Join(err, o.db.Close())
	}
	if err := o.load(ctx); err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

func (o *Outbox) load(ctx context.Context) error {
	if err := o.writer.Recover(ctx, func(ledger.WriterID) error { return nil }); err != nil {
		return err
	}
	text, err := o.db.Settings(ctx)
	if err != nil || len(text) == 0 {
		return err
	}
	var stored storedNotice
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	if o.notice = stored.Notice; stored.Format > noticeFormat {
		return fmt.Errorf("a newer sluice left a notice of a delivery (format %d); upgrade sluice", stored.Format)
	}
	return nil
}

// outboxOf leaves out the selection and the options, so a notice outlasts a fix to either.
func outboxOf(t Transfer) string {
	var tables []string
	for _, e := range t.TransferEntity {
		tables = append(tables, e.Table)
	}
	slices.Sort(tables)
	source := t.Datastore.URL
	if address, err := connect.Parse(source); err == nil {
		address.Glob, address.Options = "", nil
		source = address.String()
	}
	_, destination := dest.Find(t.Destination.URL)
	return fmt.Sprintf("the notices from %s to %s %q", placeOf(source), placeOf(destination), slices.Compact(tables))
}

// placeOf spells a URL or a path without secrets, and the same from any working folder.
func placeOf(url string) string {
	if absolute, err := filepath.Abs(url); err == nil && !strings.Contains(url, "://") {
		return absolute
	}
	return strings.TrimSuffix(connect.Redact(url), "/")
}

// Begin must succeed before the run delivers anything.
func (o *Outbox) Begin(ctx context.Context) error {
	return o.store(ctx, Notice{Summary: o.notice.Summary, Interrupted: true})
}

// End adds what the run did, and returns all that there is to tell.
func (o *Outbox) End(ctx context.Context, did Summary, finished bool) (Notice, error) {
	earlier := o.notice.Summary
	o.notice.Summary = did.clone()
	if earlier.Changed() {
		o.notice.add(earlier.changes())
		for _, table := range earlier.ChangedTables() {
			o.notice.addToTable(table, earlier.Tables[table].changes())
		}
	}
	o.notice.Interrupted = o.notice.Interrupted || !finished && did.Due > 0
	return o.notice, o.store(ctx, o.notice)
}

// changes leaves out what the next run counts again, such as the files that are selected or failed.
func (t Tally) changes() Tally {
	t.Delivered -= t.HeldBack
	t.restart()
	return t
}

// Sent records that the notice has been received.
func (o *Outbox) Sent(ctx context.Context) error { return o.store(ctx, Notice{}) }

func (o *Outbox) store(ctx context.Context, notice Notice) error {
	text, err := json.Marshal(storedNotice{noticeFormat, notice})
	if err != nil {
		return err
	}
	return o.writer.Update(ctx, func(tx *ledger.Tx) error { return tx.SetSettings(text) })
}

// Close lets the next run have the outbox.
func (o *Outbox) Close() error {
	err := o.writer.Leave()
	return errors.Join(err, o.db.Close())
}
