package events

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"testing"
)

func record(eventName, encodedKey string) string {
	return fmt.Sprintf(`{"eventName":%q,"s3":{"bucket":{"name":"b"},"object":{"key":%q,"size":3}}}`, eventName, encodedKey)
}

func created(encodedKey string) string {
	return `{"Records":[` + record("ObjectCreated:Put", encodedKey) + `]}`
}

func bridged(detailType, key string) string {
	return fmt.Sprintf(`{"version":"0","source":"aws.s3","detail-type":%q,"detail":{"bucket":{"name":"b"},"object":{"key":%q,"size":3}}}`, detailType, key)
}

func throughSNS(body string) string {
	wrapped, _ := json.Marshal(map[string]string{"Type": "Notification", "Message": body})
	return string(wrapped)
}

var parseCases = []struct {
	name, body string
	keys       []string
	bad        bool
}{
	{name: "encoded key", body: created("d%3D03/a+b%2Bc%2520.csv"), keys: []string{"d=03/a b+c%20.csv"}},
	{name: "test message", body: `{"Service":"Amazon S3","Event":"s3:TestEvent"}`},
	{name: "prefixed name", body: `{"Records":[` + record("s3:ObjectCreated:Copy", "a") + `]}`, keys: []string{"a"}},
	{name: "removal", body: `{"Records":[` + record("ObjectRemoved:Delete", "a") + `]}`},
	{name: "one bad record", keys: []string{"b"}, bad: true,
		body: `{"Records":[` + record("ObjectCreated:Put", "50%") + "," + record("ObjectCreated:Put", "b") + `]}`},
	{name: "EventBridge", body: bridged("Object Created", "d=03/50% a.csv"), keys: []string{"d=03/50% a.csv"}},
	{name: "EventBridge, perhaps encoded", body: bridged("Object Created", "d%3D03/a+b"), keys: []string{"d%3D03/a+b", "d=03/a b"}},
	{name: "EventBridge restore", body: bridged("Object Restore Completed", "a"), keys: []string{"a"}},
	{name: "EventBridge removal", body: bridged("Object Deleted", "a")},
	{name: "EventBridge without a key", body: bridged("Object Created", ""), bad: true},
	{name: "CloudTrail", body: bridged("AWS API Call via CloudTrail", ""), bad: true},
	{name: "other JSON", body: `{"hello":1}`, bad: true},
	{name: "not JSON", body: `hello`, bad: true},
}

func TestParse(t *testing.T) {
	for _, c := range parseCases {
		for _, body := range []string{c.body, throughSNS(c.body)} {
			events, err := Parse(body)
			var keys []string
			for _, event := range events {
				keys = append(keys, event.Key)
			}
			if !slices.Equal(keys, c.keys) || (err != nil) != c.bad {
				t.Errorf("%s: %s gave %q, %v", c.name, body, keys, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range parseCases {
		f.Add(c.body)
		f.Add(throughSNS(c.body))
	}
	f.Fuzz(func(t *testing.T, text string) {
		events, _ := Parse(text)
		if slices.ContainsFunc(events, func(e Event) bool { return e.Key == "" }) {
			t.Errorf("%q gave an empty key", text)
		}
		if text == "" {
			return
		}
		// Any bytes, taken as a key, come back unchanged.
		events, err := Parse(throughSNS(created(url.QueryEscape(text))))
		if err != nil || !slices.Equal(events, []Event{{Bucket: "b", Key: text}}) {
			t.Errorf("the key %q came back as %q, %v", text, events, err)
		}
	})
}
