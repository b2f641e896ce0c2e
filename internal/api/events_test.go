package api_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/catalog"
	"example.com/sluice/internal/testkit/s3sim"
	"example.com/sluice/internal/testkit/servers"
)

// motoARN is the start of the name of anything on moto, by service.
const motoARN = "arn:aws:%s:us-east-1:123456789012:%s"

// A feed is a bucket and a queue of the same name.
type feed struct {
	servers.S3Bucket
	t     testing.TB
	sqs   *sqs.Client
	queue string
}

func newFeed(t testing.TB) *feed {
	f := &feed{S3Bucket: servers.Moto(t), t: t}
	options := f.Client().Options()
	f.sqs = sqs.New(sqs.Options{BaseEndpoint: &f.Endpoint, Region: options.Region, Credentials: options.Credentials, HTTPClient: options.HTTPClient})
	_, err := f.sqs.CreateQueue(context.Background(), &sqs.CreateQueueInput{QueueName: &f.Name})
	must(t, err)
	f.queue = f.Endpoint + "/123456789012/" + f.Name
	return f
}

// notify has the bucket send its events to the queue, directly or through SNS.
func (f *feed) notify(route string) {
	created := []s3types.Event{"s3:ObjectCreated:*"}
	queue, topic := fmt.Sprintf(motoARN, "sqs", f.Name), fmt.Sprintf(motoARN, "sns", f.Name)
	config := s3types.NotificationConfiguration{QueueConfigurations: []s3types.QueueConfiguration{{QueueArn: &queue, Events: created}}}
	if route == "sns" {
		f.sns(url.Values{"Action": {"CreateTopic"}, "Name": {f.Name}})
		f.sns(url.Values{"Action": {"Subscribe"}, "TopicArn": {topic}, "Protocol": {"sqs"}, "Endpoint": {queue}})
		config = s3types.NotificationConfiguration{TopicConfigurations: []s3types.TopicConfiguration{{TopicArn: &topic, Events: created}}}
	}
	_, err := f.Client().PutBucketNotificationConfiguration(context.Background(),
		&s3.PutBucketNotificationConfigurationInput{Bucket: &f.Name, NotificationConfiguration: &config})
	must(f.t, err)
}

func (f *feed) sns(form url.Values) {
	request, err := http.NewRequest(http.MethodPost, f.Endpoint, strings.NewReader(form.Encode()))
	must(f.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	// moto tells its services apart by this header, and checks no signature.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential="+servers.S3AccessKey+"/20260101/us-east-1/sns/aws4_request, SignedHeaders=host, Signature=0")
	reply, err := http.DefaultClient.Do(request)
	must(f.t, err)
	defer reply.Body.Close()
	equal(f.t, "SNS's answer", reply.StatusCode, http.StatusOK)
}

func (f *feed) send(body string) {
	_, err := f.sqs.SendMessage(context.Background(), &sqs.SendMessageInput{QueueUrl: &f.queue, MessageBody: aws.String(body)})
	must(f.t, err)
}

func event(bucket, encodedKey string) string {
	return fmt.Sprintf(`{"Records": [{"eventName": "ObjectCreated:Put", "s3": {"bucket": {"name": %q}, "object": {"key": %q}}}]}`, bucket, encodedKey)
}

// awaitQueue waits until so many messages are waiting, and so many are received
// but not acknowledged.
func (f *feed) awaitQueue(waiting, held int) {
	f.t.Helper()
	eventually(f.t, fmt.Sprintf("the queue has %d waiting and %d held", waiting, held), func() bool {
		reply, err := f.sqs.GetQueueAttributes(context.Background(),
			&sqs.GetQueueAttributesInput{QueueUrl: &f.queue, AttributeNames: []types.QueueAttributeName{"All"}})
		must(f.t, err)
		return reply.Attributes["ApproximateNumberOfMessages"] == fmt.Sprint(waiting) &&
			reply.Attributes["ApproximateNumberOfMessagesNotVisible"] == fmt.Sprint(held)
	})
}

// listen makes a transfer that takes a queue's events, and waits out its first sweep.
func (s *server) listen(source, destination, queue, entity string) (id string) {
	s.t.Helper()
	id = s.transfer(source, destination, `{"transferEntity": [%s], "schedule": {"queue": %q}}`, entity, queue)
	eventually(s.t, "the first sweep ends", func() bool { runs := s.runs(id); return len(runs) > 0 && runs[0].Finished() })
	return id
}

func TestEventsBecomeRows(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"sqs", "sns"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s, f := serve(t, service.Config{}), newFeed(t)
			put(t, f.S3Bucket, "before.csv", "n\n1\n")
			f.notify(route)
			id := s.listen(bucketURL(f.S3Bucket), s.path("w.duckdb"), f.queue, `{"globs": ["*.csv"], "table": "t"}`)
			put(t, f.S3Bucket, "unwanted.txt", "n\n100\n")
			put(t, f.S3Bucket, "after.csv", "n\n10\n")
			s.awaitDelivered(id, 2)
			f.awaitQueue(0, 0)
			equal(t, "sum", query(t, s.path("w.duckdb"), "SELECT sum(n)::text FROM t"), "11")
			runs := s.runs(id)
			equal(t, "runs, and the last one's trigger and listings", fmt.Sprint(len(runs), runs[0].Trigger, runs[0].Summary.Requests), "2event0")
		})
	}
}

func TestOddMessages(t *testing.T) {
	t.Parallel()
	s, f := serve(t, service.Config{}), newFeed(t)
	id := s.listen(bucketURL(f.S3Bucket), s.path("out"), f.queue, `{}`)
	put(t, f.S3Bucket, "d=03/a b+c%20.csv", "right")
	put(t, f.S3Bucket, "unannounced.csv", "wrong")

	const test = `{"Service": "Amazon S3", "Event": "s3:TestEvent"}`
	wrapped, _ := json.Marshal(map[string]string{"Type": "Notification", "Message": test})
	f.send(test)
	f.send(string(wrapped))
	f.awaitQueue(0, 0)
	if log := s.log.String(); len(s.runs(id)) != 1 || strings.Contains(log, "dropping") {
		t.Errorf("test messages were not taken quietly:\n%s", log)
	}
	for _, body := range []string{"not JSON", event("another-bucket", "unannounced.csv"), event(f.Name, "gone.csv"), event(f.Name, "d%3D03/a+b%2Bc%2520.csv")} {
		f.send(body)
	}
	s.awaitDelivered(id, 1)
	f.awaitQueue(0, 0)
	equal(t, "copies", s.files("out"), []string{"d=03/a b+c%20.csv"})

	// A sweep catches the file whose event was lost.
	s.do("PATCH /v1/transfers/"+id, `{"schedule": {"sweep": "1h"}}`)
	s.awaitDelivered(id, 2)
}

func TestDuplicateEventsAndAPollDeliverOnce(t *testing.T) {
	t.Parallel()
	database := servers.Postgres(t)
	config := service.Config{DB: servers.Postgres(t)}
	s, _ := serve(t, config), serve(t, config)
	// Each queue has a listener of its own, so the same event is handled twice at once.
	f, twin := newFeed(t), newFeed(t)
	transfers := []string{
		s.listen(bucketURL(f.S3Bucket), database, f.queue, `{"table": "t"}`),
		s.listen(bucketURL(f.S3Bucket), database, twin.queue, `{"table": "t"}`),
		s.transfer(bucketURL(f.S3Bucket), database, `{"transferEntity": [{"table": "t"}]}`),
	}
	put(t, f.S3Bucket, "a.csv", "n\n1\n")
	for _, queue := range []*feed{f, twin, f} {
		queue.send(event(f.Name, "a.csv"))
	}
	s.await(s.startRun(transfers[2]), catalog.Succeeded, -1)
	f.awaitQueue(0, 0)
	twin.awaitQueue(0, 0)
	var delivered int64
	for _, run := range all[catalog.Run](s, "/v1/runs") {
		delivered += run.Summary.Delivered
	}
	equal(t, "deliveries", delivered, 1)
	equal(t, "rows", query(t, database, "SELECT count(*) FROM t"), "1")
}

func TestMessagesWaitForTheCommitOfEveryTransferOnTheQueue(t *testing.T) {
	t.Parallel()
	s, f, sim := serve(t, service.Config{}), newFeed(t), s3sim.Start(t, s3sim.Options{})
	bucket := sim.Bucket("b")
	slow := s.listen(simURL(sim), s.path("slow"), f.queue, `{"globs": ["slow*"]}`)
	quick := s.listen(simURL(sim), s.path("quick"), f.queue, `{"globs": ["quick*"]}`)
	held, letGo := holdBack(t, sim, func(r s3sim.Request) bool { return r.Op == s3sim.Get && r.Key == "slow1" })
	announce := func(key string) {
		bucket.Put(key, "x")
		f.send(event("b", key))
	}
	announce("slow1")
	eventually(t, "the slow file is being read", func() bool { return held.Load() > 0 })
	for _, key := range []string{"slow2", "quick1", "slow3", "quick2"} {
		announce(key)
	}
	s.awaitDelivered(quick, 2)
	f.awaitQueue(0, 3)
	equal(t, "a sweep, the slow run, and one for the events behind it", len(s.runs(slow)), 3)
	letGo()
	s.awaitDelivered(slow, 3)
	f.awaitQueue(0, 0)
}

func TestAMessageOutlivesARunThatBreaksOff(t *testing.T) {
	t.Parallel()
	s, f := serve(t, service.Config{}), newFeed(t)
	id := s.listen(bucketURL(f.S3Bucket), s.path("out"), f.queue, `{}`)
	must(t, os.RemoveAll(s.path("out")))
	must(t, os.Symlink(t.TempDir(), s.path("out")))
	put(t, f.S3Bucket, "a.csv", "x")
	f.send(event(f.Name, "a.csv"))
	eventually(t, "the run fails", func() bool { return s.runs(id)[0].Status == catalog.Failed })
	f.send("unreadable, so acknowledged after the listener has seen that failure")
	f.awaitQueue(0, 1)
}

func TestAMissingQueueShowsOnItsTransfer(t *testing.T) {
	t.Parallel()
	s, f := serve(t, service.Config{}), newFeed(t)
	id := s.listen(bucketURL(f.S3Bucket), s.path("out"), f.queue+"-missing", `{}`)
	eventually(t, "the error shows", func() bool {
		return strings.Contains(call[catalog.Transfer](s, "GET /v1/transfers/"+id, "").QueueError, "Queue")
	})
}

func TestAnEventsFileThatCouldNotBeReadBringsTheSweepForward(t *testing.T) {
	t.Parallel()
	s, f, sim := serve(t, service.Config{}), newFeed(t), s3sim.Start(t, s3sim.Options{})
	bucket := sim.Bucket("b")
	id := s.listen(simURL(sim), s.path("out"), f.queue, `{}`)
	bucket.Put("a", "x")
	sim.Script(func(r s3sim.Request) s3sim.Fault {
		if r.Op == s3sim.Get {
			return s3sim.Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
		}
		return s3sim.Fault{}
	})
	f.send(event("b", "a"))
	eventually(t, "the run fails", func() bool { return s.runs(id)[0].Status == catalog.Failed })
	if next := call[catalog.Transfer](s, "GET /v1/transfers/"+id, "").NextRunAt; time.Until(next) > time.Hour {
		t.Errorf("the file waits until %s", next)
	}
}
