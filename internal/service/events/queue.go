package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/store/s3"
)

const (
	// PageSize is the most messages that SQS handles in one request.
	PageSize = 10
	// Lease is how long a message stays hidden after it is received or held.
	Lease = time.Minute

	requestTimeout = 15 * time.Second
	requestsAtOnce = 8
)

// amazonHost matches the names of SQS: public, legacy, FIPS, dual-stack and private.
var amazonHost = sync.OnceValue(func() *regexp.Regexp {
	const region = `([a-z]{2,4}(?:-[a-z]+)+-[0-9])`
	return regexp.MustCompile(`^(?:(?:vpce-[a-z0-9-]+\.)?sqs(?:-fips)?\.` + region + `(?:\.vpce)?|(?:` + region + `\.)?queue)` +
		`\.(?:amazonaws\.(?:com|com\.cn|eu)|api\.aws|api\.amazonwebservices\.com\.cn)$`)
})

// A Message is one message of a queue.
type Message struct {
	ID, Body string
	receipt  *string
}

// A Queue is an SQS queue. It is safe for concurrent use.
type Queue struct {
	client *sqs.Client
	url    *string
}

// CheckURL says what is wrong with a queue's URL, or returns nil.
func CheckURL(queueURL string) error {
	_, _, err := locate(queueURL)
	return err
}

// locate returns the server of a queue and, if that is Amazon's, its region.
func locate(queueURL string) (server, region string, err error) {
	u, err := url.Parse(queueURL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "" || len(u.Path) < 2 {
		return "", "", errors.New("give the queue's URL, such as https://sqs.eu-west-1.amazonaws.com/123456789012/NAME")
	}
	if match := amazonHost().FindStringSubmatch(strings.ToLower(u.Hostname())); match != nil {
		region = cmp.Or(match[1], match[2], "us-east-1")
	}
	return u.Scheme + "://" + u.Host, region, nil
}

// Open prepares to read a queue as whoever reads a bucket. The bucket's own keys
// are used only if both are on one server, or both at Amazon. Any other queue
// gets the credentials of the environment.
func Open(ctx context.Context, queueURL string, bucket s3.Options) (*Queue, error) {
	server, region, err := locate(queueURL)
	if err != nil {
		return nil, err
	}
	environment, err := s3.LoadConfig(ctx, s3.Options{Profile: bucket.Profile})
	if err != nil {
		return nil, err
	}
	bucketServer := cmp.Or(bucket.Endpoint, aws.ToString(environment.BaseEndpoint))
	if strings.TrimSuffix(bucketServer, "/") != server && (bucket.Endpoint != "" || region == "") {
		bucket.AccessKeyID, bucket.SecretAccessKey, bucket.SessionToken = "", "", ""
	}
	bucket.Anonymous = false
	config, err := s3.LoadConfig(ctx, bucket)
	if err != nil {
		return nil, err
	}
	return &Queue{url: &queueURL, client: sqs.NewFromConfig(config, func(o *sqs.Options) {
		o.Retryer = retry.NewStandard()
		o.Region = cmp.Or(region, o.Region)
		if region == "" || isSpecial(server) {
			o.BaseEndpoint = &server
		}
	})}, nil
}

// isSpecial reports whether a server of Amazon's is one that the SDK would not choose by itself.
func isSpecial(server string) bool {
	return strings.HasPrefix(server, "https://") &&
		slices.ContainsFunc([]string{".vpce.", "-fips.", ".api."}, func(part string) bool { return strings.Contains(server, part) })
}

// Receive returns up to [PageSize] messages. It waits for the first, for a while.
func (q *Queue) Receive(ctx context.Context, wait time.Duration) ([]Message, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+requestTimeout)
	defer cancel()
	reply, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: q.url, MaxNumberOfMessages: PageSize, WaitTimeSeconds: seconds(wait), VisibilityTimeout: seconds(Lease),
	})
	if err != nil {
		return nil, fmt.Errorf("reading the queue: %w", err)
	}
	var messages []Message
	for _, m := range reply.Messages {
		messages = append(messages, Message{ID: aws.ToString(m.MessageId), Body: aws.ToString(m.Body), receipt: m.ReceiptHandle})
	}
	return messages, nil
}

// Acknowledge deletes messages from the queue.
func (q *Queue) Acknowledge(ctx context.Context, messages []Message) error {
	return inPages(ctx, messages, func(ctx context.Context, page []Message) ([]types.BatchResultErrorEntry, error) {
		request := &sqs.DeleteMessageBatchInput{QueueUrl: q.url}
		for i, m := range page {
			request.Entries = append(request.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: m.receipt})
		}
		reply, err := q.client.DeleteMessageBatch(ctx, request)
		if err != nil {
			return nil, err
		}
		return reply.Failed, nil
	})
}

// Hide keeps messages from being received for a time, counted from now.
func (q *Queue) Hide(ctx context.Context, messages []Message, d time.Duration) error {
	return inPages(ctx, messages, func(ctx context.Context, page []Message) ([]types.BatchResultErrorEntry, error) {
		request := &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: q.url}
		for i, m := range page {
			request.Entries = append(request.Entries, types.ChangeMessageVisibilityBatchRequestEntry{
				Id: new(strconv.Itoa(i)), ReceiptHandle: m.receipt, VisibilityTimeout: seconds(d),
			})
		}
		reply, err := q.client.ChangeMessageVisibilityBatch(ctx, request)
		if err != nil {
			return nil, err
		}
		return reply.Failed, nil
	})
}

func inPages(ctx context.Context, messages []Message, send func(context.Context, []Message) ([]types.BatchResultErrorEntry, error)) error {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for page := range slices.Chunk(messages, PageSize) {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			refused, err := send(ctx, page)
			if len(refused) > 0 {
				return fmt.Errorf("the queue refused %d messages: %s", len(refused), aws.ToString(refused[0].Code))
			}
			return err
		})
	}
	return group.Wait()
}

func seconds(d time.Duration) int32 { return int32(d / time.Second) }
