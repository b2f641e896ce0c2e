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
	"unicode"

	"example.com/sluice/store"
)

// readBatch is how many entries of a folder are held at once.
const readBatch = 1024

// ReadFolder visits the wanted entries of one folder.
func (s *Store) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path := s.root
	if req.Folder != "" {
		var err error
		if path, err = s.locate(strings.TrimSuffix(req.Folder, "/")); err != nil {
			return classify(err)
		}
		path += separator // so that a pipe of this name is refused, not opened
	}
	visitAll := func(found []fs.DirEntry) error {
		for _, d := range found {
			if entry, ok := s.entry(req, d); ok {
				if err := visit(entry); err != nil {
					return err
				}
			}
		}
		return ctx.Err()
	}
	if found, ok := lookUp(path, req.Names); ok {
		return visitAll(found)
	}

	folder, err := os.Open(path)
	if err != nil {
		return classify(err)
	}
	defer folder.Close()
	for {
		found, readErr := folder.ReadDir(readBatch)
		if err := visitAll(found); err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if readErr != nil {
			return classify(readErr)
		}
	}
}

// lookUp finds names without reading their folder. It gives up where only the
// folder can say how a name is spelled: some file systems ignore letter case,
// or the way an accent is encoded.
func lookUp(folder string, names []string) (found []fs.DirEntry, ok bool) {
	if len(names) == 0 {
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
		found = append(found, fs.FileInfoToDirEntry(info))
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

// entry describes d, if it is a file or folder that req wants.
func (s *Store) entry(req store.FolderRequest, d fs.DirEntry) (entry store.Entry, ok bool) {
	name := d.Name()
	if strings.HasPrefix(name, tempPrefix) {
		return entry, false
	}
	if isLink(d.Type()) {
		return s.linkEntry(req, name)
	}
	if !wants(req, name, d.Type()) {
		return entry, false
	}
	if d.IsDir() {
		entry.Key = req.Folder + name + "/"
		return entry, true
	}
	entry.Key = req.Folder + name
	if req.KeysOnly {
		return entry, true
	}
	info, err := d.Info()
	if err != nil {
		entry.Err = s.entryError(entry.Key, err)
		return entry, !isAbsent(err) // a file that has just been removed is no failure
	}
	entry.Object = objectOf(entry.Key, info)
	return entry, true
}

func wants(req store.FolderRequest, name string, mode fs.FileMode) bool {
	return (mode.IsDir() || mode.IsRegular()) && (req.Want == nil || req.Want(name, mode.IsDir()))
}

// linkEntry describes what the link called name leads to, or why it is not followed.
func (s *Store) linkEntry(req store.FolderRequest, name string) (entry store.Entry, ok bool) {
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
		entry.Err = fmt.Errorf("%w; remove it, or leave it out with a glob that starts with !", s.entryError(key, fault))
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
