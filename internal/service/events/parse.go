// Package events reads S3 notifications from an SQS queue.
package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// An Event says that a file may have been written. It is only a hint: events
// come late, twice and out of order, and some never come.
type Event struct {
	Bucket, Key string
}

// notification has the fields that we use of every shape that a body may have.
type notification struct {
	// SNS wraps the body in Message, unless it delivers raw.
	Type    string
	Message string
	// Event is set in S3's test message.
	Event   string
	Records []struct {
		EventName string
		S3        struct {
			Bucket struct{ Name string }
			Object struct{ Key string }
		}
	}
	// EventBridge sends one event, of a type.
	Source     string
	DetailType string `json:"detail-type"`
	Detail     struct {
		Bucket struct{ Name string }
		Object struct{ Key string }
	}
}

// Parse returns the events in a message from S3, sent directly or through SNS or EventBridge.
// Test messages, and news of anything but a new file, hold none.
// A bad record gives an error beside the events of the good ones.
func Parse(body string) ([]Event, error) {
	n, err := decode(body)
	if err == nil && n.Type == "Notification" {
		n, err = decode(n.Message)
	}
	if err != nil {
		return nil, err
	}
	if n.Source == "aws.s3" {
		return n.bridged()
	}
	if n.Records == nil && n.Event != "s3:TestEvent" {
		return nil, errors.New("not an S3 notification: it has no Records")
	}
	var events []Event
	var bad error
	for _, record := range n.Records {
		if !bringsFile(record.EventName) {
			continue
		}
		key, err := url.QueryUnescape(record.S3.Object.Key)
		if err != nil || key == "" {
			bad = fmt.Errorf("the key %.200q is not form-encoded", record.S3.Object.Key)
			continue
		}
		events = append(events, Event{Bucket: record.S3.Bucket.Name, Key: key})
	}
	return events, bad
}

// bridged reads an event of EventBridge's. Amazon does not say whether its key is
// encoded, and a needless hint costs one request, so both readings are given.
func (n notification) bridged() ([]Event, error) {
	bucket, key := n.Detail.Bucket.Name, n.Detail.Object.Key
	switch {
	case strings.Contains(n.DetailType, "CloudTrail"):
		return nil, errors.New("not an S3 notification: it is from CloudTrail; let the rule match Object Created")
	case n.DetailType != "Object Created" && n.DetailType != "Object Restore Completed":
		return nil, nil
	case key == "":
		return nil, errors.New("the event names no key")
	}
	events := []Event{{Bucket: bucket, Key: key}}
	if decoded, err := url.QueryUnescape(key); err == nil && decoded != key {
		events = append(events, Event{Bucket: bucket, Key: decoded})
	}
	return events, nil
}

func decode(body string) (n notification, err error) {
	if err := json.Unmarshal([]byte(body), &n); err != nil {
		return n, fmt.Errorf("not an S3 notification: %w", err)
	}
	return n, nil
}

func bringsFile(eventName string) bool {
	name := strings.TrimPrefix(eventName, "s3:") // compatible servers keep the prefix
	return strings.HasPrefix(name, "ObjectCreated:") || name == "ObjectRestore:Completed"
}
