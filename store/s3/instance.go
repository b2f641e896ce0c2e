package s3

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"example.com/sluice/internal/wait"
)

const (
	// instanceWait bounds one look for the role, as the AWS CLI's does. Away from
	// EC2 the SDK gives up sooner.
	instanceWait = 2 * time.Second
	// A look after a refusal asks this often, with this pause.
	instanceTries = 3
	instancePause = 100 * time.Millisecond
	// instanceRest keeps a run of refusals from waiting for a look each.
	instanceRest = time.Second
)

// An instanceRole is the role of the EC2 instance that this machine may be. The
// metadata service can fail for a moment, so not finding one is never final.
type instanceRole struct {
	provider aws.CredentialsProvider
	first    sync.Once
	found    atomic.Bool
	// failing says that the service last answered with an error that should pass.
	failing atomic.Bool

	mu       sync.Mutex
	lookedAt time.Time
}

// present asks only once, so that a public bucket is read without more delay.
func (r *instanceRole) present() bool {
	r.first.Do(func() { r.look(1) })
	return r.found.Load()
}

func (r *instanceRole) lookAgain() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.found.Load() && time.Since(r.lookedAt) > instanceRest {
		r.look(instanceTries)
		r.lookedAt = time.Now()
	}
	return r.found.Load()
}

func (r *instanceRole) look(tries int) {
	ctx, cancel := context.WithTimeout(context.Background(), instanceWait)
	defer cancel()
	for {
		_, err := r.provider.Retrieve(ctx)
		reply, answered := errors.AsType[*smithyhttp.ResponseError](err)
		r.failing.Store(answered && (reply.HTTPStatusCode() >= http.StatusInternalServerError || reply.HTTPStatusCode() == http.StatusTooManyRequests))
		r.found.Store(err == nil)
		if tries--; err == nil || tries == 0 || !wait.For(ctx, instancePause) {
			return
		}
	}
}
