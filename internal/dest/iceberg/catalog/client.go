package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

const (
	requestTimeout = 2 * time.Minute
	maxAttempts    = 5
	// maxReply is far above the metadata of any table that engines can plan.
	maxReply = 512 << 20
)

// A client sends a REST catalog's requests, signed in.
type client struct {
	http *http.Client
	// vended asks the catalog for credentials to its tables' files.
	vended  bool
	signIn  func(request *http.Request, body []byte) error
	secrets []string
}

func newClient(ctx context.Context, a Address) (c *client, err error) {
	c = &client{vended: a.options["vended"] != "false", signIn: func(*http.Request, []byte) error { return nil }, http: &http.Client{
		Transport: http.DefaultTransport.(*http.Transport).Clone(), Timeout: requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	token, credential := a.credentials["token"], a.credentials["credential"]
	// The variables are for one catalog, lest a service hand them to any that its users name.
	if token+credential == "" && strings.TrimSuffix(os.Getenv("ICEBERG_URI"), "/") == a.Server {
		token, credential = os.Getenv("ICEBERG_TOKEN"), os.Getenv("ICEBERG_CREDENTIAL")
	}
	switch {
	case a.options["sigv4"] != "":
		c.signIn, err = sigV4(ctx, a)
	case token != "":
		c.secrets, c.signIn = []string{token}, bearer(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: strings.TrimSpace(token)}))
	case credential != "":
		id, secret, paired := strings.Cut(credential, ":")
		if !paired {
			id, secret = "", credential
		}
		login := clientcredentials.Config{
			ClientID: id, ClientSecret: secret, TokenURL: cmp.Or(a.options["oauth2-server-uri"], a.Server+"/v1/oauth/tokens"),
			Scopes: []string{cmp.Or(a.options["scope"], "catalog")},
		}
		c.secrets, c.signIn = []string{secret}, bearer(login.TokenSource(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, c.http)))
	}
	return c, err
}

func bearer(tokens oauth2.TokenSource) func(*http.Request, []byte) error {
	return func(request *http.Request, _ []byte) error {
		token, err := tokens.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text can quote the request
			return &statusError{refused.Response.StatusCode, "no OAuth token was issued: " + cmp.Or(refused.ErrorCode, "check the credential and the scope"), true}
		} else if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+token.AccessToken)
		return nil
	}
}

func sigV4(ctx context.Context, a Address) (func(*http.Request, []byte) error, error) {
	region := a.options["region"]
	if labels := strings.Split(a.Server, "."); region == "" && len(labels) > 3 && labels[2] == "amazonaws" {
		region = labels[1]
	}
	options := []func(*config.LoadOptions) error{config.WithRegion(region), config.WithSharedConfigProfile(a.options["profile"])}
	if id := a.credentials["accessKeyId"]; id != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, a.credentials["secretAccessKey"], a.credentials["sessionToken"])))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	if settings.Region == "" {
		return nil, errors.New("signing needs a region; add &region=REGION to the catalog's URL")
	}
	if role := a.options["role"]; role != "" {
		settings.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role))
	}
	signer := v4.NewSigner()
	return func(request *http.Request, body []byte) error {
		keys, err := settings.Credentials.Retrieve(request.Context())
		if err != nil { // its text can quote the keys that a credential process printed
			return fmt.Errorf("%w: no AWS credentials could be had to sign with; check them with `aws sts get-caller-identity`", store.ErrDenied)
		}
		sum := sha256.Sum256(body)
		request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
		return signer.SignHTTP(request.Context(), keys, request, hex.EncodeToString(sum[:]), a.options["sigv4"], settings.Region, time.Now())
	}, nil
}

// A statusError is a server's refusal.
type statusError struct {
	status  int
	message string
	// atLogin says that it came from the OAuth server, and so says nothing of the request.
	atLogin bool
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.message)
}

func (e *statusError) Is(kind error) bool {
	switch {
	case e.status == http.StatusTooManyRequests:
		return kind == store.ErrThrottled
	case e.status/100 == 5:
		return kind == store.ErrTransient
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden || e.atLogin:
		return kind == store.ErrDenied
	}
	return e.status == http.StatusNotFound && kind == store.ErrNotFound
}

// statusOf returns the status with which the catalog refused a request, or zero.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok && !refused.atLogin {
		return refused.status
	}
	return 0
}

// call sends a request. It repeats one that changes nothing, or that was not served.
func (c *client) call(ctx context.Context, method, target string, request clause, reply any) (err error) {
	var body []byte
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		if err = c.send(ctx, method, target, body, reply); err == nil {
			return nil
		}
		again := errors.Is(err, store.ErrThrottled) || method == http.MethodGet && (errors.Is(err, store.ErrTransient) || store.Unanswered(err))
		if !again || attempt == maxAttempts || !wait.For(ctx, 50*time.Millisecond<<attempt) {
			return &store.Error{Op: method, URL: target, Err: err}
		}
	}
}

func (c *client) send(ctx context.Context, method, target string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "sluice")
	if c.vended {
		request.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	if err := c.signIn(request, body); err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return &statusError{status: response.StatusCode, message: c.messageIn(text)}
	case reply != nil && json.Unmarshal(text, reply) != nil:
		return errors.New("the reply is not that of an Iceberg REST catalog; check the URL")
	}
	return nil
}

// messageIn returns the words of a refusal, without any secret that they repeat.
func (c *client) messageIn(body []byte) string {
	var refusal struct {
		Error   struct{ Message string }
		Message string
	}
	_ = json.Unmarshal(body, &refusal) // anything else is a proxy's page
	message := cmp.Or(refusal.Error.Message, refusal.Message, "the server gave no reason")
	for _, secret := range c.secrets {
		message = strings.ReplaceAll(message, secret, "***")
	}
	// AWS follows a bad signature with the request as it saw it, session token and all.
	message, _, _ = strings.Cut(message, "\n")
	return fmt.Sprintf("%.500q", message)
}

func (c *client) close() { c.http.CloseIdleConnections() }
