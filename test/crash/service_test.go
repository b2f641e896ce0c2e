package crash_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"
)

const (
	token = "a-token-for-crash-tests"
	// statusPoll is how often the API is asked whether a run has ended.
	statusPoll = 25 * time.Millisecond
	// fullFor is how long a service has to live with a full disk. It does not
	// give up as a command does, since it cannot even record that.
	fullFor = 500 * time.Millisecond
)

// runService starts the service, which resumes the pending run or is asked for a
// new one, and stops it once that run has ended.
func (w *world) runService(b blow) *attempt {
	a := &attempt{world: w, blow: b, child: w.start("serve", "--listen", "127.0.0.1:0",
		"--allow-path", w.disk, "--allow-path", filepath.Dir(w.disk))}
	greeting, _ := bufio.NewReader(a.child.stdout).ReadString('\n')
	api := client{w, strings.TrimSpace(greeting[strings.LastIndexByte(greeting, ' ')+1:])}
	if w.pendingRun == "" {
		api.startRun()
	}

	poll := time.NewTicker(statusPoll)
	defer poll.Stop()
	var freeAt time.Time
	for alive := true; alive && w.pendingRun != ""; {
		select {
		case point, open := <-a.child.steps:
			if alive = open; alive {
				a.step(point)
			}
		case now := <-poll.C:
			if run, _ := api.call(http.MethodGet, "runs/"+w.pendingRun, ""); run.Status == "succeeded" || run.Status == "failed" {
				a.succeeded, w.pendingRun = run.Status == "succeeded", ""
			}
			if a.landed.harm == fillDisk && freeAt.IsZero() {
				freeAt = now.Add(fullFor)
			} else if a.landed.harm == fillDisk && now.After(freeAt) {
				w.undoHarm()
			}
		}
	}
	if w.pendingRun != "" {
		a.end()
		return a
	}
	_ = a.child.Process.Kill() // a blow may have got there first
	a.child.finish()
	return a
}

// A client calls the service at url.
type client struct {
	*world
	url string
}

type record struct{ ID, Status string }

func (c client) startRun() {
	if c.transfer == "" {
		entity := fmt.Sprintf(`{"mirror": %t}`, c.mirror)
		if c.loads() {
			entity = fmt.Sprintf(`{"table": "t", "mode": %q}`, c.mode)
		}
		datastore := c.create("datastores", `{"name": "in", "url": %q}`, c.source)
		share := c.create("shares", `{"name": "out", "datastore": %q, "destination": {"url": %q}}`, datastore, c.destination)
		c.transfer = c.create("shares/"+share+"/transfers", `{"transferEntity": [%s]}`, entity)
	}
	c.runSawEdits, c.pendingRun = c.edited, c.create("transfers/"+c.transfer+"/runs", "{}")
}

func (c client) create(path, body string, args ...any) (id string) {
	created, err := c.call(http.MethodPost, path, fmt.Sprintf(body, args...))
	if err != nil {
		c.Fatalf("%v\n%s", err, &c.log)
	}
	return created.ID
}

func (c client) call(method, path, body string) (r record, err error) {
	request, err := http.NewRequestWithContext(c.Context(), method, c.url+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		return r, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return r, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode >= http.StatusBadRequest {
		return r, fmt.Errorf("%s %s: %s %s", method, path, reply.Status, text)
	}
	return r, json.Unmarshal(text, &r)
}
