package catalog

import (
	"context"
	"database/sql"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/secret"
)

// A Token lets its bearer use the service.
type Token struct {
	Record
	Name     string `json:"name"`
	ReadOnly bool   `json:"readOnly" required:"false"`
	// Hash is all that is kept of the secret.
	Hash string `json:"-"`
}

// Tokens stores each [Token].
var Tokens = Table[Token]{
	name: "tokens", noun: "token",
	private: func(t *Token) any { return &t.Hash },
	columns: []string{"hash"},
	values:  func(t *Token) []any { return []any{t.Hash} },
}

// WithHash picks the token whose secret has this hash.
func WithHash(hash string) Filter { return Filter{"hash = ?", hash} }

// Stored stands in for the credentials of a saved datastore or destination,
// whose own Credentials field is always empty.
type Stored struct {
	CredentialNames []string      `json:"credentialNames,omitempty" readOnly:"true" doc:"the credentials that are stored; their values are never returned"`
	Written         *engine.Login `json:"written,omitempty" readOnly:"true" doc:"the URL and credentials as they were applied, with references in place of secrets"`
	Sealed          secret.Sealed `json:"-"`
}

// A Datastore is a named source of files.
type Datastore struct {
	Record
	Name string `json:"name"`
	engine.Datastore
	Stored
}

// Datastores stores each [Datastore].
var Datastores = Table[Datastore]{
	name: "datastores", noun: "datastore",
	private: func(d *Datastore) any { return &d.Sealed },
	values:  func(*Datastore) []any { return nil },
}

// A Share pairs a datastore with a destination.
type Share struct {
	Record
	Name        string             `json:"name"`
	Datastore   string             `json:"datastore" doc:"the datastore's id"`
	Destination engine.Destination `json:"destination"`
	Stored
}

// Shares stores each [Share].
var Shares = Table[Share]{
	name: "shares", noun: "share",
	private: func(s *Share) any { return &s.Sealed },
	columns: []string{"datastore_id"},
	values:  func(s *Share) []any { return []any{s.Datastore} },
}

// SharesOf picks a datastore's shares, or with "" all.
func SharesOf(datastoreID string) Filter { return having("datastore_id = ?", datastoreID) }

// A Transfer says what a share delivers, and when.
type Transfer struct {
	Record
	Name           string          `json:"name,omitempty"`
	Share          string          `json:"share" readOnly:"true" required:"false"`
	TransferEntity []engine.Entity `json:"transferEntity"`
	Schedule       engine.Schedule `json:"schedule,omitzero"`
	Expect         Expectation     `json:"expect,omitzero" doc:"when files should arrive; the webhook hears of it if none does"`
	Paused         bool            `json:"paused" required:"false" doc:"start no runs; one that is under way goes on"`

	NotifyOnDelivery bool `json:"notifyOnDelivery,omitempty" doc:"post run.delivered to the webhook after each run that changes the destination"`

	NextRunAt  time.Time `json:"nextRunAt,omitzero" readOnly:"true"`
	ExpectedBy time.Time `json:"expectedBy,omitzero" readOnly:"true" doc:"the next deadline of expect"`
	QueueError string    `json:"queueError,omitempty" readOnly:"true" doc:"why the queue cannot be read"`

	Memory TransferMemory `json:"-"`
}

// An Expectation says when files should arrive.
type Expectation = engine.Expectation

// TransferMemory is what one run or edit of a transfer leaves for the next.
type TransferMemory struct {
	// PinnedAt is the moment from which a repeating transfer's ages count. EarlierPins has,
	// for each entry, the one that it has kept through an edit of the others, or else zero.
	PinnedAt    time.Time   `json:"pinnedAt,omitzero"`
	EarlierPins []time.Time `json:"earlierPins,omitempty"`
	// LastPoll and LastSweep are when the latest complete ones began. They hold
	// only for the definition whose fingerprint is Swept.
	LastPoll  time.Time `json:"lastPoll,omitzero"`
	LastSweep time.Time `json:"lastSweep,omitzero"`
	Swept     string    `json:"swept,omitempty"`
	// IdleAt is when the latest real run began, if it has ended and found nothing.
	IdleAt time.Time `json:"idleAt,omitzero"`
	// Arrived names the tables that have had a file since the last deadline.
	Arrived []string `json:"arrived,omitempty"`
	// Overdue names the tables that missed a deadline, and have had no file since.
	Overdue []string `json:"overdue,omitempty"`
	// LastDelivery is when a file was last delivered.
	LastDelivery time.Time `json:"lastDelivery,omitzero"`
	// LastAlert keeps a poll from raising the same alert each time.
	LastAlert string `json:"lastAlert,omitempty"`
	// Recipes are the wizard's. An edit that leaves them nil keeps them.
	Recipes []Recipes `json:"recipes,omitempty"`
}

// PinOf returns the moment from which an entry's age counts, or zero if its first run is yet to fix that.
func (m TransferMemory) PinOf(entry int) time.Time {
	if entry < len(m.EarlierPins) && !m.EarlierPins[entry].IsZero() {
		return m.EarlierPins[entry]
	}
	return m.PinnedAt
}

// Recipes say how the wizard wrote an entry's selection. They hold for as long as some entry has the selection After.
type Recipes struct {
	// Answers has those to each recipe, by its name and then by question.
	Answers map[string]map[string]string `json:"answers"`
	Before  engine.Selection             `json:"before"`
	After   engine.Selection             `json:"after"`
}

// Transfers stores each [Transfer]. The lock on a transfer also guards its runs.
var Transfers = Table[Transfer]{
	name: "transfers", noun: "transfer",
	private: func(t *Transfer) any { return &t.Memory },
	columns: []string{"share_id", "queue", "wake_at"},
	values: func(t *Transfer) []any {
		if t.Paused {
			return []any{t.Share, "", nil}
		}
		wake := t.NextRunAt
		if wake.IsZero() || !t.ExpectedBy.IsZero() && t.ExpectedBy.Before(wake) {
			wake = t.ExpectedBy
		}
		return []any{t.Share, t.Schedule.Queue, millis(wake)}
	},
}

// TransfersOf picks a share's transfers, or with "" all.
func TransfersOf(shareID string) Filter { return having("share_id = ?", shareID) }

// TransfersFrom picks the transfers of all of a datastore's shares.
func TransfersFrom(datastoreID string) Filter {
	return having("share_id IN (SELECT id FROM shares WHERE datastore_id = ?)", datastoreID)
}

// ListeningTo picks the transfers that take events from a queue now.
func ListeningTo(queue string) Filter { return Filter{"queue = ?", queue} }

// WakingBy picks the transfers whose next run or deadline has come.
func WakingBy(now time.Time) Filter { return Filter{"wake_at <= ?", millis(now)} }

// Queues returns the queues that some transfer takes events from.
func Queues(ctx context.Context, q Querier) ([]string, error) {
	return collect(ctx, q, `SELECT DISTINCT queue FROM transfers WHERE queue > ''`, nil,
		func(rows *sql.Rows, queue *string) error { return rows.Scan(queue) })
}
