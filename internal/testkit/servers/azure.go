package servers

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
)

// The dummy account that Azurite holds.
const (
	AzureAccount = "test"
	AzureKey     = "dGVzdA=="
)

// An AzureContainer is a new, empty container on Azurite.
type AzureContainer struct {
	// Endpoint is the account's URL.
	Endpoint, Name string
	// Client is the SDK's own, for setting up what sluice itself never writes.
	Client *container.Client
}

var (
	azurite         shared[string]
	azureContainers atomic.Int64
)

// URL returns the URL of a path in the container, with the account and its key as options.
func (c AzureContainer) URL(path string) string {
	return "az://" + c.Name + "/" + path + "?endpoint=" + c.Endpoint + "&account=" + AzureAccount + "&accountKey=" + AzureKey
}

// SAS returns a shared access signature for the container.
func (c AzureContainer) SAS(t testing.TB, permissions sas.ContainerPermissions) string {
	t.Helper()
	query, err := sas.BlobSignatureValues{Version: azureVersion, ContainerName: c.Name, Permissions: permissions.String(), ExpiryTime: time.Now().Add(time.Hour)}.
		SignWithSharedKey(azureCredential(t))
	if err != nil {
		t.Fatal(err)
	}
	return query.Encode()
}

// Azure returns a container.
func Azure(t testing.TB) AzureContainer {
	t.Helper()
	program := Program(t, "azurite-blob")
	c := AzureContainer{Name: fmt.Sprint("test", azureContainers.Add(1))}
	c.Endpoint = azurite.get(t, func() (string, error) { return startAzurite(program) })
	var err error
	c.Client, err = container.NewClientWithSharedKeyCredential(c.Endpoint+"/"+c.Name, azureCredential(t),
		&container.ClientOptions{ClientOptions: policy.ClientOptions{Transport: oneShotClient(), PerCallPolicies: []policy.Policy{knownVersion{}}}})
	if err == nil {
		_, err = c.Client.Create(t.Context(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// azureVersion is one that Azurite knows. Like the service, it refuses a newer one.
const azureVersion = "2026-02-06"

type knownVersion struct{}

func (knownVersion) Do(request *policy.Request) (*http.Response, error) {
	request.Raw().Header["x-ms-version"] = []string{azureVersion} //nolint:staticcheck // the SDK's spelling
	return request.Next()
}

func azureCredential(t testing.TB) *container.SharedKeyCredential {
	t.Helper()
	key, err := container.NewSharedKeyCredential(AzureAccount, AzureKey)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func startAzurite(program string) (endpoint string, err error) {
	dir, err := tempFolder("azurite")
	if err != nil {
		return "", err
	}
	port, err := freePort()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(program, "--blobHost", "127.0.0.1", "--blobPort", port, "--blobKeepAliveTimeout", "600",
		"--inMemoryPersistence", "--disableTelemetry", "--silent")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "AZURITE_ACCOUNTS=" + AzureAccount + ":" + AzureKey}
	return "http://127.0.0.1:" + port + "/" + AzureAccount, launch(cmd, syscall.SIGKILL, listening(port))
}
