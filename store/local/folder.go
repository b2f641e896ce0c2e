package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode"

	"example.com/sluice/store"
)

// A statFunc returns the size and modification time of a file in a folder.
type statFunc func(name string) (int64, time.Time, error)

// ReadFolder visits the wanted entries of one folder.
func (s *Store) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var details statFunc
	var stopped error
	each := func(key string, mode fs.FileMode) bool {
		if entry, ok := s.entry(&req, details, key, mode); ok {
			stopped = visit(entry)
		}
		return stopped == nil
	}
	if found, ok := s.lookUp(req.Folder, req.Names); ok {
		for _, info := range found {
			details = func(string) (int64, time.Time, error) { return info.Size(), info.ModTime().UTC(), nil }
			if !each(req.Folder+info.Name(), info.Mode()) {
				break
			}
		}
		return stopped
	}

	dir, err := s.openDirectory(req.Folder)
	if err != nil {
		return classify(err)
	}
	defer dir.close()
	details = dir.stat
	for stopped == nil && err == nil {
		err = cmp.Or(ctx.Err(), dir.readBatch(each))
	}
	if stopped != nil || errors.Is(err, io.EOF) {
		return stopped
	}
	return classify(err)
}

// locateFolder returns the path of a folder, unless that is outside the root. The
// path ends in a separator, so that a pipe of that name is refused, not opened.
func (s *Store) locateFolder(folder string) (string, error) {
	if folder != "" {
		if _, err := s.locate(strings.TrimSuffix(folder, "/")); err != nil {
			return "", err
		}
	}
	return s.path(folder), nil
}

// lookUp finds names without reading their folder. It gives up where only the
// folder can say how a name is spelled: some file systems ignore letter case,
// or the way an accent is encoded.
func (s *Store) lookUp(folder string, names []string) (found []fs.FileInfo, ok bool) {
	if len(names) == 0 {
		return nil, false
	}
	folder, err := s.locateFolder(folder)
	if err != nil {
		return nil, false
	}
	for _, name := range names {
		if nameProblem(name) != "" || strings.Contains(name, "/") {
			continue
		}
		info, err := os.Lstat(folder + name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || mayBeRespelled(folder, name) {
			return nil, false
		}
		found = append(found, info)
	}
	if len(found) == 0 {
		_, err := os.Stat(folder)
		return nil, err == nil
	}
	return found, true
}

func mayBeRespelled(folder, name string) bool {
	if strings.ContainsFunc(name, func(c rune) bool { return c > unicode.MaxASCII }) {
		return true
	}
	other := strings.ToUpper(name)
	if other == name {
		if other = strings.ToLower(name); other == name {
			return false
		}
	}
	_, err := os.Lstat(folder + other)
	return err == nil
}

// entry describes what is at key, if it is a file or folder that req wants.
func (s *Store) entry(req *store.FolderRequest, details statFunc, key string, mode fs.FileMode) (entry store.Entry, ok bool) {
	name := key[len(req.Folder):]
	switch entry.Key = key; {
	case strings.HasPrefix(name, tempPrefix):
		return entry, false
	case isLink(mode):
		return s.linkEntry(req, name)
	case !wants(req, name, mode):
		return entry, false
	case mode.IsDir():
		entry.Key += "/"
	case !req.KeysOnly:
		var err error
		if entry.Size, entry.ModTime, err = details(name); err != nil {
			entry.Err = s.entryError(key, err)
			return entry, !isAbsent(err) // a file that has just been removed is no failure
		}
	}
	return entry, true
}

func wants(req *store.FolderRequest, name string, mode fs.FileMode) bool {
	return (mode.IsDir() || mode.IsRegular()) && (req.Want == nil || req.Want(name, mode.IsDir()))
}

// linkEntry describes what the link called name leads to, or why it is not followed.
func (s *Store) linkEntry(req *store.FolderRequest, name string) (entry store.Entry, ok bool) {
	key := req.Folder + name
	entry.Key = key
	_, fault := s.follow(key)
	info, err := os.Stat(s.path(key))
	switch {
	case err != nil:
		// It could have been meant as either kind.
		ok, fault = wants(req, name, 0) || wants(req, name, fs.ModeDir), cmp.Or(fault, err)
	case info.IsDir():
		entry.Key += "/"
		ok, fault = wants(req, name, fs.ModeDir), cmp.Or(fault, s.checkCircle(req.Folder, info))
	default:
		entry.Object = objectOf(key, info)
		ok = wants(req, name, info.Mode())
	}
	if fault != nil {
		entry.Err = fmt.Errorf("%w; remove it, or leave it out with a negated glob", s.entryError(key, fault))
	}
	return entry, ok
}

// checkCircle fails if target is folder, or one of those on the way to it.
func (s *Store) checkCircle(folder string, target fs.FileInfo) error {
	for {
		if info, err := os.Stat(s.path(folder)); err == nil && os.SameFile(info, target) {
			return badLink{"leads in a circle, back to " + s.URL(folder)}
		}
		if folder == "" {
			return nil
		}
		folder = folder[:strings.LastIndexByte(folder[:len(folder)-1], '/')+1]
	}
}

func (s *Store) entryError(key string, err error) error {
	return &store.Error{Op: "list", URL: s.URL(key), Err: classify(err)}
}
