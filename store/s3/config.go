package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"example.com/sluice/store/internal/rest"
)

// LoadConfig returns the region and credentials that [Open] would use, for the
// clients of other AWS services. The SDK's retries are off.
func LoadConfig(ctx context.Context, opts Options) (aws.Config, error) {
	cfg, err := loadConfig(ctx, opts)
	if err == nil && !opts.Anonymous {
		cfg.Credentials = newCredentialSource(cfg, opts)
	}
	return cfg, err
}

func loadConfig(ctx context.Context, opts Options) (aws.Config, error) {
	load := []func(*config.LoadOptions) error{
		config.WithRegion(opts.Region),
		config.WithSharedConfigProfile(opts.Profile),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }),
		config.WithLogger(logging.Nop{}),
	}
	switch {
	case (opts.AccessKeyID == "") != (opts.SecretAccessKey == ""):
		return aws.Config{}, errors.New("an access key ID and a secret access key go together; give both or neither")
	case opts.ExternalID != "" && opts.RoleARN == "":
		return aws.Config{}, errors.New("an external ID goes with a role; add role=ARN, or put external_id in the profile")
	case opts.Anonymous:
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	case opts.AccessKeyID != "":
		keys := credentials.NewStaticCredentialsProvider(opts.AccessKeyID, opts.SecretAccessKey, opts.SessionToken)
		load = append(load, config.WithCredentialsProvider(keys))
	}
	load = append(load, config.WithDefaultRegion("us-east-1"))
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if _, missing := errors.AsType[config.SharedConfigProfileNotExistError](err); missing {
		return cfg, fmt.Errorf("%w; `aws configure list-profiles` shows those that exist", err)
	}
	if _, prompts := errors.AsType[config.AssumeRoleTokenProviderNotSetError](err); prompts {
		return cfg, errors.New("the profile asks for an MFA code; sign in with `eval $(aws configure export-credentials --format env)`")
	}
	return cfg, err
}

// configuredEndpoint returns the endpoint from the options, the environment or
// the profile, or "".
func configuredEndpoint(cfg aws.Config, opts Options) string {
	return cmp.Or(opts.Endpoint, aws.ToString(awss3.NewFromConfig(cfg).Options().BaseEndpoint))
}

// canonicalService spells an endpoint in one way, and Amazon's as "".
func canonicalService(endpoint string) (string, error) {
	if endpoint == "" {
		return "", nil
	}
	// The endpoint is not quoted, because a mistyped one may hold a secret.
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return "", errors.New("the endpoint must look like https://HOST or http://HOST:PORT, with no credentials in it")
	}
	name := strings.ToLower(u.Hostname())
	if strings.HasSuffix(name, ".amazonaws.com") && (strings.HasPrefix(name, "s3") || strings.Contains(name, ".s3.")) {
		return "", nil
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), usualPort) + strings.TrimRight(u.Path, "/"), nil
}

// target returns what requests call the bucket.
func (o Options) target(bucket string) (string, error) {
	if o.AccessPoint == "" {
		return bucket, nil
	}
	// One without a region is a multi-region access point, which needs another kind of signature.
	parsed, err := arn.Parse(o.AccessPoint)
	if err != nil || parsed.Service != "s3" || parsed.Region == "" || !strings.HasPrefix(parsed.Resource, "accesspoint/") {
		return "", errors.New("an access point looks like arn:aws:s3:REGION:ACCOUNT:accesspoint/NAME; multi-region ones are not supported")
	}
	return o.AccessPoint, nil
}

// newTransport keeps the SDK's proxy and certificate settings.
func newTransport(cfg aws.Config) *http.Transport {
	client, ok := cfg.HTTPClient.(*awshttp.BuildableClient)
	if !ok {
		client = awshttp.NewBuildableClient()
	}
	t := client.GetTransport()
	rest.Tune(t)
	return t
}
