package azure

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"example.com/sluice/store/internal/rest"
)

// apiVersion is the oldest that has startFrom. The SDK would send its newest,
// which an account refuses until that has reached its region.
const apiVersion = "2026-02-06"

// A servicePolicy fits requests to the account's version and clock.
type servicePolicy struct {
	// signs says that requests carry a signature, which is good only near its time.
	signs bool
	clock rest.Clock
}

func (p *servicePolicy) Do(request *policy.Request) (*http.Response, error) {
	reply, err := p.send(request)
	if err != nil || !p.signs || reply.StatusCode != http.StatusForbidden || !p.clock.Correct(reply.Header.Get("Date")) {
		return reply, err
	}
	runtime.Drain(reply)
	return p.send(request) // the SDK rewinds the body
}

func (p *servicePolicy) send(request *policy.Request) (*http.Response, error) {
	// The SDK spells its headers in lower case, which Header.Set would not replace.
	header := request.Raw().Header
	header["x-ms-version"] = []string{apiVersion} //nolint:staticcheck // see above
	if p.signs {
		header["x-ms-date"] = []string{p.clock.Now().UTC().Format(http.TimeFormat)} //nolint:staticcheck // see above
	}
	return request.Next()
}

// tokenMargin is the least life that a token has when it is handed out.
const tokenMargin = 2 * time.Minute

// A tokenCache holds the token that lets the service read a copy's source. Some
// credentials keep none themselves: the Azure CLI's starts a process at each call.
type tokenCache struct {
	source azcore.TokenCredential

	mu    sync.Mutex
	token azcore.AccessToken
}

func (c *tokenCache) get(ctx context.Context) (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Until(c.token.ExpiresOn) < tokenMargin {
		c.token, err = c.source.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	}
	return c.token.Token, err
}
