package format

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"example.com/sluice/internal/column"
	"example.com/sluice/internal/eof"
	"example.com/sluice/internal/remedy"
	"example.com/sluice/pattern"
)

// An archiveMember is one file of an archive. It can be opened until the next is listed.
type archiveMember struct {
	name   string
	size   uint64
	isLink bool
	open   func(held *closers) (io.Reader, error)
}

// A memberList returns the next member, or io.EOF.
type memberList func() (*archiveMember, error)

// An archive reads the members of a zip or tar file one after another.
type archive struct {
	file *Reader
	list memberList
	// alias, if set, is the name that says what format a member without an extension has.
	alias string
	// signed says that the whole archive is signed, so its members need not be.
	signed bool

	member  *archiveMember // nil between two
	current decoder
	held    closers

	listed int
	// others are the first names that the glob left out.
	others []string
	// hasData says that some member has been opened as a table.
	hasData, hasPapers bool

	// first is the first member with columns, and keys are those of all so far.
	first string
	keys  map[string]bool
	// width is the most columns that the current member has shown.
	width int
}

func (r *Reader) openArchive(list memberList, alias string, held *closers) *archive {
	a := &archive{file: r, list: list, alias: alias, signed: r.signed, keys: map[string]bool{}}
	r.unpacked = true
	held.add(a.held.run)
	return a
}

func (a *archive) fill(b *column.Batch) error {
	for {
		if a.member == nil {
			if err := a.advance(); err != nil {
				return err
			}
		}
		err := a.fillFromMember(b)
		switch {
		case err == nil:
			return nil
		case eof.Reached(err):
			a.hasData = true
		case errors.Is(err, errUnknownFormat) && mayBeDocument(a.member):
			a.passOver(a.member)
		default:
			return fmt.Errorf("member %q: %w", a.member.name, err)
		}
		a.closeMember()
	}
}

func (a *archive) fillFromMember(b *column.Batch) error {
	if a.current == nil {
		body, err := a.member.open(&a.held)
		if err != nil {
			return err
		}
		a.file.signed = a.signed
		if a.current, err = a.file.openFile(body, a.member.name, a, &a.held); err != nil {
			return err
		}
	}
	b.Member = a.member.name
	if err := a.current.fill(b); err != nil {
		return err
	}
	for _, bad := range b.Bad {
		bad.Member = b.Member
	}
	a.hasData = true
	return a.checkSharedColumns(b)
}

func (a *archive) closeMember() {
	a.held.run()
	a.member, a.current, a.width = nil, nil, 0
}

// advance finds the next member to read.
func (a *archive) advance() error {
	const shown = 10
	for {
		member, err := a.list()
		if eof.Reached(err) {
			return a.end()
		}
		if err != nil {
			return err
		}
		switch a.listed++; {
		case a.listed > maxMembers:
			return errTooManyMembers
		case isSystemFile(member.name):
		case !a.file.picks(member.name):
			if len(a.others) < shown {
				a.others = append(a.others, member.name)
			}
		case member.isLink:
			a.hasPapers = true
			a.file.note("ignored %q in an archive, since it is a link", path.Base(member.name))
		case isDocument(member.name) && path.Base(member.name) != path.Base(a.file.Member):
			a.passOver(member)
		default:
			a.member = member
			return nil
		}
	}
}

func (a *archive) passOver(member *archiveMember) {
	a.hasPapers = true
	a.file.note("ignored %q in an archive, since it is not a table", path.Base(member.name))
}

func (a *archive) end() error {
	switch {
	case a.hasData:
	case len(a.others) > 0:
		return remedy.Errorf("no table in the archive matches %q; its members include %q, so correct %v", a.file.Member, a.others, remedy.Option("member"))
	case a.hasPapers:
		return remedy.Errorf("the archive holds documents but no table; leave it out, or name a member with %v", remedy.Option("member"))
	}
	return io.EOF
}

// checkSharedColumns refuses a member that is plainly another table than those before it.
func (a *archive) checkSharedColumns(b *column.Batch) error {
	if len(b.Columns) <= a.width || a.file.Member == everyMember {
		return nil
	}
	related := a.width > 0 || a.first == ""
	for i := range b.Columns {
		key := column.Key(b.Columns[i].Name)
		related = related || a.keys[key]
		a.keys[key] = true
	}
	if a.width = len(b.Columns); a.first == "" {
		a.first = b.Member
	}
	if len(a.keys) > maxColumns {
		return errTooManyColumns
	}
	if related {
		return nil
	}
	err := remedy.Errorf("it has no column in common with %q, so they are two tables; pick one, as with %v", a.first, remedy.Set("member", globFor(a.first)))
	if a.file.ranges == nil {
		return err
	}
	if a.file.refusal == nil { // a peek goes on, to show each member
		a.file.refusal = fmt.Errorf("member %q: %w", b.Member, err)
	}
	return nil
}

// globFor returns a glob for one member.
func globFor(name string) string { return pattern.Quote(strings.TrimPrefix(name, "/")) }

// SkipMember leaves the rest of the archive's current member unread, and forgets
// any error that it gave. It returns that member's name, or "" if there is none.
// It is for a peek.
func (r *Reader) SkipMember() string {
	a := r.archive
	if a == nil || a.member == nil || r.stored.failed() {
		return ""
	}
	name := a.member.name
	a.closeMember()
	a.hasData, r.err = true, nil
	return name
}

// Refusal returns why an archive would not load, where a peek has read on regardless.
func (r *Reader) Refusal() error { return r.refusal }

const memberColumn = "_member"

func addMemberColumn(b *column.Batch) error {
	for i := range b.Columns {
		if name := b.Columns[i].Name; strings.Contains(name, "_") && column.Key(name) == memberColumn {
			return remedy.Errorf("member %q has a column %q of its own; rename it, or leave out %v", b.Member, name, remedy.Option("pathColumns"))
		}
	}
	b.AddConstant(memberColumn, strings.ToValidUTF8(b.Member, "\uFFFD"))
	b.Columns[len(b.Columns)-1].Declared.Kind = column.Text
	return nil
}
