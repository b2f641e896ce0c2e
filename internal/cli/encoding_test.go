package cli_test

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"os"
	"testing"

	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// An HTTP client unpacks such a file unless it is told not to.
func TestAFileServedWithContentEncoding(t *testing.T) {
	var stored bytes.Buffer
	packer := gzip.NewWriter(&stored)
	if _, err := packer.Write([]byte("k\n7\n")); err != nil || packer.Close() != nil {
		t.Fatal("cannot compress")
	}
	sim := s3sim.Start(t, s3sim.Options{})
	servers.SetAWSEnvironment(t, sim.URL)
	sim.Bucket("drop").PutFile("t.csv.gz", s3sim.File{Body: stored.Bytes(), Header: http.Header{"Content-Encoding": {"gzip"}}})
	t.Chdir(t.TempDir())

	succeed(t, "state", "cp", "s3://drop", "out")
	if copied, err := os.ReadFile("out/t.csv.gz"); err != nil || !bytes.Equal(copied, stored.Bytes()) {
		t.Errorf("the copy is %q, %v", copied, err)
	}
	succeed(t, "state", "load", "s3://drop", "--to", "rows.sqlite", "--table", "t")
	if sum := numberFrom(t, "rows.sqlite", "select sum(k) from t"); sum != 7 {
		t.Errorf("the rows add up to %d", sum)
	}
}
