package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/rest"
)

// Options say how to reach a container. What they leave out comes from the
// AZURE_STORAGE_* variables, and then from the default credential chain.
type Options struct {
	Account string
	// Endpoint is the account's URL, where it is not ACCOUNT.blob.core.windows.net.
	Endpoint string

	// At most one of these ways to sign in is used, the first that is set.
	ConnectionString                 string
	AccountKey                       string
	SAS                              string
	TenantID, ClientID, ClientSecret string
	Anonymous                        bool

	// Seek, if set, says whether listings may start from a key.
	Seek *bool

	// EncryptionScope encrypts new blobs.
	EncryptionScope string
	// Tier is that of new blobs: Hot, Cool, Cold or Archive.
	Tier string
}

// fillFromEnvironment uses the variables only for the account that they are for.
func (o *Options) fillFromEnvironment() {
	signedIn := o.Anonymous || cmp.Or(o.ConnectionString, o.AccountKey, o.SAS, o.ClientSecret) != ""
	ambient := Options{
		Account:    cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME")),
		AccountKey: cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY")),
		SAS:        os.Getenv("AZURE_STORAGE_SAS_TOKEN"),
	}
	if text := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); text != "" {
		if fromText := readConnectionString(text); o.Account == "" || o.Account != ambient.Account || o.Account == fromText.Account {
			ambient = fromText
		}
	}
	if o.Account != "" && ambient.Account != "" && o.Account != ambient.Account || o.Account == "" && o.Endpoint != "" {
		return
	}
	if o.Account == "" || o.Account == ambient.Account {
		o.Account, o.Endpoint = ambient.Account, cmp.Or(o.Endpoint, ambient.Endpoint)
	} else if ambient.Endpoint != "" {
		return // a SAS for an endpoint that names no account
	}
	if !signedIn {
		o.AccountKey, o.SAS = ambient.AccountKey, ambient.SAS
	}
}

// readConnectionString is here because the SDK's reader does not say which account it found.
func readConnectionString(text string) Options {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	o := Options{Account: fields["accountname"], Endpoint: fields["blobendpoint"], AccountKey: fields["accountkey"], SAS: fields["sharedaccesssignature"]}
	if o.Endpoint == "" && o.Account != "" {
		o.Endpoint = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + o.Account + ".blob." + cmp.Or(fields["endpointsuffix"], "core.windows.net")
	}
	return o
}

// resolve returns options with an endpoint and without a connection string.
func (o Options) resolve() (Options, error) {
	if o.ConnectionString == "" {
		o.fillFromEnvironment()
	} else {
		given := readConnectionString(o.ConnectionString)
		if given.Endpoint == "" || given.AccountKey == "" && given.SAS == "" {
			return o, errors.New("the connection string needs AccountName or BlobEndpoint, and AccountKey or SharedAccessSignature")
		}
		if o.Account != "" && given.Account != "" && o.Account != given.Account {
			return o, fmt.Errorf("the connection string is for the account %s, not %s", given.Account, o.Account)
		}
		o = Options{Account: given.Account, Endpoint: cmp.Or(o.Endpoint, given.Endpoint), AccountKey: given.AccountKey, SAS: given.SAS}
	}
	switch {
	case o.Account == "" && (o.Endpoint == "" || o.AccountKey != ""):
		return o, errors.New("no storage account is named: add ?account=NAME to the URL, or set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING")
	case o.Account != "" && strings.Trim(o.Account, "abcdefghijklmnopqrstuvwxyz0123456789") != "":
		return o, errors.New("a storage account's name holds only lower-case letters and digits")
	case o.Endpoint == "":
		o.Endpoint = "https://" + o.Account + ".blob.core.windows.net"
	}
	return o, nil
}

func (s *Store) connect(opts Options) error {
	opts, err := opts.resolve()
	if err != nil {
		return err
	}
	address := strings.TrimSuffix(opts.Endpoint, "/") + "/" + s.name
	settings := &container.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport:       &http.Client{Transport: rest.Watched(s.transport)},
		PerCallPolicies: []policy.Policy{scanPolicy{}, &servicePolicy{signs: opts.AccountKey != ""}},
		Retry:           policy.RetryOptions{MaxRetries: -1},
		Telemetry:       policy.TelemetryOptions{Disabled: true},
	}}
	switch {
	case opts.AccountKey != "":
		key, badKey := container.NewSharedKeyCredential(opts.Account, opts.AccountKey)
		if badKey != nil {
			return fmt.Errorf("%w: the account key is not base64; copy it again", store.ErrDenied)
		}
		s.key = key
		s.client, err = container.NewClientWithSharedKeyCredential(address, key, settings)
	case opts.SAS != "":
		signature, badQuery := url.ParseQuery(strings.TrimPrefix(strings.TrimSpace(opts.SAS), "?"))
		if badQuery != nil || !signature.Has("sig") {
			return fmt.Errorf("%w: the SAS is not a query such as sv=…&sig=…; copy it again", store.ErrDenied)
		}
		s.client, err = container.NewClientWithNoCredential(address+"?"+signature.Encode(), settings)
	case opts.Anonymous:
		s.client, err = container.NewClientWithNoCredential(address, settings)
	case !strings.HasPrefix(address, "https://"):
		return fmt.Errorf("%w: over plain HTTP, give an account key or a SAS, or add ?anonymous", store.ErrDenied)
	default:
		var source azcore.TokenCredential
		if source, err = signIn(opts); err == nil {
			s.token = &tokenCache{source: source}
			s.client, err = container.NewClient(address, source, settings)
		}
	}
	return err
}

func signIn(opts Options) (azcore.TokenCredential, error) {
	var source azcore.TokenCredential
	var err error
	if opts.ClientSecret != "" {
		source, err = azidentity.NewClientSecretCredential(opts.TenantID, opts.ClientID, opts.ClientSecret, nil)
	} else {
		source, err = azidentity.NewDefaultAzureCredential(nil)
	}
	if err != nil {
		return nil, signInError{err}
	}
	return tokenSource{source}, nil
}

// A tokenSource marks its failures, which the SDK gives no type of their own.
type tokenSource struct{ azcore.TokenCredential }

func (t tokenSource) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := t.TokenCredential.GetToken(ctx, opts)
	if err != nil && ctx.Err() == nil {
		err = signInError{err}
	}
	return token, err
}

type signInError struct{ cause error }

func (e signInError) Unwrap() error { return store.ErrDenied }

func (e signInError) Error() string {
	return fmt.Sprintf("%v: run `az login`, or give a connection string, an account key or a SAS (%s)",
		store.ErrDenied, strings.Join(strings.Fields(e.cause.Error()), " "))
}
