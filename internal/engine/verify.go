package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"
	"sync"

	"example.com/sluice/discover"
	"example.com/sluice/internal/dest/files"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

// A Problem is what can be wrong with a path at the destination.
type Problem string

// The problems that [Verify] finds.
const (
	Missing   Problem = "missing"
	Different Problem = "different"
	NotOurs   Problem = "not ours"
	Unchecked Problem = "unchecked"
)

// A Finding is one problem. Copy and File are URLs, and either may be empty.
type Finding struct {
	Problem Problem `json:"problem"`
	Copy    string  `json:"copy,omitempty"`
	File    string  `json:"file,omitempty"`
	Reason  string  `json:"reason,omitempty"`
}

// Verified counts what [Verify] found.
type Verified struct {
	// Same counts the copies that match, SameSize those of them that had no checksum to compare.
	Same, SameSize int64
	// SetAside counts the files that the ledger says to leave out.
	SetAside int64
	Problems map[Problem]int64
}

// Verify compares the copies at a transfer's destination with the files that its
// one entity selects, and reports each problem in the order of paths. With deep, it
// reads both sides. It changes nothing, and needs no ledger.
func Verify(ctx context.Context, t Transfer, opts Options, deep bool, report func(Finding)) (_ Verified, err error) {
	if t.Destination.TakesRows() || len(t.TransferEntity) != 1 {
		return Verified{}, invalid.Fieldf("destination.url", "only one selection's copies in a folder can be verified")
	}
	opts.DryRun = true
	r, err := Open(ctx, t, opts)
	if err != nil {
		return Verified{}, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	p := r.parts[0]
	if err := r.checkLimits(ctx); err != nil {
		return Verified{}, err
	}
	v := &verifier{Run: r, part: p, folder: p.target.copies().Folder, deep: deep, report: report}
	v.Problems = map[Problem]int64{}
	var batch []pair
	for pair, err := range v.pairs(ctx) {
		if batch = append(batch, pair); err == nil && len(batch) == batchSize {
			err, batch = v.check(ctx, batch), batch[:0]
		}
		if err != nil {
			return v.Verified, err
		}
	}
	err = v.check(ctx, batch)
	return v.Verified, err
}

type verifier struct {
	*Run
	Verified
	part   *part
	folder *files.Folder
	deep   bool
	report func(Finding)
}

// A pair is a path at the destination, with the source file and the copy that
// have it. The one that is not there has no key.
type pair struct {
	path       string
	file, copy store.Object

	// These are filled in by the check.
	entry    ledger.Entry
	likeness files.Likeness
	problem  Problem
	reason   string
}

// pairs walks the selection beside the destination, both in the order of paths.
func (v *verifier) pairs(ctx context.Context) iter.Seq2[pair, error] {
	return func(yield func(pair, error) bool) {
		next, stop := iter.Pull2(v.folder.Files(ctx))
		defer stop()
		var there store.Object
		var listErr error
		var more bool
		var first sync.WaitGroup // so that both listings start at once
		first.Go(func() { there, listErr, more = next() })
		defer first.Wait()
		pathThere := func() string { return there.Key[len(v.folder.Prefix):] }
		// strays yields the copies that sort before a path or, with nil, all that are left.
		strays := func(before *string) bool {
			for first.Wait(); more && listErr == nil && (before == nil || pathThere() < *before); there, listErr, more = next() {
				if !yield(pair{path: pathThere(), copy: there}, nil) {
					return false
				}
			}
			if listErr != nil {
				yield(pair{}, listErr)
			}
			return listErr == nil
		}
		for p, err := range v.expected(ctx) {
			if err != nil {
				yield(p, err)
				return
			}
			if !strays(&p.path) {
				return
			}
			if more && pathThere() == p.path {
				p.copy = there
				there, listErr, more = next()
			}
			if !yield(p, nil) {
				return
			}
		}
		strays(nil)
	}
}

// expected yields the selected files in the order of their copies' paths.
func (v *verifier) expected(ctx context.Context) iter.Seq2[pair, error] {
	listing := discover.Files(ctx, v.source.Store, v.part.whole, discover.Options{ConnectAhead: true, Stats: &v.listing})
	if v.part.Latest {
		var err error
		if listing, err = v.source.Latest(ctx, v.part.Selection, v.part.OrderBy, &v.listing); err != nil {
			return func(yield func(pair, error) bool) { yield(pair{}, err) }
		}
	}
	// A key that is sorted by its path has that in front. No valid path has a zero byte.
	byPath := func(yield func(store.Object, error) bool) {
		for o, err := range listing {
			if err == nil {
				path, _ := v.file(v.part, o).CopyPath() // a file that can have no path is missing
				o.Key = strings.ReplaceAll(path, "\x00", "") + "\x00" + o.Key
			}
			if !yield(o, err) {
				return
			}
		}
	}
	return func(yield func(pair, error) bool) {
		if v.part.As == "" {
			for o, err := range listing {
				if !yield(pair{path: v.source.Below(o.Key), file: o}, err) {
					return
				}
			}
			return
		}
		for o, err := range discover.Sorted(byPath) {
			p := pair{file: o}
			if p.path, p.file.Key, _ = strings.Cut(o.Key, "\x00"); !yield(p, err) {
				return
			}
		}
	}
}

func (v *verifier) check(ctx context.Context, pairs []pair) error {
	var slots []string
	for _, p := range pairs {
		if p.file.Key == "" {
			slots = append(slots, ledger.Slot(p.path))
		}
	}
	occupants, err := v.folder.Ledger.Occupants(ctx, slots)
	if err != nil {
		return err
	}
	owners := map[string]ledger.Entry{}
	for _, e := range occupants {
		owners[e.Occupies()] = e
	}
	v.folder.InParallel(len(pairs), func(i int) {
		p := &pairs[i]
		var err error
		switch {
		case p.file.Key == "":
			p.entry = owners[p.path]
			err = v.checkStray(ctx, p)
		case p.copy.Key == "":
			p.problem = Missing
		default:
			err = v.checkCopy(ctx, p)
		}
		if err != nil {
			p.problem, p.reason = Unchecked, err.Error()
		}
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return v.conclude(ctx, pairs)
}

func (v *verifier) checkCopy(ctx context.Context, p *pair) (err error) {
	file, there := files.Side{Store: v.source.Store, Object: p.file}, files.Side{Store: v.folder.Store, Object: p.copy}
	if !v.deep {
		p.likeness, err = files.Compare(ctx, file, there)
	}
	if err == nil && (v.deep || p.likeness == files.Suspect) {
		p.likeness, err = files.CompareContents(ctx, file, there)
	}
	if p.likeness == files.Different {
		p.differs(p.file.Size, "its source")
	}
	return err
}

func (p *pair) differs(size int64, from string) {
	if p.problem, p.reason = Different, "it has other bytes than "+from; p.copy.Size != size {
		p.reason = fmt.Sprintf("it has %d bytes, and %s %d", p.copy.Size, from, size)
	}
}

// checkStray judges a file that no selected one accounts for. It may be the copy
// of one that has been archived, or of another source's.
func (v *verifier) checkStray(ctx context.Context, p *pair) error {
	manifests := v.part.manifests
	switch e := p.entry; {
	case e.ID == "" && path.Base(p.path) == v.part.DoneMarker:
	case e.ID == "" && manifests != nil && strings.HasPrefix(v.folder.Store.ID(p.copy.Key), manifests.Store.ID(manifests.Path)) && path.Ext(p.path) == ".jsonl":
	case e.ID == "":
		p.problem = NotOurs
	case e.Copy == "":
	case e.CopySize != p.copy.Size:
		p.differs(e.CopySize, "what was sent")
	case v.deep && e.Hash != "":
		hash, err := store.HashOf(ctx, v.folder.Store, p.copy)
		if hash != e.Hash {
			p.differs(e.CopySize, "what was sent")
		}
		return err
	}
	return nil
}

// conclude counts the pairs, and reports those whose files have not been set aside.
func (v *verifier) conclude(ctx context.Context, pairs []pair) error {
	var ids []string
	for _, p := range pairs {
		if p.problem != "" && p.file.Key != "" {
			ids = append(ids, v.source.Store.ID(p.file.Key))
		}
	}
	entries, err := v.folder.Ledger.Get(ctx, ids)
	if err != nil {
		return err
	}
	for _, p := range pairs {
		switch {
		case p.problem == "" && p.file.Key == "":
			continue
		case p.problem == "":
			if v.Same++; p.likeness == files.SameSize {
				v.SameSize++
			}
			continue
		}
		found := Finding{Problem: p.problem, Reason: p.reason, File: v.source.display(p.entry.ID)}
		if p.path != "" {
			found.Copy = v.folder.URL(p.path)
		}
		if p.file.Key != "" {
			found.File = v.source.Store.URL(p.file.Key)
			e := entries[v.source.Store.ID(p.file.Key)]
			if (e.State.SetAside() || e.State == ledger.Duplicate || e.State == ledger.Superseded) && !e.Due(p.file.Version()) {
				v.SetAside++
				continue
			}
		}
		v.Problems[p.problem]++
		v.report(found)
	}
	return nil
}
