package engine

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/store/storetest"
)

// A partner is a bucket that receives copies. It remembers their order, and refuses some.
type partner struct {
	*s3sim.Bucket
	mu      sync.Mutex
	arrived []string
	refused string
}

func (f *fixture) toPartner() (*s3sim.Server, *s3sim.Bucket, *partner) {
	sim, source := f.onS3()
	p := &partner{Bucket: sim.Bucket("partner")}
	f.out = "s3://partner/"
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		p.mu.Lock()
		defer p.mu.Unlock()
		switch {
		case r.Bucket != "partner" || r.Op != s3sim.Put && r.Op != s3sim.Copy:
		case r.Key == p.refused:
			return s3sim.AccessDenied
		default:
			p.arrived = append(p.arrived, r.Key)
		}
		return s3sim.Fault{}
	})
	return sim, source, p
}

// want checks what has arrived since the last call. The keys of each group may come in any order.
func (p *partner) want(t testing.TB, groups ...string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	rest, ok := slices.Clone(p.arrived), true
	for i, key := range rest {
		if strings.HasSuffix(key, ".jsonl") {
			rest[i] = "manifest"
		}
	}
	for _, group := range groups {
		keys := strings.Fields(group)
		n := min(len(keys), len(rest))
		ok, rest = ok && slices.Equal(slices.Sorted(slices.Values(rest[:n])), keys), rest[n:]
	}
	if !ok || len(rest) > 0 {
		t.Errorf("%q arrived, want %q", p.arrived, groups)
	}
	p.arrived = nil
}

func TestMarkersArriveLastAndNotAfterAFailure(t *testing.T) {
	for _, marker := range []string{"_SUCCESS", "READY"} {
		f := newFixture(t)
		_, source, out := f.toPartner()
		var e Entity
		if marker != successMarker {
			e.Marker = marker
		}
		for _, key := range []string{"M", "a/M", "a/part", "b/M", "b/deep/part", "b/part", "c/M"} {
			source.PutFile(strings.ReplaceAll(key, "M", marker), s3sim.File{Body: []byte("x"), ModTime: longAgo})
		}
		out.refused = "b/deep/part"
		if s := f.run(e); s.Selected != 7 || s.Delivered != 4 || s.Failed != 1 || s.Waiting != 2 {
			t.Errorf("%+v", s.Tally)
		}
		out.want(t, "a/part b/part", "a/"+marker+" c/"+marker)

		out.refused = "b/" + marker // which holds back the one above it
		f.run(e)
		out.want(t, "b/deep/part")
		out.refused = ""
		f.run(e)
		out.want(t, "b/"+marker, marker)
		if s := f.run(e); s.Selected != 7 || s.Due != 0 {
			t.Errorf("%+v", s.Tally)
		}
		out.want(t)
	}
}

func TestMarkerWhoseEventComesFirstWaitsForItsFolder(t *testing.T) {
	f := newFixture(t)
	_, source, out := f.toPartner()
	source.Put("a/_SUCCESS", "")
	source.Put("a/part", "x")
	source.Put("b/part", "x")
	for _, key := range []string{"a/_SUCCESS", "a/part"} {
		r, err := Open(t.Context(), f.transfer(Entity{}), f.opts)
		f.check(err)
		batches, err := r.Check(t.Context(), []string{key})
		f.check(err)
		f.check(r.Deliver(t.Context(), slices.Values(batches)))
		_, err = r.Finish(t.Context(), r.Summary())
		f.check(errors.Join(err, r.Close()))
	}
	out.want(t, "a/part", "a/_SUCCESS")
}

func TestManifestAndDoneMarkersOutlastAStop(t *testing.T) {
	f := newFixture(t)
	_, source, out := f.toPartner()
	e := Entity{Copying: Copying{As: "{kind}/{file}", DoneMarker: "DONE", Manifest: "s3://partner/lists/"}, Selection: Selection{Globs: []string{"{kind:*}_*"}}}
	source.Put("a_1", "abc")
	source.Put("b_1", "x")
	source.Put("b_2", "x")
	out.refused = "b/b_2"
	f.atFirst("transfer.finish", func() error { return errors.New("stopped") })
	if _, err := Execute(t.Context(), f.transfer(e), f.opts); err == nil {
		t.Fatal("the run was not stopped")
	}
	out.want(t, "a/a_1 b/b_1")
	f.run(e)
	out.want(t, "manifest", "a/DONE")
	const line = `{"path":"a/a_1","size":3,"checksum":"sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}` + "\n"
	if keys := out.Keys(); !bytes.HasPrefix(out.Get(keys[len(keys)-1]).Body, []byte(line)) {
		t.Errorf("the manifest is %s", out.Get(keys[len(keys)-1]).Body)
	}
	out.refused = ""
	f.run(e)
	out.want(t, "b/b_2", "manifest", "b/DONE")
	f.run(e)
	out.want(t)

	found, err := Verify(t.Context(), f.transfer(e), f.opts, false, func(found Finding) { t.Errorf("%+v", found) })
	if f.check(err); found.Same != 3 {
		t.Errorf("%+v", found)
	}
}

func TestTemplateCannotLeadOutOfTheDestination(t *testing.T) {
	f := newFixture(t)
	_, source, out := f.toPartner()
	f.out += "in/"
	for _, key := range []string{"x_.._1", "x__2", "x_ok_3"} {
		source.Put(key, "x")
	}
	if s := f.run(Entity{Copying: Copying{As: "{who}/{file}"}, Selection: Selection{Globs: []string{"x_{who:*}_?"}}}); s.Failed != 2 {
		t.Errorf("%+v", s.Tally)
	}
	out.want(t, "in/ok/x_ok_3")
}

func TestMarkedFileHasItsTemplatesPath(t *testing.T) {
	f := newFixture(t)
	f.write("a/x", "1", longAgo)
	e := Entity{Copying: Copying{As: "{file}"}, Handling: Handling{MarkDelivered: true}}
	f.run(e)
	f.write("b/x", "2", longAgo)
	e.MarkDelivered, e.Repair = false, true
	if s := f.run(e); s.Delivered != 1 || s.Failed != 1 {
		t.Errorf("%+v", s.Tally)
	}
	f.wantCopies("x")
}

func TestEmptyLedgerTakesOverWhatIsThere(t *testing.T) {
	f := newFixture(t)
	folder := f.source
	sim, _, out := f.toPartner()
	f.source = folder
	f.write("large", string(storetest.Noise(9<<20)), longAgo)
	for _, name := range []string{"changed", "same", "taken"} {
		f.write(name, "old", longAgo)
	}
	f.run(Entity{})
	if counts := sim.Counts(); counts[s3sim.List] > 2 || counts[s3sim.Head]+counts[s3sim.Get] > 0 {
		t.Errorf("a first copy into an empty bucket took %v", counts)
	}
	out.want(t, "changed same taken")

	f.opts.State = t.TempDir()
	f.write("changed", "new", longAgo)
	out.Delete("taken")
	sim.ResetCounts()
	if s := f.run(Entity{}); s.Delivered != 2 || sim.Counts()[s3sim.BeginUpload] > 0 {
		t.Errorf("%+v, with %v", s.Tally, sim.Counts())
	}
	out.want(t, "changed taken")
	f.write("later", "x", longAgo)
	sim.ResetCounts()
	if s := f.run(Entity{}); s.Due != 1 || sim.Counts()[s3sim.List] > 0 {
		t.Errorf("%+v, with %v", s.Tally, sim.Counts())
	}

	f.opts.State = t.TempDir()
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op == s3sim.List {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	if s := f.run(Entity{}); s.Delivered != 5 {
		t.Errorf("without listing: %+v", s.Tally)
	}
}

func TestVerifyReadsOnlyWhatChecksumsLeaveInDoubt(t *testing.T) {
	f := newFixture(t)
	sim, source, out := f.toPartner()
	for _, key := range []string{"encrypted", "flipped", "missing", "multipart", "same"} {
		source.Put(key, "abc")
	}
	out.PutFile("encrypted", s3sim.File{Body: []byte("abc"), ETag: strings.Repeat("0", 32), Header: map[string][]string{"X-Amz-Server-Side-Encryption": {"aws:kms"}}})
	out.PutFile("multipart", s3sim.File{Body: []byte("abd"), ETag: strings.Repeat("0", 32) + "-2"})
	out.Put("flipped", "abd")
	out.Put("same", "abc")
	out.Put("theirs", "")
	for deep, want := range map[bool]string{
		false: "different flipped, missing missing, not ours theirs, 3 1 4",
		true:  "different flipped, missing missing, different multipart, not ours theirs, 2 0 8",
	} {
		sim.ResetCounts()
		var got string
		found, err := Verify(t.Context(), f.transfer(Entity{}), f.opts, deep, func(found Finding) {
			got += fmt.Sprintf("%s %s, ", found.Problem, strings.TrimPrefix(found.Copy, f.out))
		})
		if got += fmt.Sprint(found.Same, found.SameSize, sim.Counts()[s3sim.Get]); err != nil || got != want {
			t.Errorf("deep %v: got %s (%v), want %s", deep, got, err, want)
		}
	}
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Bucket == "partner" {
			return s3sim.AccessDenied
		}
		return s3sim.Fault{}
	})
	if _, err := Verify(t.Context(), f.transfer(Entity{}), f.opts, false, func(Finding) {}); err == nil {
		t.Error("a destination that cannot be listed was verified")
	}
}

func TestParallelAndBwlimitHoldForCopiesAndLoads(t *testing.T) {
	for _, scheme := range []string{"", "sqlite:", "parquet:"} {
		f := newFixture(t)
		sim, source := f.onS3()
		e := Entity{Handling: Handling{Parallel: 2, Bwlimit: "40kB"}}
		if f.out = scheme + f.out; scheme != "" {
			e.Table = "t"
		}
		for i := range 8 {
			source.Put(fmt.Sprint(i, ".csv"), "n\n"+strings.Repeat("1234\n", 200))
		}
		var reading, peak atomic.Int64
		sim.Script(func(r s3sim.Request) s3sim.Fault {
			if r.Op == s3sim.Get {
				if n := reading.Add(1); n > int64(e.Parallel) {
					peak.Store(n)
				}
				time.Sleep(5 * time.Millisecond)
				reading.Add(-1)
			}
			return s3sim.Fault{}
		})
		began := time.Now()
		if s := f.run(e); s.Delivered != 8 || peak.Load() > 0 || time.Since(began) < 180*time.Millisecond {
			t.Errorf("%q: %d files in %v, %d at once", scheme, s.Delivered, time.Since(began), peak.Load())
		}
	}
}
