package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyauth "github.com/aws/smithy-go/auth"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A route is the way to the bucket, supposing it to be in one region.
type route struct {
	region string
	client *awss3.Client

	// For the requests that skip the client:
	bucketURL                  url.URL // without a final slash
	signingName, signingRegion string
	// sessions signs for a directory bucket, and is otherwise nil.
	sessions awss3.ExpressCredentialsProvider
}

// moveTo sends later requests to a region.
func (s *Store) moveTo(ctx context.Context, region string) error {
	client := awss3.NewFromConfig(s.config, func(o *awss3.Options) {
		if s.opts.Endpoint != "" {
			o.BaseEndpoint = &s.opts.Endpoint
		}
		o.Region = region
		o.UsePathStyle = s.service != "" && !s.opts.VirtualHosted && s.opts.AccessPoint == ""
		o.UseARNRegion = true
		o.HTTPSignerV4 = s.signer
		o.Credentials = s.credentials
		o.HTTPClient = sdkSender{s}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Some servers reject the checksum trailers that the SDK adds by default.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	o := client.Options()
	endpoint, err := o.EndpointResolverV2.ResolveEndpoint(ctx, awss3.EndpointParameters{
		Bucket: &s.target, UseArnRegion: &o.UseARNRegion, Region: &region, Endpoint: o.BaseEndpoint, ForcePathStyle: &o.UsePathStyle,
		UseFIPS:      new(o.EndpointOptions.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled),
		UseDualStack: new(o.EndpointOptions.UseDualStackEndpoint == aws.DualStackEndpointStateEnabled),

		DisableS3ExpressSessionAuth: o.DisableS3ExpressSessionAuth,
	})
	if err != nil {
		return err
	}
	r := &route{region: region, client: client, bucketURL: endpoint.URI, signingName: "s3", signingRegion: region}
	r.bucketURL.Path = strings.TrimSuffix(r.bucketURL.Path, "/")
	if schemes, _ := smithyauth.GetAuthOptions(&endpoint.Properties); len(schemes) > 0 {
		name, _ := smithyhttp.GetSigV4SigningName(&schemes[0].SignerProperties)
		signingRegion, _ := smithyhttp.GetSigV4SigningRegion(&schemes[0].SignerProperties)
		r.signingName, r.signingRegion = cmp.Or(name, r.signingName), cmp.Or(signingRegion, region)
		if schemes[0].SchemeID == "sigv4-s3express" {
			r.sessions = o.ExpressCredentials
		}
	}
	s.route.Store(r)
	return nil
}

// routed makes a request, and makes it again if the refusal teaches something:
// the bucket's region, the server's time, or that credentials are worth another
// look. So a right first guess costs nothing, and no permission is needed beyond
// the request's own.
func (s *Store) routed(ctx context.Context, request func(*route) error) error {
	var moved, timed bool
	for {
		r, anonymous := s.route.Load(), s.credentials.anonymous()
		err := request(r)
		reply, refused := errors.AsType[*replyError](err)
		switch {
		case !refused:
			return s.explain(ctx, err)
		case !moved && reply.movedFrom(r.region):
			if err := s.moveTo(ctx, reply.Region); err != nil {
				return err
			}
			moved = true
		case reply.status != http.StatusForbidden:
			return s.explain(ctx, err)
		case anonymous && s.credentials.findRole():
		case !anonymous && !timed && s.signer.clock.Correct(reply.date):
			timed = true
		default:
			return s.explain(ctx, err)
		}
	}
}

// sdkOption adjusts one call of the SDK's client.
type sdkOption = func(*awss3.Options)

// call is routed for the requests that the SDK's client makes.
func (s *Store) call(ctx context.Context, request func(*awss3.Client, sdkOption) error) error {
	return s.routed(ctx, func(r *route) error {
		return request(r.client, func(o *awss3.Options) {
			if s.credentials.anonymous() {
				o.Credentials = nil
			}
			if s.opts.RequesterPays {
				o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue(payerHeader, "requester"))
			}
		})
	})
}
