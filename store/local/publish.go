package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/fault"
)

const (
	// parallelSyncs lets the file system serve many syncs with one commit.
	parallelSyncs = 32
	// maxSingleSyncs is where syncing the whole file system becomes quicker, at
	// the risk of waiting for what other programs have written.
	maxSingleSyncs = 64

	manifestSuffix = ".manifest"
)

// A manifest lists a group of staged files before any is renamed. After that, a
// file that is listed but gone from the staging folder has been published.
type manifest struct {
	Names   []string
	Receipt []byte
}

// Publish gives files their names, durably, and then calls record. A file that
// cannot have its name gets an Err, and the others go on. Unless record
// succeeds, receipt stays behind for [Staging.Receipts].
func (s *Staging) Publish(files []*Staged, receipt []byte, record func() error) error {
	listed := manifest{Receipt: receipt}
	var paths []string
	for _, f := range files {
		paths, listed.Names = append(paths, f.path), append(listed.Names, filepath.Base(f.path))
	}
	if err := s.syncAll(paths, syncFile); err != nil {
		return s.fail("", err)
	}
	manifestPath := s.newPath(manifestSuffix)
	if err := writeManifest(manifestPath, listed); err != nil {
		return s.fail("", err)
	}
	if err := fault.At("local.staged"); err != nil {
		return err
	}
	if err := s.syncAll(s.renameAll(files), syncFolder); err != nil {
		return s.fail("", err)
	}
	if err := record(); err != nil {
		return err
	}
	// Only without the manifest may a file vanish that was not published.
	if err := os.Remove(manifestPath); err != nil && !isAbsent(err) {
		return s.fail("", err)
	}
	for _, f := range files {
		if f.path != "" {
			os.Remove(f.path)
		}
	}
	return nil
}

func writeManifest(path string, m manifest) error {
	file, err := createFile(path)
	if isAbsent(err) {
		return nil // the folder was swept away, so each file will fail alone
	}
	if err != nil {
		return err
	}
	return cmp.Or(gob.NewEncoder(file).Encode(m), file.Sync(), file.Close(), syncFolder(filepath.Dir(path)))
}

// syncAll makes the files or folders at paths durable, unless they are gone.
func (s *Staging) syncAll(paths []string, syncOne func(path string) error) error {
	if len(paths) > maxSingleSyncs {
		if err := syncFileSystem(s.folder); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, path := range paths {
		group.Go(func() error {
			if err := syncOne(path); !isAbsent(err) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func syncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}

// renameAll moves files into place, and returns the folders that it changed.
func (s *Staging) renameAll(files []*Staged) []string {
	r := renamer{Staging: s, inherits: inheritance(s.path), ready: map[string]error{}, changed: map[string]bool{s.path: true}}
	var copies errgroup.Group
	copies.SetLimit(parallelSyncs)
	for _, f := range files {
		err := r.rename(f)
		if isAbsent(err) { // its folder was pruned just now
			clear(r.ready)
			err = r.rename(f)
		}
		switch {
		case err == nil:
			f.path = ""
		case errors.Is(err, syscall.EXDEV):
			copies.Go(func() error { f.Err = f.copyIntoPlace(); return nil })
		default:
			f.Err = s.fail(f.key, err)
		}
	}
	_ = copies.Wait() // each file has its own error
	return slices.Collect(maps.Keys(r.changed))
}

// A renamer looks at each folder once for a whole group.
type renamer struct {
	*Staging
	inherits string
	ready    map[string]error // by folder key
	changed  map[string]bool  // by folder path
}

// rename fails with EXDEV where the file has to be made in its own folder.
func (r *renamer) rename(f *Staged) error {
	folder := f.key[:strings.LastIndexByte(f.key, '/')+1]
	err, known := r.ready[folder]
	if !known {
		err = r.prepare(folder)
		r.ready[folder] = err
	}
	if err = cmp.Or(err, fault.At("local.rename")); err != nil {
		return err
	}
	target := r.store.path(f.key)
	if err = os.Rename(f.path, target); err == nil {
		return nil
	}
	if info, statErr := os.Stat(target); statErr == nil && info.IsDir() {
		return errFolderInTheWay
	}
	return errors.Unwrap(err)
}

func (r *renamer) prepare(folder string) error {
	if folder != "" {
		if _, err := r.store.locate(strings.TrimSuffix(folder, "/")); err != nil {
			return err
		}
	}
	note := func(path string) error { r.changed[path] = true; return nil }
	path := filepath.Clean(r.store.path(folder))
	if err := makeFolder(path, note); err != nil {
		return err
	}
	if inheritance(path) != r.inherits {
		return syscall.EXDEV
	}
	return note(path)
}

func (f *Staged) copyIntoPlace() error {
	file, err := os.Open(f.path)
	if err != nil {
		return f.staging.fail(f.key, err)
	}
	defer file.Close()
	if err := f.staging.store.put(context.Background(), f.key, file, f.opts); err != nil {
		return f.staging.fail(f.key, err)
	}
	return nil
}

// Receipts calls visit for each group whose publishing was cut short, with its
// receipt and, for each of its files in order, whether that one appeared. Those
// that did are durable by then.
func (s *Staging) Receipts(visit func(receipt []byte, published []bool) error) error {
	left, err := os.ReadDir(s.path)
	if isAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	// File systems commit both sides of a rename together.
	if err := syncFolder(s.path); err != nil {
		return err
	}
	present := map[string]bool{}
	for _, entry := range left {
		present[entry.Name()] = true
	}
	for name := range present {
		if !strings.HasSuffix(name, manifestSuffix) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(s.path, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		var m manifest
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&m) != nil {
			continue // it was never finished, so nothing was renamed
		}
		published := make([]bool, len(m.Names))
		for i, name := range m.Names {
			published[i] = !present[name]
		}
		if err := visit(m.Receipt, published); err != nil {
			return err
		}
	}
	return nil
}
