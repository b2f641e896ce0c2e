package store

import (
	"context"
	"errors"
	"io"
)

// Retrying wraps a driver in what all stores share. Requests that are
// throttled, cut off or stalled are retried with backoff, fewer are sent at once
// while the service is overloaded, reads resume where they broke, and every
// failure is an [*Error].
//
// The result is a [Bucket] or a [Tree] if s is. It is always a [Copier], which
// declines to copy if s cannot.
func Retrying(s Store) Store { return DefaultRetryPolicy().Wrap(s) }

// Wrap is [Retrying] under this policy, in place of any that s already has.
func (p RetryPolicy) Wrap(s Store) Store {
	r := &retrying{Store: Driver(s), retrier: &retrier{RetryPolicy: p, gate: newGate()}}
	switch driver := r.Store.(type) {
	case Bucket:
		return retryingBucket{r, driver}
	case Tree:
		return retryingTree{r, driver}
	}
	return r
}

// Driver returns the store that [Retrying] wrapped, or s if it is not wrapped.
func Driver(s Store) Store {
	if r, ok := s.(wrapper); ok {
		return r.core().Store
	}
	return s
}

type wrapper interface{ core() *retrying }

type retrying struct {
	Store
	retrier *retrier
}

func (r *retrying) core() *retrying { return r }

func (r *retrying) named(op, key string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Op: op, URL: r.URL(key), Err: err}
}

func (r *retrying) Stat(ctx context.Context, key string) (object Object, err error) {
	err = r.retrier.request(ctx, func(w *watchdog) error {
		object, err = r.Store.Stat(w.ctx, key)
		return err
	})
	return object, r.named("stat", key, err)
}

func (r *retrying) Delete(ctx context.Context, version Object) error {
	err := r.retrier.request(ctx, func(w *watchdog) error { return r.Store.Delete(w.ctx, version) })
	return r.named("delete", version.Key, err)
}

// Put starts again only if body is unread or can seek. [Transfer] sees to the rest.
func (r *retrying) Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	source := &putBody{Reader: body}
	err := r.write(ctx, func(ctx context.Context) error {
		err := r.Store.Put(ctx, key, source, opts)
		if err == nil || source.failure == nil && (!retryable(err) || source.rewind()) {
			return err
		}
		return spentError{err}
	})
	if err != nil && source.failure != nil {
		return source.failure // not this store's fault, so not in its name
	}
	return r.named("write", key, err)
}

// write repeats an operation that takes its own steps. It stays outside the
// gate, which those steps and the reads that feed them must pass.
func (r *retrying) write(ctx context.Context, operation func(context.Context) error) error {
	ctx = context.WithValue(ctx, retrierKey{}, r.retrier)
	var spent spentError
	err := r.retrier.repeat(ctx, func(*attempts) error {
		err := operation(ctx)
		if errors.As(err, &spent) {
			return finalError{err}
		}
		return err
	})
	if spent.error != nil && ctx.Err() == nil {
		return spent.error
	}
	return err
}

// A spentError ends a Put whose body cannot be read again. Its cause stays
// retryable for a caller that has another.
type spentError struct{ error }

func (e spentError) Unwrap() error { return e.error }

// A putBody notes how far a driver read, and whether the fault was the body's.
type putBody struct {
	io.Reader
	read    int64
	failure error
}

func (b *putBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.read += int64(n)
	if err != nil && err != io.EOF {
		b.failure = err
	}
	return n, err
}

func (b *putBody) rewind() bool {
	if seeker, ok := b.Reader.(io.Seeker); ok {
		if _, err := seeker.Seek(-b.read, io.SeekCurrent); err == nil {
			b.read = 0
		}
	}
	return b.read == 0
}

func (r *retrying) Copy(ctx context.Context, from Store, version Object, key string, opts PutOptions) error {
	copier, ok := r.Store.(Copier)
	if !ok {
		return errors.ErrUnsupported
	}
	err := r.write(ctx, func(ctx context.Context) error { return copier.Copy(ctx, Driver(from), version, key, opts) })
	return r.named("copy "+from.URL(version.Key)+" to", key, err)
}

type retryingBucket struct {
	*retrying
	bucket Bucket
}

func (b retryingBucket) Capabilities() Capabilities { return b.bucket.Capabilities() }

func (b retryingBucket) List(ctx context.Context, req ListRequest) (page Page, err error) {
	err = b.retrier.request(ctx, func(w *watchdog) error {
		page, err = b.bucket.List(w.ctx, req)
		return err
	})
	return page, b.named("list", req.Prefix, err)
}

type retryingTree struct {
	*retrying
	tree Tree
}

// ReadFolder starts again only if it has visited nothing, so no entry comes
// twice. It has no stall limit, since visit may block for as long as it likes.
func (t retryingTree) ReadFolder(ctx context.Context, req FolderRequest, visit func(Entry) error) error {
	var visited bool
	var stopped error
	err := t.retrier.repeat(ctx, func(*attempts) error {
		err := t.tree.ReadFolder(ctx, req, func(entry Entry) error {
			visited = true
			stopped = visit(entry)
			return stopped
		})
		if err != nil && visited {
			return finalError{err}
		}
		return err
	})
	if stopped != nil {
		return stopped
	}
	return t.named("list", req.Folder, err)
}
