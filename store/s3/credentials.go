package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"example.com/sluice/store"
)

// A credentialSource is the SDK's chain, with anonymous access at its end.
type credentialSource struct {
	provider aws.CredentialsProvider
	// none says that anonymous access was asked for.
	none bool
	// role is nil unless the chain ends at an EC2 instance's role.
	role *instanceRole
}

func newCredentialSource(cfg aws.Config, opts Options) *credentialSource {
	c := &credentialSource{provider: cfg.Credentials, none: opts.Anonymous}
	switch {
	case opts.Anonymous:
	case opts.RoleARN != "":
		c.provider = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(newSTS(cfg, opts), opts.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			o.ExternalID = optional(opts.ExternalID)
		}))
	case aws.IsCredentialsProvider(cfg.Credentials, (*ec2rolecreds.Provider)(nil)):
		// The chain ends there when nothing is configured. Credentials that are
		// configured but do not work are an error, never a reason to go without.
		c.role = &instanceRole{provider: cfg.Credentials}
	}
	return c
}

// anonymous reports whether requests go unsigned.
func (c *credentialSource) anonymous() bool { return c.none || c.role != nil && !c.role.present() }

// findRole follows the refusal of an anonymous request. It reports whether there are credentials now.
func (c *credentialSource) findRole() bool { return c.role != nil && c.role.lookAgain() }

// roleIsLate reports whether the metadata service is there, but failing.
func (c *credentialSource) roleIsLate() bool { return c.role != nil && c.role.failing.Load() }

// newSTS asks another maker's server for its own roles, not Amazon.
func newSTS(cfg aws.Config, opts Options) *sts.Client {
	return sts.NewFromConfig(cfg, func(o *sts.Options) {
		if service, _ := canonicalService(opts.Endpoint); service != "" {
			o.BaseEndpoint = &service
		}
	})
}

// Retrieve implements [aws.CredentialsProvider].
func (c *credentialSource) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := c.provider.Retrieve(ctx)
	if err == nil {
		return keys, nil
	}
	if _, process := errors.AsType[*processcreds.ProviderError](err); process {
		err = errors.New("the profile's credential_process failed; run it to see why") // its error can quote the keys
	}
	_, unreachable := errors.AsType[*url.Error](err)
	if unreachable || retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool() {
		return keys, credentialsError{fmt.Errorf("%w: getting credentials: %w", store.ErrTransient, err)}
	}
	return keys, credentialsError{fmt.Errorf("%w: getting credentials: %w; check the profile or role, or sign in again", store.ErrDenied, err)}
}

// renew drops credentials that S3 calls expired, and reports whether there may be newer ones.
func (c *credentialSource) renew(ctx context.Context) bool {
	cache, cached := c.provider.(*aws.CredentialsCache)
	if keys, err := c.Retrieve(ctx); err != nil || !cached || !keys.CanExpire {
		return false
	}
	cache.Invalidate()
	return true
}

// A credentialsError is already explained, and is not a reply from S3.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }
