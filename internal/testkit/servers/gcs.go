package servers

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// A GCSBucket is a new, empty bucket on fake-gcs-server, which takes no credentials.
type GCSBucket struct{ Endpoint, Name string }

var (
	fakeGCS    shared[string]
	gcsBuckets atomic.Int64
)

// URL returns the URL of a path in the bucket, with its endpoint as an option.
func (b GCSBucket) URL(path string) string {
	return "gs://" + b.Name + "/" + path + "?endpoint=" + b.Endpoint
}

// GCS returns a bucket.
func GCS(t testing.TB) GCSBucket {
	t.Helper()
	program := Program(t, "fake-gcs-server")
	endpoint := fakeGCS.get(t, func() (string, error) {
		port, err := freePort()
		if err != nil {
			return "", err
		}
		host := "127.0.0.1:" + port
		cmd := exec.Command(program, "-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory",
			"-public-host", host, "-external-url", "http://"+host, "-log-level", "error")
		return "http://" + host, launch(cmd, syscall.SIGKILL, listening(port))
	})

	bucket := GCSBucket{Endpoint: endpoint, Name: fmt.Sprint("test", gcsBuckets.Add(1))}
	reply, err := oneShotClient().Post(endpoint+"/storage/v1/b", "application/json", strings.NewReader(`{"name":"`+bucket.Name+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		t.Fatalf("creating a bucket: %s", reply.Status)
	}
	return bucket
}
