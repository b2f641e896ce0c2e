package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/jobs"
)

func TestADeliveryIsPostedOnRequestAndSigned(t *testing.T) {
	t.Parallel()
	alerts := make(chan jobs.Alert, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("the key"))
		fmt.Fprintf(mac, "%s.%s.%s", r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp"), body)
		equal(t, "the signature", r.Header.Get("webhook-signature"), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		var alert jobs.Alert
		equal(t, "reading the alert", json.Unmarshal(body, &alert), nil)
		alerts <- alert
	}))
	t.Cleanup(hook.Close)
	s := serve(t, service.Config{Webhook: hook.URL, WebhookSecret: "whsec_dGhlIGtleQ=="})
	s.write("in/a1.csv", "n\n1\n")
	s.write("in/b1.csv", "n\n1\n")
	id := s.transfer(s.path("in"), s.path("w.sqlite"), `{"transferEntity": [{"globs": ["a*"], "table": "a"}, {"globs": ["b*"], "table": "b"}]}`)
	s.run(id, 2)
	s.do("PATCH /v1/transfers/"+id, `{"notifyOnDelivery": true}`)
	s.run(id, 0)
	s.write("in/b2.csv", "n\n2\n3\n")
	run := s.run(id, 1)

	eventually(t, "the alert comes", func() bool { return len(alerts) > 0 })
	alert := <-alerts
	equal(t, "the first alert", fmt.Sprintln(alert.Event, alert.Run, alert.Tables, alert.Delivered.Rows), fmt.Sprintln("run.delivered", run.ID, "[b]", 2))
}
