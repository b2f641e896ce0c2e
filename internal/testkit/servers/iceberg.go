package servers

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// An IcebergCatalog is a REST catalog that checks SigV4 signatures, with a
// namespace that no other test has.
type IcebergCatalog struct {
	// Server is the catalog's URL, and Endpoint that of the S3 which has its files.
	Server, Endpoint     string
	Warehouse, Namespace string
}

// URL returns the catalog as a destination, with its credentials.
func (c IcebergCatalog) URL() string {
	return fmt.Sprintf("iceberg:%s?warehouse=%s&namespace=%s&sigv4=s3&region=us-east-1&endpoint=%s&accessKeyId=%s&secretAccessKey=%s",
		c.Server, c.Warehouse, c.Namespace, c.Endpoint, S3AccessKey, S3SecretKey)
}

var (
	icebergCatalog    shared[IcebergCatalog]
	icebergNamespaces atomic.Int64
)

// Iceberg returns SeaweedFS's catalog. That can acknowledge two racing commits
// and keep one, so its requests pass through a proxy that takes them in turn.
func Iceberg(t testing.TB) IcebergCatalog {
	t.Helper()
	program := Program(t, "weed")
	c := icebergCatalog.get(t, func() (c IcebergCatalog, err error) {
		port, err := freePort()
		if err != nil {
			return c, err
		}
		c.Endpoint, err = startS3(func(dir, s3Port string) (*exec.Cmd, error) { return seaweedCommand(program, dir, s3Port, port) }, port)
		if err != nil {
			return c, err
		}
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port})
		proxy.Transport = oneShotClient().Transport
		var turn sync.Mutex
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); err != nil {
				return
			}
			turn.Lock()
			defer turn.Unlock()
			// A client that dies must not end its turn while the catalog is still at work.
			ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
			defer cancel()
			proxy.ServeHTTP(w, r.WithContext(ctx))
		}))
		atExit(server.Close)
		c.Server, c.Warehouse = server.URL, "s3://warehouse"
		return c, createTableBucket(c.Endpoint, "warehouse")
	})
	c.Namespace = fmt.Sprint("test", icebergNamespaces.Add(1))
	return c
}

// createTableBucket makes the one call of the S3 Tables API that a catalog needs.
func createTableBucket(endpoint, name string) error {
	body := fmt.Sprintf(`{"name":%q}`, name)
	request, err := http.NewRequest(http.MethodPut, endpoint+"/buckets", strings.NewReader(body))
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(body))
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
	keys := aws.Credentials{AccessKeyID: S3AccessKey, SecretAccessKey: S3SecretKey}
	if err := v4.NewSigner().SignHTTP(context.Background(), keys, request, hex.EncodeToString(sum[:]), "s3tables", "us-east-1", time.Now()); err != nil {
		return err
	}
	response, err := oneShotClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("create a table bucket: %s: %s", response.Status, reply)
	}
	return nil
}
