package ledger

import (
	"time"

	"example.com/sluice/internal/remedy"
)

// Raw is a string of any bytes, which JSON holds as [Escape] spells it.
type Raw string

// MarshalText implements [encoding.TextMarshaler].
func (r Raw) MarshalText() ([]byte, error) { return []byte(Escape(string(r))), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Raw) UnmarshalText(text []byte) error {
	*r = Raw(Unescape(string(text)))
	return nil
}

// Stored is all of an [Entry], as JSON that later versions must go on reading.
// Times are in microseconds since 1970.
type Stored struct {
	ID        Raw    `json:"id"`
	Path      Raw    `json:"path"`
	State     State  `json:"state"`
	Version   Raw    `json:"version"`
	ReadWith  string `json:"readWith,omitempty"`
	Size      int64  `json:"size"`
	Modified  int64  `json:"modified"`
	Error     Raw    `json:"error,omitempty"`
	At        int64  `json:"at"`
	Held      Raw    `json:"held,omitempty"`
	HeldSize  int64  `json:"heldSize,omitempty"`
	Hash      string `json:"hash,omitempty"`
	Rows      int64  `json:"rows,omitempty"`
	Moved     bool   `json:"moved,omitempty"`
	Copy      Raw    `json:"copy,omitempty"`
	CopySize  int64  `json:"copySize,omitempty"`
	Archivals int64  `json:"archivals,omitempty"`
	details
}

// details are the fields that a copy seldom has and no query reads. A [DB] keeps
// them in one column.
type details struct {
	Remedies []remedy.Remedy `json:"remedies,omitempty"`
	As       Raw             `json:"as,omitempty"`
	LoadedAt int64           `json:"loadedAt,omitempty"`
	Since    int64           `json:"since,omitempty"`
	Rank     int64           `json:"rank,omitempty"`
	Original bool            `json:"original,omitempty"`
	Revision int64           `json:"revision,omitempty"`
	Run      string          `json:"run,omitempty"`
}

func detailsOf(e Entry) details {
	return details{e.Remedies, Raw(e.As), e.LoadedAt, e.Since, e.Rank, e.Original, e.Revision, e.Run}
}

func (d details) isZero() bool {
	return len(d.Remedies) == 0 && d.LoadedAt|d.Since|d.Rank|d.Revision == 0 && !d.Original && d.Run == "" && d.As == ""
}

func (d details) fill(e *Entry) {
	e.Remedies, e.LoadedAt, e.Since, e.Rank = d.Remedies, d.LoadedAt, d.Since, d.Rank
	e.Original, e.Revision, e.Run, e.As = d.Original, d.Revision, d.Run, string(d.As)
}

// Stored returns the entry's stored form.
func (e Entry) Stored() Stored {
	return Stored{
		ID: Raw(e.ID), Path: Raw(e.Path), State: e.State, Version: Raw(e.Version), ReadWith: e.ReadWith,
		Size: e.Size, Modified: e.ModTime.UnixMicro(), Error: Raw(e.Error), At: e.At.UnixMicro(),
		Held: Raw(e.Held), HeldSize: e.HeldSize, Hash: e.Hash, Rows: e.Rows, Moved: e.Moved,
		Copy: Raw(e.Copy), CopySize: e.CopySize, Archivals: e.Archivals, details: detailsOf(e),
	}
}

// Entry undoes [Entry.Stored].
func (s Stored) Entry() Entry {
	e := Entry{
		ID: string(s.ID), Path: string(s.Path), Status: Status{s.State, string(s.Version), s.ReadWith},
		Size: s.Size, ModTime: time.UnixMicro(s.Modified).UTC(), Error: string(s.Error), At: time.UnixMicro(s.At).UTC(),
		Held: string(s.Held), HeldSize: s.HeldSize, Hash: s.Hash, Rows: s.Rows, Moved: s.Moved,
		Copy: string(s.Copy), CopySize: s.CopySize, Archivals: s.Archivals,
	}
	s.fill(&e)
	return e
}
