package jobs

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/service/catalog"
)

// alertIfDelivered tells of a run that changed the destination, if its transfer asks for that.
func (c *change) alertIfDelivered(ctx context.Context, run catalog.Run) error {
	if !c.transfer.NotifyOnDelivery || !run.Summary.Changed() {
		return nil
	}
	alert := Alert{Event: "run.delivered", Run: run.ID, Tables: run.Summary.ChangedTables(), Delivered: &run.Summary.Tally}
	return c.alert(ctx, alert, run.Summary.Line(false))
}

// WebhookKey returns the key that a signing secret stands for.
func WebhookKey(secret string) ([]byte, error) {
	text, encoded := strings.CutPrefix(strings.TrimSpace(secret), "whsec_")
	if !encoded {
		return []byte(text), nil
	}
	key, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(key) == 0 {
		return nil, errors.New("the webhook's secret starts with whsec_, so the rest must be base64")
	}
	return key, nil
}

// sign adds the headers of the Standard Webhooks specification, if there is a key.
func sign(header http.Header, key []byte, id string, body []byte, now time.Time) {
	if len(key) == 0 {
		return
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
