package store_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"example.com/sluice/store"
)

var errRefused = &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}

func TestOnlyPassingFailuresAreRetried(t *testing.T) {
	for failure, retried := range map[error]bool{
		store.ErrThrottled: true, store.ErrTransient: true, io.ErrUnexpectedEOF: true, errRefused: true,
		store.ErrDenied: false, store.ErrNotFound: false, store.ErrChanged: false, syscall.ENOSPC: false,
	} {
		synctest.Test(t, func(t *testing.T) {
			f, _ := newFlaky(t, nil)
			calls := 0
			f.onStat = func(context.Context) error {
				if calls++; calls < 3 {
					return failure
				}
				return nil
			}
			_, err := store.Retrying(f).Stat(t.Context(), "file")
			if retried && err != nil || !retried && (calls != 1 || err.Error() != "stat mem://bucket/file: "+failure.Error()) {
				t.Errorf("%v: %d calls gave %v", failure, calls, err)
			}
		})
	}
}

func TestPatience(t *testing.T) {
	for name, test := range map[string]struct {
		answered    bool
		fail        func(context.Context) error
		least, most time.Duration
	}{
		"dead from the start":   {false, func(context.Context) error { return errRefused }, 3 * time.Second, 9 * time.Second},
		"silent from the start": {false, hang, 45 * time.Second, 46 * time.Second},
		"dies later":            {true, func(context.Context) error { return errRefused }, 30 * time.Second, 38 * time.Second},
		"always throttled":      {false, func(context.Context) error { return store.ErrThrottled }, 30 * time.Second, 38 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, _ := newFlaky(t, nil)
			s := store.Retrying(f)
			if test.answered {
				_, _ = s.Stat(t.Context(), "file")
			}
			f.onStat = test.fail
			start := time.Now()
			if _, err := s.Stat(t.Context(), "file"); err == nil || !strings.Contains(err.Error(), "tried") {
				t.Errorf("%s: %v", name, err)
			}
			wantElapsed(t, start, test.least, test.most)
		})
	}
}

func TestDeadEndpointIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		s, failures := store.Retrying(f), 0
		f.onStat = func(context.Context) error {
			if failures--; failures >= 0 {
				return errRefused
			}
			return nil
		}
		stat := func() error { _, err := s.Stat(t.Context(), "file"); return err }
		wantError(t, stat(), nil)
		failures = 1000
		start := time.Now()
		for range 100 {
			wantError(t, stat(), errRefused)
		}
		wantElapsed(t, start, 30*time.Second, 38*time.Second)

		for _, failures = range []int{0, 3} { // once it is back, it is borne with again
			wantError(t, stat(), nil)
		}
	})
}

func TestSlowRequestGetsLongerEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		s := store.Retrying(f)
		_, _ = s.Stat(t.Context(), "file")
		f.onStat = func(ctx context.Context) error {
			select {
			case <-time.After(100 * time.Second):
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		_, err := s.Stat(t.Context(), "file")
		wantError(t, err, nil)
	})
}

func TestCancelEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		f.onStat = func(context.Context) error { return store.ErrThrottled }
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := store.Retrying(f).Stat(ctx, "file")
		wantError(t, err, context.DeadlineExceeded)
		wantElapsed(t, start, time.Second, time.Second)
	})
}

// crowd sends 100 requests from each of 200 goroutines, at a server that takes
// 25 ms and throttles as it is told. It returns how many were throttled.
func crowd(t *testing.T, f *flaky, s store.Store, throttle func(inFlight, serial int64) bool) int64 {
	var inFlight, serial, throttled atomic.Int64
	f.onStat = func(context.Context) error {
		defer time.Sleep(5 * time.Millisecond)
		defer inFlight.Add(-1)
		if throttle(inFlight.Add(1), serial.Add(1)) {
			throttled.Add(1)
			return store.ErrThrottled
		}
		time.Sleep(20 * time.Millisecond)
		return nil
	}
	var group sync.WaitGroup
	for range 200 {
		group.Go(func() {
			for range 100 {
				if _, err := s.Stat(t.Context(), "file"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	return throttled.Load()
}

func TestOverloadNarrowsTheGateUntilItPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		s, start := store.Retrying(f), time.Now()
		if throttled := crowd(t, f, s, func(inFlight, _ int64) bool { return inFlight > 16 }); throttled > 3000 {
			t.Errorf("%d requests were throttled on the way to 20,000", throttled)
		}
		wantElapsed(t, start, 20*time.Second, 50*time.Second) // 16 at a time need 25 s

		start = time.Now()
		crowd(t, f, s, func(_, _ int64) bool { return false })
		wantElapsed(t, start, 0, 4*time.Second) // 200 at a time need 2.5 s
	})
}

func TestTheOddRefusalLeavesTheGateOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		start := time.Now()
		crowd(t, f, store.Retrying(f), func(_, serial int64) bool { return serial%30 == 0 })
		wantElapsed(t, start, 0, 4*time.Second)
	})
}

func TestPutStartsAgainOnlyWithTheWholeBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		s := store.Retrying(f)
		put := func(body io.Reader, consume int64) error {
			f.onPut = func(_ context.Context, body io.Reader) error {
				f.onPut = nil
				_, _ = io.CopyN(io.Discard, body, consume)
				return store.ErrTransient
			}
			return s.Put(t.Context(), "new", body, store.PutOptions{Size: 4})
		}
		wantError(t, put(strings.NewReader("body"), 2), nil)
		wantError(t, put(iotest.HalfReader(strings.NewReader("body")), 0), nil)
		wantError(t, put(iotest.HalfReader(strings.NewReader("body")), 2), store.ErrTransient)

		broken := errors.New("the source broke")
		if err := put(iotest.ErrReader(broken), 2); err == nil || err.Error() != broken.Error() {
			t.Errorf("the source's failure is reported as %v", err)
		}
	})
}

type flakyTree struct {
	store.Store
	read func(visit func(store.Entry) error) error
}

func (f flakyTree) ReadFolder(_ context.Context, _ store.FolderRequest, visit func(store.Entry) error) error {
	return f.read(visit)
}

func TestFolderIsNeverVisitedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFlaky(t, nil)
		calls, visits := 0, 0
		tree := store.Retrying(flakyTree{f, func(visit func(store.Entry) error) error {
			if calls++; calls > 1 {
				_ = visit(store.Entry{})
			}
			return store.ErrTransient
		}}).(store.Tree)
		err := tree.ReadFolder(t.Context(), store.FolderRequest{}, func(store.Entry) error { visits++; return nil })
		if wantError(t, err, store.ErrTransient); calls != 2 || visits != 1 {
			t.Errorf("%d calls made %d visits", calls, visits)
		}
	})
}
