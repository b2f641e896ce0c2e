// Package readonce keeps files from being lost on servers that delete each one
// when it has been read, as mailboxes and mainframe queues do.
package readonce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/scratch"
	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
	"example.com/sluice/store/internal/progress"
)

// maxTrial bounds the file that is read whole only to learn what the server does with it.
const maxTrial = 64 << 20

// A Guard is a driver for a server that is not known to delete what is read.
// It reads files whole, one at a time, until one has stayed. One that has not
// fails with [store.ErrConsumed], and is kept for a [Spool] in the same folder.
type Guard struct {
	store.Tree
	shelf  shelf
	trial  wait.Gate
	proven atomic.Bool
	opened recent
}

// NewGuard wraps a bare driver. The folder is made when a file has to be kept.
func NewGuard(driver store.Tree, folder string) *Guard {
	return &Guard{Tree: driver, shelf: shelf(folder), trial: wait.NewGate(), opened: recent{seed: maphash.MakeSeed()}}
}

const tryReadOnce = "if the server deletes each file that is read, add ?read-once to the URL"

// Open implements [store.Store].
func (g *Guard) Open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	if !g.proven.Load() && version.Size <= maxTrial {
		if err := enter(ctx, g.trial); err != nil {
			return nil, err
		}
		if !g.proven.Load() {
			defer g.trial.Leave()
			return g.try(ctx, version, offset, length)
		}
		g.trial.Leave()
	}
	body, err := g.open(ctx, version, offset, length)
	if err != nil {
		return nil, err
	}
	guarded := &guarded{ReadCloser: body, guard: g, left: version.Size}
	if offset > 0 {
		guarded.left = -1
	}
	return guarded, nil
}

// enter waits at a gate, which is no stall.
func enter(ctx context.Context, gate wait.Gate) error {
	progress.Of(ctx).Pause()
	defer progress.Of(ctx).Restart()
	return gate.Enter(ctx)
}

func (g *Guard) open(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	body, err := g.Tree.Open(ctx, version, offset, length)
	switch {
	case errors.Is(err, store.ErrNotFound) && g.opened.has(version), errors.Is(err, store.ErrConsumed):
		g.proven.Store(false)
		return nil, g.loss(version)
	case err == nil, errors.Is(err, store.ErrTransient): // a broken connection may have opened it
		g.opened.add(version)
	}
	return body, err
}

// loss returns the error for a file that has gone, which says what is left of it.
func (g *Guard) loss(version store.Object) error {
	place := g.shelf.place(g.ID(version.Key), version)
	switch {
	case exists(place.whole()):
		return fmt.Errorf("%w. It is kept at %s; %s, and the next run delivers it", store.ErrConsumed, place.whole(), tryReadOnce)
	case exists(place.part()):
		return fmt.Errorf("%w. What was read of it is kept at %s; %s", store.ErrConsumed, place.part(), tryReadOnce)
	}
	return fmt.Errorf("%w; %s", store.ErrConsumed, tryReadOnce)
}

// try reads a whole file into a temporary one, and keeps that if the server has not kept its own.
func (g *Guard) try(ctx context.Context, version store.Object, offset, length int64) (io.ReadCloser, error) {
	file, err := scratch.New("download")
	if err != nil {
		return nil, err
	}
	var size int64
	body, err := g.open(ctx, version, 0, version.Size)
	if err == nil {
		size, err = io.Copy(file, progress.Body(ctx, body))
		_ = body.Close()
	}
	if err == nil {
		g.proven.Store(version.Size > 0)
		return section{io.NewSectionReader(file, offset, length), file.Discard}, nil
	}
	defer file.Discard()
	if body == nil || !errors.Is(err, store.ErrConsumed) {
		return nil, err
	}
	if err := g.shelf.place(g.ID(version.Key), version).keep(io.NewSectionReader(file, 0, size)); err != nil && !errors.Is(err, store.ErrConsumed) {
		return nil, fmt.Errorf("%w, and could not be kept: %v; %s", store.ErrConsumed, err, tryReadOnce) //nolint:errorlint // one kind only
	}
	return nil, g.loss(version)
}

// A guarded body goes straight to its reader.
type guarded struct {
	io.ReadCloser
	guard *Guard
	left  int64 // of the whole file, or negative
}

func (b *guarded) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.left -= int64(n); !errors.Is(err, store.ErrConsumed) {
		return n, err
	}
	if b.guard.proven.Store(false); b.left == 0 {
		return n, io.EOF // the reader has the only copy, so to fail would be to lose it
	}
	return n, fmt.Errorf("%w; %s", err, tryReadOnce)
}

// Delete implements [store.Store].
func (g *Guard) Delete(ctx context.Context, version store.Object) error {
	g.opened.remove(version)
	return g.Tree.Delete(ctx, version)
}

type section struct {
	*io.SectionReader
	close func()
}

func (s section) Close() error {
	s.close()
	return nil
}

// maxRecent is far above the files between two reads of one, and takes a few MB.
const maxRecent = 1 << 16

// recent is a set of versions that forgets the oldest.
type recent struct {
	seed       maphash.Seed
	mu         sync.Mutex
	young, old map[uint64]bool
}

func (r *recent) hash(version store.Object) uint64 {
	return maphash.String(r.seed, version.Key+"\x00"+version.Version())
}

func (r *recent) add(version store.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || len(r.young) == maxRecent {
		r.young, r.old = map[uint64]bool{}, r.young
	}
	r.young[r.hash(version)] = true
}

func (r *recent) has(version store.Object) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return cmp.Or(r.young[r.hash(version)], r.old[r.hash(version)])
}

func (r *recent) remove(version store.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.young, r.hash(version))
	delete(r.old, r.hash(version))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
