package s3

import (
	"context"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"example.com/sluice/store/internal/rest"
)

// A signer signs every request, the SDK's too.
type signer struct {
	v4    *v4.Signer
	clock rest.Clock
}

func newSigner() *signer {
	return &signer{v4: v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
}

// SignHTTP goes by the server's clock. It leaves Accept-Encoding unsigned, since
// Google's endpoint and some proxies rewrite that before the signature is checked.
func (s *signer) SignHTTP(ctx context.Context, keys aws.Credentials, req *http.Request, payload, service, region string,
	_ time.Time, options ...func(*v4.SignerOptions),
) error {
	if accepted, ok := req.Header["Accept-Encoding"]; ok {
		delete(req.Header, "Accept-Encoding")
		defer func() { req.Header["Accept-Encoding"] = accepted }()
	}
	return s.v4.SignHTTP(ctx, keys, req, payload, service, region, s.clock.Now(), options...)
}
