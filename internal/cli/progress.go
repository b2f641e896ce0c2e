package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"example.com/sluice/internal/engine"
)

const statusInterval = 200 * time.Millisecond

// A statusLine is the line of progress at the bottom of a terminal.
type statusLine struct {
	app   *app
	mu    sync.Mutex
	shown bool
}

// show keeps the line up to date until stop is called. It does nothing unless
// standard error is a terminal.
func (s *statusLine) show(text func() string) (stop func()) {
	if !isTerminal(s.app.stderr) || os.Getenv("TERM") == "dumb" {
		return func() {}
	}
	done, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-done:
				s.above(func() {})
				return
			case <-time.After(statusInterval):
				s.draw(text())
			}
		}
	}()
	return func() { close(done); <-ended }
}

func (s *statusLine) draw(text string) {
	if width, _, err := term.GetSize(int(s.app.stderr.(*os.File).Fd())); err == nil && width > 0 {
		text = text[:min(len(text), width-1)]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = true
	fmt.Fprint(s.app.stderr, "\r", text, "\x1b[K")
}

// above clears the line while write prints something that is to stay.
func (s *statusLine) above(write func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shown {
		s.shown = false
		fmt.Fprint(s.app.stderr, "\r\x1b[K")
	}
	write()
}

// progressText gives a run's phase, files, bytes, rate and time left.
func progressText(p engine.Progress, verb string, elapsed time.Duration) string {
	if p.Discovering && p.Moved == 0 {
		return fmt.Sprintf("listing: %s scanned, %s pending", engine.Count(p.Scanned, "key"), engine.Count(p.Due, "file"))
	}
	if p.Discovering {
		verb = "listing and " + verb
	}
	moved := min(p.Moved, p.DueBytes)
	rate := float64(moved) / elapsed.Seconds()
	parts := []string{
		fmt.Sprintf("%s: %d of %s", verb, min(p.Handled(), p.Due), engine.Count(p.Due, "file")),
		engine.Size(moved) + " of " + engine.Size(p.DueBytes),
		engine.Size(int64(rate)) + "/s",
	}
	if !p.Discovering && rate > 0 {
		left := time.Duration(float64(p.DueBytes-moved) / rate * float64(time.Second))
		parts = append(parts, left.Round(time.Second).String()+" left")
	}
	if p.Failed > 0 {
		parts = append(parts, fmt.Sprint(p.Failed, " failed"))
	}
	return strings.Join(parts, ", ")
}
