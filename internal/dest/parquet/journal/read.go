package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/store"
)

const (
	segmentSuffix = ".jsonl.gz"
	// Segments of up to prefetchSize are fetched prefetchCount at a time.
	prefetchCount, prefetchSize = 32, 1 << 20
)

var (
	errNewer         = errors.New("a newer sluice wrote it")
	errUnknownChange = errors.New("one of its lines is not a change")
)

func segmentPath(number int64) string {
	return fmt.Sprintf("%s%012d%s", store.JournalFolder, number, segmentSuffix)
}

// A standing says how a cache stands to its journal.
type standing int

const (
	follows    standing = iota // the journal has the cache's last segment, and perhaps more
	replaced                   // it has another history, from which to fill the cache anew
	broken                     // it is missing, or lacks some segment
	unreadable                 // it may not be read
)

// A comparison has the segments that a cache must take, in order.
type comparison struct {
	standing standing
	segments []store.Object
	// last is the number of a broken journal's last segment.
	last int64
}

// absent reports whether a file may be missing. Without permission to list, a
// bucket refuses to say.
func absent(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied)
}

// compare finds out how a cache at this position stands. The usual answer takes no listing.
func (j *Journal) compare(ctx context.Context, at position) (comparison, error) {
	if ok, err := j.stillHas(ctx, at); err != nil {
		return comparison{}, err
	} else if ok {
		later, err := j.probe(ctx, at.Number+1)
		return comparison{standing: follows, segments: later}, err
	}
	listed, err := j.list(ctx)
	if errors.Is(err, store.ErrDenied) {
		return j.compareUnlisted(ctx)
	}
	if err != nil || len(listed) == 0 {
		return comparison{standing: broken}, err
	}
	numbers := slices.Sorted(maps.Keys(listed))
	last := numbers[len(numbers)-1]
	h, err := j.read(ctx, listed[last], nil)
	if errors.Is(err, store.ErrDenied) {
		return comparison{standing: unreadable}, nil
	} else if err != nil {
		return comparison{}, err
	}
	whole := comparison{standing: replaced}
	for n := h.Base; n > 0; n++ {
		segment, ok := listed[n]
		if !ok { // a folder's listing can miss one that was put meanwhile
			if segment, err = j.stat(ctx, n); absent(err) {
				break
			} else if err != nil {
				return comparison{}, err
			}
		}
		if whole.segments = append(whole.segments, segment); n == last {
			return whole, nil
		}
	}
	remains := comparison{standing: broken, last: last}
	for _, n := range numbers {
		if n > at.Number {
			remains.segments = append(remains.segments, listed[n])
		}
	}
	return remains, nil
}

// stillHas reports whether the journal has the cache's last segment and its checkpoint.
func (j *Journal) stillHas(ctx context.Context, at position) (bool, error) {
	if at.ID == "" {
		return false, nil
	}
	h, err := j.readHeader(ctx, at.Number)
	if err == nil && h.ID == at.ID && at.Base != at.Number {
		_, err = j.stat(ctx, at.Base)
	}
	if absent(err) {
		return false, nil
	}
	return h.ID == at.ID, err
}

// compareUnlisted reads on from segment 1, which is always there.
func (j *Journal) compareUnlisted(ctx context.Context) (comparison, error) {
	first, err := j.readHeader(ctx, 1)
	switch {
	case errors.Is(err, store.ErrDenied):
		return comparison{standing: unreadable}, nil
	case errors.Is(err, store.ErrNotFound):
		return comparison{standing: broken}, nil
	case err != nil:
		return comparison{}, err
	case first.Pruned:
		return comparison{}, fmt.Errorf("the state folder does not have the ledger of %s; allow listing %s, or use the state folder of the last run", j.URL(""), j.URL(store.JournalFolder))
	}
	all, err := j.probe(ctx, 1)
	return comparison{standing: replaced, segments: all}, err
}

// probe returns the unbroken run of segments that begins with this one.
func (j *Journal) probe(ctx context.Context, number int64) (segments []store.Object, _ error) {
	for ; ; number++ {
		segment, err := j.stat(ctx, number)
		if absent(err) {
			return segments, nil
		} else if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
}

func (j *Journal) stat(ctx context.Context, number int64) (store.Object, error) {
	return j.Store.Stat(ctx, j.Prefix+segmentPath(number))
}

// list returns the segments by number. Package discover would pass over them.
func (j *Journal) list(ctx context.Context) (map[int64]store.Object, error) {
	listed, folder := map[int64]store.Object{}, j.Prefix+store.JournalFolder
	note := func(o store.Object) {
		number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(o.Key), segmentSuffix), 10, 64)
		if err == nil && o.Key == j.Prefix+segmentPath(number) {
			listed[number] = o
		}
	}
	var err error
	switch s := j.Store.(type) {
	case store.Tree:
		err = s.ReadFolder(ctx, store.FolderRequest{Folder: folder}, func(e store.Entry) error {
			note(e.Object)
			return e.Err
		})
	case store.Bucket:
		for req := (store.ListRequest{Prefix: folder}); ; {
			var page store.Page
			page, err = s.List(ctx, req)
			for _, o := range page.Objects {
				note(o)
			}
			if req.Token = page.Next; err != nil || req.Token == "" {
				break
			}
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return listed, err
}

func (j *Journal) readHeader(ctx context.Context, number int64) (header, error) {
	segment, err := j.stat(ctx, number)
	if err != nil {
		return header{}, err
	}
	return j.read(ctx, segment, nil)
}

// read is [decode] for a stored segment.
func (j *Journal) read(ctx context.Context, segment store.Object, tx *ledger.Tx) (header, error) {
	body, err := j.Store.Open(ctx, segment, 0, segment.Size)
	if err != nil {
		return header{}, err
	}
	defer body.Close()
	h, err := decode(body, tx)
	return h, j.explain(segment, err)
}

func (j *Journal) explain(segment store.Object, err error) error {
	if _, ofStore := errors.AsType[*store.Error](err); err == nil || ofStore {
		return err
	}
	if errors.Is(err, errNewer) {
		return fmt.Errorf("%s: %w", j.Store.URL(segment.Key), err)
	}
	return fmt.Errorf("%s: %w; if it is damaged, restore it, or remove %s to go on from the state folder and the table's files",
		j.Store.URL(segment.Key), err, j.URL(store.JournalFolder))
}

// catchUp brings a cache level with its journal, or ahead of a broken one.
func (j *Journal) catchUp(ctx context.Context, tx *ledger.Tx, at position, found comparison) (_ position, err error) {
	for segments := range slices.Chunk(found.segments, prefetchCount) {
		bodies, errs := make([][]byte, len(segments)), make([]error, len(segments))
		j.InParallel(len(segments), func(i int) { bodies[i], errs[i] = j.prefetch(ctx, segments[i]) })
		for i, segment := range segments {
			var h header
			if bodies[i] != nil && errs[i] == nil {
				h, err = decode(bytes.NewReader(bodies[i]), tx)
				err = j.explain(segment, err)
			} else {
				h, err = j.read(ctx, segment, tx)
			}
			if err != nil {
				return at, err
			}
			if !h.Pruned {
				at = position{header: h, exists: true}
			}
		}
	}
	if found.standing == broken || found.standing == unreadable && at.ID == "" {
		if at.State, err = j.config.Adopt(ctx, j.Folder, tx, Remains{at.State, at.settings}); err != nil {
			return at, err
		}
		// Whoever else starts the journal again must want the same number.
		at = position{header: header{Number: found.last, Owner: at.Owner, At: at.At, Head: at.Head}, exists: at.exists || at.State != nil}
	}
	if !at.exists {
		return at, nil
	}
	return at, at.save(tx)
}

func (j *Journal) prefetch(ctx context.Context, segment store.Object) ([]byte, error) {
	if segment.Size > prefetchSize {
		return nil, nil
	}
	body, err := j.Store.Open(ctx, segment, 0, segment.Size)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(body)
	return content, cmp.Or(err, body.Close())
}
