package readonce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/progress"
)

// ErrNotFetched is what a [Spool] that may not fetch says of a file on the server.
var ErrNotFetched = errors.New("not read, since the server gives each file out once; only a run that delivers it reads it")

// A Spool is a driver for a server that deletes what is read. It opens each file
// once, and keeps it in a local folder. Until [Spool.Release] the file is listed
// and read as if it were still on the server, also by a later Spool, and it hides
// any newer file of its name.
type Spool struct {
	store.Tree
	shelf   shelf
	fetches bool

	mu sync.Mutex
	// kept holds the versions of each key, the oldest first.
	kept map[string][]store.Object
	// turns holds a gate for each key that is being opened.
	turns map[string]*turn
}

type turn struct {
	gate  wait.Gate
	users int
}

// NewSpool wraps a bare driver. Unless it fetches, it reads only files that are kept already.
func NewSpool(driver store.Tree, folder string, fetches bool) (*Spool, error) {
	s := &Spool{Tree: driver, shelf: shelf(folder), fetches: fetches, kept: map[string][]store.Object{}, turns: map[string]*turn{}}
	kept, err := s.shelf.below(driver.ID(""))
	slices.SortFunc(kept, func(a, b store.Object) int { return a.ModTime.Compare(b.ModTime) })
	for _, version := range kept {
		s.add(version)
	}
	return s, err
}

func (s *Spool) placeOf(version store.Object) place { return s.shelf.place(s.ID(version.Key), version) }

func sameAs(version store.Object) func(store.Object) bool {
	return func(other store.Object) bool { return other.Version() == version.Version() }
}

func (s *Spool) add(version store.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.kept[version.Key], sameAs(version)) {
		s.kept[version.Key] = append(s.kept[version.Key], version)
	}
}

// Kept returns the files that are listed from the local folder.
func (s *Spool) Kept() (kept []store.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.kept)) {
		kept = append(kept, s.kept[key][0])
	}
	return kept
}

// Release deletes the local copy of a file that is no longer needed.
func (s *Spool) Release(version store.Object) error {
	if err := s.placeOf(version).clear(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[version.Key] = slices.DeleteFunc(s.kept[version.Key], sameAs(version)); len(s.kept[version.Key]) == 0 {
		delete(s.kept, version.Key)
	}
	return nil
}

func (s *Spool) oldest(key string) (version store.Object, isKept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if versions := s.kept[key]; len(versions) > 0 {
		return versions[0], true
	}
	return store.Object{}, false
}

// Stat implements [store.Store].
func (s *Spool) Stat(ctx context.Context, key string) (store.Object, error) {
	if version, isKept := s.oldest(key); isKept {
		return version, nil
	}
	return s.Tree.Stat(ctx, key)
}

// keptIn returns the kept files in a folder, and the folders in it that lead to others.
func (s *Spool) keptIn(folder string) map[string]store.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := map[string]store.Object{}
	for key, versions := range s.kept {
		if rest, inside := strings.CutPrefix(key, folder); inside {
			if name, _, nested := strings.Cut(rest, "/"); nested {
				entries[folder+name+"/"] = store.Object{Key: folder + name + "/"}
			} else {
				entries[key] = versions[0]
			}
		}
	}
	return entries
}

// ReadFolder implements [store.Tree].
func (s *Spool) ReadFolder(ctx context.Context, req store.FolderRequest, visit func(store.Entry) error) error {
	kept := s.keptIn(req.Folder)
	err := s.Tree.ReadFolder(ctx, req, func(entry store.Entry) error {
		if _, hidden := kept[entry.Key]; hidden {
			return nil
		}
		return visit(entry)
	})
	if err != nil && (len(kept) == 0 || !errors.Is(err, store.ErrNotFound)) {
		return err
	}
	for key, object := range kept {
		if name, isFolder := strings.CutSuffix(key[len(req.Folder):], "/"); req.Want == nil || req.Want(name, isFolder) {
			if err := visit(store.Entry{Object: object}); err != nil {
				return err
			}
		}
	}
	return nil
}

// Open implements [store.Store].
func (s *Spool) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	done, err := s.takeTurn(ctx, version.Key)
	if err != nil {
		return nil, err
	}
	defer done()
	place := s.placeOf(version)
	if !exists(place.whole()) {
		if err := s.fetch(ctx, version, place); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(place.whole())
	if err != nil {
		return nil, err
	}
	return section{io.NewSectionReader(file, offset, length), func() { _ = file.Close() }}, nil
}

func (s *Spool) takeTurn(ctx context.Context, key string) (done func(), err error) {
	s.mu.Lock()
	t := cmp.Or(s.turns[key], &turn{gate: wait.NewGate()})
	s.turns[key] = t
	t.users++
	s.mu.Unlock()
	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if t.users--; t.users == 0 {
			delete(s.turns, key)
		}
	}
	if err := enter(ctx, t.gate); err != nil {
		leave()
		return nil, err
	}
	return func() { t.gate.Leave(); leave() }, nil
}

func (s *Spool) fetch(ctx context.Context, version store.Object, place place) error {
	if !s.fetches {
		return ErrNotFetched
	}
	// A label without its file is from a fetch that broke off, and the server may have counted that.
	tried := exists(place.labelFile())
	now, err := s.Tree.Stat(ctx, version.Key)
	if err == nil && now.Version() != version.Version() {
		err = store.ErrChanged // and opening it would use up the new one
	}
	if err == nil {
		if err := place.announce(); err != nil {
			return err
		}
		s.add(version)
		err = s.download(ctx, version, place)
	}
	switch {
	case errors.Is(err, store.ErrConsumed), tried && (errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged)):
		return fmt.Errorf("%w, before all of it had been kept. Have it sent again, and delete %s.* to stop this report", store.ErrConsumed, place.stem)
	case errors.Is(err, store.ErrChanged), !tried && (errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied)):
		return cmp.Or(s.Release(version), err)
	}
	return cmp.Or(err, fault.At("readonce.kept"))
}

func (s *Spool) download(ctx context.Context, version store.Object, place place) error {
	// A stop lets the fetch go on for a little, since to break it off may lose the file.
	ctx, cancel := linger(ctx)
	defer cancel()
	body, err := s.Tree.Open(ctx, version, 0, version.Size)
	if err != nil {
		return err
	}
	defer body.Close()
	return place.fill(progress.Body(ctx, body))
}

// linger returns a context that ends a while after ctx does.
func linger(ctx context.Context) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		wait.For(late, lingerFor)
		cancel()
	})
	return late, func() { stop(); cancel() }
}

const lingerFor = 5 * time.Second

// Delete implements [store.Store], for the server's file and the local copy.
func (s *Spool) Delete(ctx context.Context, version store.Object) error {
	kept, isKept := s.oldest(version.Key)
	if !isKept {
		return s.Tree.Delete(ctx, version)
	}
	if version != (store.Object{Key: version.Key}) && version.Version() != kept.Version() {
		return store.ErrChanged
	}
	if err := s.Tree.Delete(ctx, kept); err != nil && !errors.Is(err, store.ErrChanged) { // a newer file stays
		return err
	}
	return s.Release(kept)
}
