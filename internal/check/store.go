package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"example.com/sluice/discover"
	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/format/pgp"
	"example.com/sluice/pattern"
	"example.com/sluice/store"
)

const (
	// searchRequests bounds the search for a file to read, which is billed.
	searchRequests = 50
	sampleSize     = 1 << 10
)

// impatient retries for seconds, where a run would for minutes.
var impatient = store.RetryPolicy{FirstDelay: 100 * time.Millisecond, Patience: 3 * time.Second, Stall: 10 * time.Second}

// A storeCheck is an open store under test.
type storeCheck struct {
	*connect.Place
	address connect.Address
	use     Use
}

func checkStore(ctx context.Context, raw string, credentials map[string]string, use Use) []Step {
	credentials = pgp.Without(credentials)
	parse := connect.Parse
	if use == AsDestination {
		parse = connect.ParseFolder
	}
	address, err := parse(raw)
	if err != nil {
		return []Step{failed(Address, err, "Correct the URL.")}
	}
	c := storeCheck{address: address, use: use}
	if c.Place, err = connect.Open(ctx, address, credentials); err != nil {
		return c.notOpened(err)
	}
	defer c.Store.Close()
	c.Store = impatient.Wrap(c.Store)

	selection, err := c.selection()
	if err != nil {
		return []Step{failed(Address, err, "Correct the glob.")}
	}
	sample, listErr := c.findFile(ctx, selection)
	if step, ok := unreachable(listErr); ok {
		return []Step{step}
	}
	steps := []Step{c.listStep(sample, listErr)}
	if listErr == nil {
		steps = append(steps, c.readStep(ctx, sample))
	}
	writable := false
	if use != AsSource {
		step := c.writeStep(ctx, credentials)
		steps, writable = append(steps, step), step.OK
	}

	// Services refuse wrong credentials and weak ones alike. One success tells them apart.
	if _, isBucket := c.Store.(store.Bucket); isBucket && errors.Is(listErr, store.ErrDenied) && !writable {
		if use == AsDestination {
			return append(c.reached(), steps[len(steps)-1])
		}
		return append(c.reached(), c.refusal(Credentials, listErr))
	}
	return append(c.loggedIn(), steps...)
}

func (c storeCheck) reached() []Step {
	if c.address.Scheme == "" {
		return nil
	}
	return []Step{answers}
}

func (c storeCheck) loggedIn() []Step {
	if c.address.Scheme == "" {
		return nil
	}
	return append(c.reached(), passed(Credentials, "not refused"))
}

func (c storeCheck) notOpened(err error) []Step {
	if step, ok := unreachable(err); ok {
		return []Step{step}
	}
	switch {
	case errors.Is(err, store.ErrUntrusted):
		return []Step{failed(Reach, err, "Confirm the fingerprint with the server's owner before you trust it.")}
	case errors.Is(err, store.ErrTransient):
		return []Step{failed(Reach, err, "Check that this port is the "+connect.KindOf(c.address.Scheme).Label+" server's, and that it lets this machine in.")}
	case errors.Is(err, store.ErrRefused):
		return append(c.reached(), c.refusal(Credentials, err))
	case errors.Is(err, store.ErrDenied) && c.address.Scheme == "":
		return []Step{c.refusal(List, err)}
	case errors.Is(err, store.ErrDenied):
		return []Step{c.refusal(Credentials, err)}
	case errors.Is(err, store.ErrNotFound):
		return append(c.loggedIn(), c.refusal(List, err))
	}
	return []Step{failed(Address, err, "Correct the URL or its credentials.")}
}

// refusal returns a failed step with the remedy for its cause.
func (c storeCheck) refusal(name string, err error) Step {
	switch {
	case errors.Is(err, store.ErrDenied):
		advice := connect.KindOf(c.address.Scheme).Advice
		return failed(name, err, map[string]string{Credentials: advice.Login, List: advice.List, Read: advice.Read, Write: advice.Write}[name])
	case errors.Is(err, store.ErrNotFound):
		return failed(name, err, "Check the name and its letter case. sluice creates a destination's folders, but never a bucket.")
	case errors.Is(err, store.ErrThrottled), errors.Is(err, store.ErrTransient):
		return failed(name, err, "The server is busy or failing. Try again later.")
	}
	return failed(name, err, "Fix what the message names, and check again.")
}

func (c storeCheck) selection() (*pattern.Pattern, error) {
	opts := pattern.Options{Paths: []string{c.Path}, Roots: c.Roots}
	if c.address.Glob != "" {
		opts.Globs = []string{c.address.Glob}
	}
	return pattern.Compile(opts)
}

// findFile returns any selected file, or an empty key if it finds none.
func (c storeCheck) findFile(ctx context.Context, selection *pattern.Pattern) (store.Object, error) {
	var failure error
	for object, err := range discover.Files(ctx, c.Store, selection, discover.Options{Unsorted: true, MaxRequests: searchRequests}) {
		if err == nil {
			return object, nil
		}
		if failure == nil && !errors.Is(err, discover.ErrBudget) {
			failure = err
		}
	}
	return store.Object{}, failure
}

func (c storeCheck) listStep(sample store.Object, err error) Step {
	_, isTree := c.Store.(store.Tree)
	switch {
	case isTree && c.use == AsDestination && errors.Is(err, store.ErrNotFound):
		return passed(List, "the folder will be created")
	case err != nil:
		step := c.refusal(List, err)
		step.Optional = c.use == AsDestination
		return step
	case sample.Key == "":
		return passed(List, "allowed, but no file was found under "+c.Store.URL(c.Path))
	}
	return passed(List, "found "+c.Store.URL(sample.Key))
}

func (c storeCheck) readStep(ctx context.Context, sample store.Object) Step {
	if sample.Key == "" {
		return Step{Name: Read, Optional: true, Detail: "not tried, since there is no file"}
	}
	if c.address.OnServer() {
		return Step{Name: Read, Optional: true, Detail: "not tried, since some servers delete a file once it is read"}
	}
	var n int64
	body, err := c.Store.Open(ctx, sample, 0, min(sample.Size, sampleSize))
	if err == nil {
		defer body.Close()
		n, err = io.Copy(io.Discard, body)
	}
	if err != nil {
		step := c.refusal(Read, err)
		// The last two are faults of one file, not of the connection.
		step.Optional = c.use == AsDestination || errors.Is(err, store.ErrArchived) || errors.Is(err, store.ErrChanged)
		return step
	}
	return passed(Read, fmt.Sprintf("read %d of its %d bytes", n, sample.Size))
}

func (c storeCheck) writeStep(ctx context.Context, credentials map[string]string) Step {
	err := c.tryWrite(ctx, credentials)
	if err == nil {
		return passed(Write, nothingLeft)
	}
	step := c.refusal(Write, err)
	if step.Optional = c.use != AsDestination; step.Optional {
		step.Remedy = "A source needs no more. For a destination: " + step.Remedy
	}
	return step
}

// A rehearser can show that a key may be written without writing it, so that no
// version is kept, no event is sent, and no permission to delete is needed.
type rehearser interface {
	PutDamaged(ctx context.Context, key string) error
}

func (c storeCheck) tryWrite(ctx context.Context, credentials map[string]string) error {
	s, key := c.Store, ".sluice-check-"+rand.Text()
	if _, isBucket := s.(store.Bucket); isBucket && c.Path != "" {
		key = strings.TrimSuffix(c.Path, "/") + "/" + key
	} else if !isBucket && c.use == AsDestination {
		existing, err := nearestFolder(ctx, c.address, credentials)
		if err != nil {
			return err
		}
		defer existing.Close()
		s = impatient.Wrap(existing)
	}

	var err error
	if bucket, ok := store.Driver(s).(rehearser); ok {
		if err = bucket.PutDamaged(ctx, key); errors.Is(err, store.ErrCorrupt) {
			return nil
		}
	} else {
		err = s.Put(ctx, key, strings.NewReader("x"), store.PutOptions{Size: 1})
	}
	if err != nil {
		return err
	}
	if err := s.Delete(context.WithoutCancel(ctx), store.Object{Key: key}); err != nil {
		return fmt.Errorf("the test file was written, and must be removed by hand: %w", err)
	}
	return nil
}

// nearestFolder opens the first folder at or above a that exists. A write below
// it would leave new folders behind.
func nearestFolder(ctx context.Context, a connect.Address, credentials map[string]string) (store.Store, error) {
	for {
		place, err := connect.Open(ctx, a.AsSource(), credentials)
		parent, _ := path.Split(strings.TrimSuffix(a.Path, "/"))
		if parent == "" && a.Scheme == "" {
			parent = "./"
		}
		if err == nil {
			return place.Store, nil
		} else if !errors.Is(err, store.ErrNotFound) || parent == a.Path {
			return nil, err
		}
		a.Path = parent
	}
}
