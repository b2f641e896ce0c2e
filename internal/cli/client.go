package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/connect"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service/catalog"
)

// A client calls the REST API of a service.
type client struct{ server string }

func (c *client) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.server, "server", "", "the service's `URL` (default $SLUICE_SERVER, or http://127.0.0.1:8080); its token is $SLUICE_TOKEN")
}

// A refusal is the service's answer to a request that it did not carry out.
type refusal struct {
	Status int
	Detail string
	Errors []struct{ Location, Message string }
}

func (r *refusal) Error() string {
	text := r.Detail
	if len(r.Errors) > 0 && !strings.Contains(text, r.Errors[0].Message) {
		text += ": " + r.Errors[0].Location + ": " + r.Errors[0].Message
	}
	return "the service refused: " + text
}

// call sends a request, with a JSON body if it has one, and returns the reply.
func call[Reply any](ctx context.Context, c *client, method, path string, body []byte) (reply Reply, err error) {
	server := strings.TrimRight(cmp.Or(c.server, os.Getenv("SLUICE_SERVER"), "http://127.0.0.1:8080"), "/")
	if u, err := url.Parse(server); err != nil || u.Host == "" || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return reply, invalid.Fieldf("server", "give a URL such as https://sluice.example:8443")
	}
	token := strings.TrimSpace(os.Getenv("SLUICE_TOKEN"))
	if token == "" {
		return reply, usagef("set $SLUICE_TOKEN to one of the service's tokens; sluice token create makes one")
	}
	request, err := http.NewRequestWithContext(ctx, method, server+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	response, err := (&http.Client{
		Timeout: 3 * time.Minute,
		// A body may hold credentials, which are for this server alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}).Do(request)
	if located, ok := errors.AsType[*url.Error](err); ok {
		err = located.Err
	}
	if err != nil {
		return reply, fmt.Errorf("cannot reach the service at %s: %w", connect.Redact(server), err)
	}
	defer response.Body.Close()
	decoder, refused := json.NewDecoder(response.Body), &refusal{}
	switch {
	case response.StatusCode < http.StatusMultipleChoices && decoder.Decode(&reply) == nil:
		return reply, nil
	case response.StatusCode == http.StatusUnauthorized:
		return reply, errors.New("the service does not accept $SLUICE_TOKEN")
	case decoder.Decode(refused) == nil && refused.Detail != "":
		return reply, refused
	}
	return reply, fmt.Errorf("%s answered %s, and not as sluice does; check --server", connect.Redact(server), response.Status)
}

// listAll reads every page of a list.
func listAll[Item any](ctx context.Context, c *client, path string) (items []Item, err error) {
	for cursor := ""; ; {
		page, err := call[catalog.Page[Item]](ctx, c, http.MethodGet, path+"?limit=1000&cursor="+url.QueryEscape(cursor), nil)
		if err == nil && page.Items == nil {
			err = errors.New("the server's answer is not a list; check --server")
		}
		if items, cursor = append(items, page.Items...), page.Next; err != nil || cursor == "" {
			return items, err
		}
	}
}
