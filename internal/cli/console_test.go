package cli_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A consoleStep is a command with the output that a page shows, in which … stands
// for any text, and a last line of ^C interrupts the command. Or it is a file to
// save: a block of YAML or Python whose first line is a comment with its name.
type consoleStep struct{ command, shown, file string }

// consoleSteps returns a page's steps, or none if it has no console block.
func consoleSteps(page string) []consoleStep {
	if !strings.Contains(page, "```console\n") {
		return nil
	}
	var steps []consoleStep
	command, named := regexp.MustCompile(`\A((?:.*\\\n)*.*)\n((?s).*)`), regexp.MustCompile(`\A# (\S+\.\w+)\n`)
	for _, block := range regexp.MustCompile("(?s)```(console|yaml|python)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if block[1] != "console" {
			if name := named.FindStringSubmatch(block[2]); name != nil {
				steps = append(steps, consoleStep{file: name[1], shown: block[2]})
			}
			continue
		}
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[2], -1)[1:] {
			parts := command.FindStringSubmatch(step)
			steps = append(steps, consoleStep{command: strings.Replace(parts[1], "go run ./cmd/sluice", "sluice", 1), shown: parts[2]})
		}
	}
	return steps
}

// A console types steps as if into one shell. Each has a process of its own, so
// that it can be interrupted, and passes its variables and functions on.
type console struct {
	t   *testing.T
	dir string
	env []string
}

func newConsole(t *testing.T, dir string, env ...string) *console {
	temporary, err := os.MkdirTemp("", "sh") // short, since gpg's agent has its socket here, and ends when that goes
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(temporary) })
	own := []string{"TMPDIR=" + temporary, "BASH_ENV=" + filepath.Join(temporary, "rc"), "SLUICE_STATE=" + filepath.Join(dir, "state"), "SLUICE_DB="}
	return &console{t, dir, append(append(os.Environ(), own...), env...)}
}

func (c *console) run(s consoleStep) {
	c.t.Helper()
	switch service, isService := strings.CutSuffix(s.command, " &"); {
	case s.file != "":
		c.save(s.file, s.shown)
	case isService:
		c.serve(service, s.shown)
	case strings.HasPrefix(s.command, "export ") || strings.Contains(s.command, "() {"):
		c.finish(s.command+` && { declare -px; declare -f; } > "$BASH_ENV"`, s.shown)
	default:
		c.finish(s.command, s.shown)
	}
}

func (c *console) save(name, text string) {
	path := filepath.Join(c.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		c.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		c.t.Fatal(err)
	}
}

// finish runs a command to its end.
func (c *console) finish(command, shown string) {
	c.t.Helper()
	shown, interrupt := strings.CutSuffix(shown, "^C\n")
	cmd, lines := c.start(command)
	var got string
	for lines.Scan() {
		if got += lines.Text() + "\n"; interrupt && strings.Count(got, "\n") == strings.Count(shown, "\n") {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	c.compare(command, got, shown, cmd.Wait())
}

// serve leaves a service running on a free port until the test ends, and points later steps at it.
func (c *console) serve(command, shown string) {
	c.t.Helper()
	cmd, lines := c.start("exec " + command + " --listen 127.0.0.1:0")
	c.t.Cleanup(func() { _ = cmd.Wait() })
	var got string
	for strings.Count(got, "\n") < strings.Count(shown, "\n") && lines.Scan() {
		got += lines.Text() + "\n"
	}
	c.compare(command, got, shown, nil)
	c.run(consoleStep{command: "export SLUICE_SERVER=" + regexp.MustCompile(`http://\S+`).FindString(got)})
}

func (c *console) start(command string) (*exec.Cmd, *bufio.Scanner) {
	cmd := exec.CommandContext(c.t.Context(), "bash", "-c", command)
	cmd.Dir, cmd.Env = c.dir, c.env
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return cmd, bufio.NewScanner(pipe)
}

func (c *console) compare(command, got, shown string, err error) {
	c.t.Helper()
	want := regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + `\z`)
	if err != nil || !want.MatchString(got) {
		c.t.Fatalf("$ %s\n%s\nerror %v; the page shows:\n%s", command, got, err, shown)
	}
}
