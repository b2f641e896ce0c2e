package ftp

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/jlaffaye/ftp"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

type entryType int

const (
	other entryType = iota // a device, or the folder that is being listed
	file
	folder
	link
)

// An entry is one line of a listing.
type entry struct {
	name     string
	kind     entryType
	size     int64
	modified time.Time
	// unique is the same under each name that leads to it, or else empty.
	unique string
	// exact says that size and modified make the version that stat gives.
	exact bool
}

func (e entry) object(key string) store.Object {
	// Not every command gives the fractions of a second.
	return store.Object{Key: key, Size: e.size, ModTime: e.modified.Truncate(time.Second).UTC()}
}

// parseFacts reads a line of MLSD or MLST, as in RFC 3659.
func parseFacts(line string) (e entry, err error) {
	// A name follows the first space after a semicolon. A link's target may hold other spaces.
	facts, name, ok := strings.Cut(line, "; ")
	var sized, timed, typed bool
	for fact := range strings.SplitSeq(facts, ";") {
		label, value, _ := strings.Cut(fact, "=")
		switch strings.ToLower(label) {
		case "type":
			e.kind, typed = typeOf(strings.ToLower(value)), true
		case "size":
			e.size, err = strconv.ParseInt(value, 10, 64)
			sized = err == nil && e.size >= 0
		case "modify":
			e.modified, err = time.Parse("20060102150405", value)
			timed = err == nil
		case "unique":
			e.unique = value
		}
	}
	if !ok || !typed || name == "" {
		return entry{}, fmt.Errorf("the server's listing has a line that cannot be read: %.200q", line)
	}
	e.name, e.exact = name, sized && timed && e.kind == file
	return e, nil
}

func typeOf(fact string) entryType {
	switch {
	case fact == "file":
		return file
	case fact == "dir":
		return folder
	case strings.HasPrefix(fact, "os.unix=slink"), strings.HasPrefix(fact, "os.unix=symlink"):
		return link
	}
	return other
}

// list returns all that is in a folder, or fails. It enters the folder first,
// since LIST takes its argument for a glob, and finds nothing wrong with a missing folder.
func (c *conn) list(name string) ([]entry, error) {
	var parsed []*ftp.Entry
	text, err := c.data.during(func() (err error) {
		if err = c.ChangeDir(path.Clean(name)); err == nil {
			parsed, err = c.List("")
		}
		return err
	})
	switch {
	case c.Refused(err) && mentions(words(err), "no files found"): // for an empty folder
		return nil, nil
	case c.Refused(err):
		return nil, c.whyRefused(name, folder, err)
	case err != nil:
		return nil, err
	case c.listsDot && text == "":
		return nil, store.ErrDenied
	}
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(strings.ToLower(line), "total ") {
			lines = append(lines, line)
		}
	}
	if !c.IsTimePreciseInList() {
		return c.fromLIST(parsed, lines)
	}
	entries := make([]entry, len(lines))
	for i, line := range lines {
		if entries[i], err = parseFacts(line); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// fromLIST takes the library's reading of a listing that was meant for people.
func (c *conn) fromLIST(parsed []*ftp.Entry, lines []string) ([]entry, error) {
	var entries []entry
	for _, line := range lines {
		switch {
		case len(line) > 10 && strings.ContainsAny(line[:1], "bcps") && strings.Trim(line[1:10], "rwxsStT-") == "": // a device, a pipe or a socket
			continue
		case len(parsed) == 0 || !strings.Contains(line, parsed[0].Name):
			return nil, fmt.Errorf("the server has no MLSD, and its listing has a line that cannot be read: %.200q", line)
		}
		e := entry{name: parsed[0].Name, kind: file, size: int64(parsed[0].Size), modified: parsed[0].Time}
		switch parsed[0].Type {
		case ftp.EntryTypeFolder:
			e.kind = folder
		case ftp.EntryTypeLink:
			e.kind = link
		}
		e.exact = e.kind == file && !c.IsGetTimeSupported() // there is nothing better to be had
		entries, parsed = append(entries, e), parsed[1:]
	}
	return entries, nil
}

// lookInFolder finds a file or a folder by listing the folder above.
func (c *conn) lookInFolder(name string) (entry, error) {
	entries, err := c.list(path.Dir(name))
	for _, e := range entries {
		if e.name == path.Base(name) && e.kind != other {
			return e, nil
		}
	}
	if err != nil {
		return entry{}, err
	}
	return entry{}, store.ErrNotFound
}

// stat describes a file in the quickest way that the server has. It follows links.
func (c *conn) stat(name string) (e entry, err error) {
	switch {
	case c.IsTimePreciseInList():
		e, err = c.askFacts(name)
	case c.IsGetTimeSupported():
		e.kind = file
	default:
		e, err = c.lookInFolder(name)
	}
	if err == nil && !e.exact && (e.kind == file || e.kind == link) {
		e, err = c.askSizeAndTime(name, e)
	}
	if err == nil && e.kind != file || c.Refused(err) && !saysDenied(err) && !unknownCommand(err) {
		return entry{}, store.ErrNotFound
	}
	return e, err
}

func (c *conn) askFacts(name string) (entry, error) {
	text, err := c.replies.during(func() error {
		_, err := c.GetEntry(name)
		return err
	})
	if code(err) != 0 || isBroken(err) {
		return entry{}, err
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, " ") {
			return parseFacts(strings.TrimLeft(strings.TrimRight(line, "\r\n"), " "))
		}
	}
	return entry{}, errors.New("the server's reply to MLST describes nothing")
}

// askSizeAndTime fills in what a listing leaves out, or gives only to the minute.
func (c *conn) askSizeAndTime(name string, e entry) (_ entry, err error) {
	if e.size, err = c.FileSize(name); unknownCommand(err) {
		e, err = c.lookInFolder(name)
	} else {
		e.kind = file
	}
	if err == nil && e.kind == file && c.IsGetTimeSupported() {
		e.modified, err = c.GetTime(name)
	}
	return e, err
}

// Kind implements [remote.Files].
func (c *conn) Kind(name string) remote.Kind {
	switch _, err := c.stat(name); {
	case err == nil:
		return remote.File
	case !errors.Is(err, store.ErrNotFound):
		return remote.Unknown
	case c.ChangeDir(name) == nil:
		return remote.Folder
	}
	return remote.Absent
}
