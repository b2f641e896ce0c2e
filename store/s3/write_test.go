package s3_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
	"example.com/sluice/store"
	"example.com/sluice/store/s3"
	"example.com/sluice/store/storetest"
)

// threeParts is the size of a file that is written in that many.
const threeParts = 16<<20 + 1

// put hides that the body could be read again.
func put(ctx context.Context, s store.Store, key string, body []byte) error {
	return s.Put(ctx, key, io.MultiReader(bytes.NewReader(body)), store.PutOptions{Size: int64(len(body))})
}

func TestOnlyTheFailedPartIsSentAgain(t *testing.T) {
	sim, _, s := simulate(t, s3sim.Options{})
	want := storetest.Noise(threeParts)
	sim.Fail(s3sim.PutPart, s3sim.SlowDown, cut)
	if err := put(t.Context(), s, "file", want); err != nil {
		t.Fatal(err)
	}
	if counts := sim.Counts(); counts[s3sim.BeginUpload] != 1 || counts[s3sim.PutPart] != 5 {
		t.Errorf("requests: %v", counts)
	}
	wantBody(t, s, "file", want)
}

func TestFailedUploadIsAborted(t *testing.T) {
	sim, bucket, s := simulate(t, s3sim.Options{})
	body := storetest.Noise(threeParts)
	sim.Fail(s3sim.CompleteUpload, s3sim.AccessDenied)
	wantError(t, put(t.Context(), s, "file", body), store.ErrDenied, "write s3://b/file")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	sim.Script(func(req s3sim.Request) s3sim.Fault {
		if req.Op == s3sim.PutPart {
			cancel()
		}
		return s3sim.Fault{}
	})
	wantError(t, put(ctx, s, "file", body), context.Canceled)
	if sim.Uploads() != 0 || bucket.Keys() != nil {
		t.Errorf("%d uploads and the keys %q are left", sim.Uploads(), bucket.Keys())
	}
}

func TestDiscardPartialAbortsOnlyThatKey(t *testing.T) {
	sim, _, s := simulate(t, s3sim.Options{})
	client := servers.S3Bucket{Endpoint: sim.URL}.Client()
	for _, key := range []string{"file", "file", "file2"} {
		if _, err := client.CreateMultipartUpload(t.Context(), &awss3.CreateMultipartUploadInput{Bucket: new("b"), Key: &key}); err != nil {
			t.Fatal(err)
		}
	}
	if err := store.Driver(s).(*s3.Store).DiscardPartial(t.Context(), "file"); err != nil || sim.Uploads() != 1 {
		t.Errorf("%d uploads are left: %v", sim.Uploads(), err)
	}
}

func TestCompletionSurvivesFaults(t *testing.T) {
	from := storetest.NewMemory(storetest.MemoryOptions{})
	want := storetest.Noise(threeParts)
	if err := put(t.Context(), from, "file", want); err != nil {
		t.Fatal(err)
	}
	for name, fault := range map[string]s3sim.Fault{
		"error inside a 200": {Status: http.StatusOK, Code: "InternalError"},
		"conflict":           {Status: http.StatusConflict, Code: "ConditionalRequestConflict"},
		"lost reply":         cut,
	} {
		sim, bucket, to := simulate(t, s3sim.Options{})
		sim.Fail(s3sim.CompleteUpload, fault)
		_, err := store.Transfer(t.Context(), from, stat(t, from, "file"), to, "file", store.TransferOptions{})
		if got := bucket.Get("file"); err != nil || got == nil || !bytes.Equal(got.Body, want) || sim.Uploads() != 0 {
			t.Errorf("%s: %v, with %d uploads left", name, err, sim.Uploads())
		}
	}
}

func TestCopyStaysOnTheServer(t *testing.T) {
	sim, bucket, from := simulate(t, s3sim.Options{})
	sim.Bucket("to")
	driver := open(t, sim.URL, "to", s3.Options{})
	driver.SetCopyPartSize(8 << 20)
	for key, want := range map[string][]byte{"a b+c%.csv": []byte("small"), "large": storetest.Noise(threeParts)} {
		bucket.PutFile(key, s3sim.File{Body: want})
		var moved int64
		hash, err := store.Transfer(t.Context(), from, stat(t, from, key), quick.Wrap(driver), key, store.TransferOptions{Moved: func(n int64) { moved += n }})
		if err != nil || hash != "" || moved != int64(len(want)) || !bytes.Equal(sim.Bucket("to").Get(key).Body, want) {
			t.Errorf("%s: hash %q, moved %d, %v", key, hash, moved, err)
		}
	}
	if counts := sim.Counts(); counts[s3sim.Get] != 0 || counts[s3sim.Copy] != 1 || counts[s3sim.CopyPart] != 3 {
		t.Errorf("requests: %v", counts)
	}
}

func TestRefusedCopyIsStreamedAndNotTriedAgain(t *testing.T) {
	sim, bucket, from := simulate(t, s3sim.Options{})
	bucket.Put("file", "body")
	sim.Bucket("to")
	to := quick.Wrap(open(t, sim.URL, "to", s3.Options{AccessKeyID: "other", SecretAccessKey: "account"}))
	sim.Fail(s3sim.Copy, s3sim.AccessDenied)
	for _, key := range []string{"1", "2"} {
		if hash, err := store.Transfer(t.Context(), from, stat(t, from, "file"), to, key, store.TransferOptions{}); err != nil || hash == "" {
			t.Fatalf("hash %q, %v", hash, err)
		}
		wantBody(t, to, key, []byte("body"))
	}
	if copies := sim.Counts()[s3sim.Copy]; copies != 1 {
		t.Errorf("%d copies were tried", copies)
	}
}

func TestTransferBetweenTwoFaultyServices(t *testing.T) {
	_, source, from := simulate(t, s3sim.Options{Faults: 0.3, Seed: 1})
	sim, destination, to := simulate(t, s3sim.Options{Faults: 0.3, Seed: 2})
	patient := quick
	patient.Patience *= 300
	for i := range 40 {
		key, want := fmt.Sprint(i), storetest.Noise(i*100)
		if i == 1 {
			want = storetest.Noise(threeParts)
		}
		source.PutFile(key, s3sim.File{Body: want})
		_, err := store.Transfer(t.Context(), patient.Wrap(from), stat(t, patient.Wrap(from), key), patient.Wrap(to), key, store.TransferOptions{})
		if err != nil || !bytes.Equal(destination.Get(key).Body, want) {
			t.Fatalf("%s: %v", key, err)
		}
	}
	if copies := sim.Counts()[s3sim.Copy]; copies != 0 {
		t.Errorf("one service was asked %d times to copy from the other", copies)
	}
}

func TestMissingDestinationBucketIsNotAMissingFile(t *testing.T) {
	sim := s3sim.Start(t, s3sim.Options{})
	err := put(t.Context(), open(t, sim.URL, "absent", s3.Options{}), "file", nil)
	if wantError(t, err, nil, "NoSuchBucket", "bucket's name"); strings.HasPrefix(err.Error(), store.ErrNotFound.Error()) {
		t.Error(err)
	}
}

// The simulator checks no signatures and keeps no CRCs, so a real server must.
func TestWritesWithCRCsOnVersityGW(t *testing.T) {
	bucket := servers.VersityGW(t)
	driver := open(t, bucket.Endpoint, bucket.Name, s3.Options{})
	driver.SendAsToAmazon()
	driver.SetCopyPartSize(8 << 20)
	s := quick.Wrap(driver)
	for key, want := range map[string][]byte{"small": []byte("body"), "large": storetest.Noise(threeParts)} {
		if err := put(t.Context(), s, key, want); err != nil {
			t.Fatal(err)
		}
		head, err := bucket.Client().HeadObject(t.Context(), &awss3.HeadObjectInput{Bucket: &bucket.Name, Key: &key, ChecksumMode: "ENABLED"})
		if err != nil || head.ChecksumCRC32 == nil || head.ChecksumType != "FULL_OBJECT" {
			t.Fatalf("%s has no CRC of its bytes: %v", key, err)
		}
		if hash, err := store.Transfer(t.Context(), s, stat(t, s, key), s, key+".copy", store.TransferOptions{}); err != nil || hash != "" {
			t.Fatalf("%s was not copied on the server: %q, %v", key, hash, err)
		}
		wantBody(t, s, key, want)
		wantBody(t, s, key+".copy", want)
	}
}

func TestPutDamagedLeavesNothing(t *testing.T) {
	for _, server := range []func(testing.TB) servers.S3Bucket{servers.VersityGW, servers.MinIO} {
		bucket := server(t)
		s := open(t, bucket.Endpoint, bucket.Name, s3.Options{})
		wantError(t, s.PutDamaged(t.Context(), "probe"), store.ErrCorrupt)
		_, err := s.Stat(t.Context(), "probe")
		wantError(t, err, store.ErrNotFound)
	}
}
