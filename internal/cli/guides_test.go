package cli_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testkit/servers"
)

// TestGuides types the console blocks of the README and the manual into a shell,
// and checks that each command prints what the page shows. In shown output, …
// stands for any text, and a last line of ^C interrupts the command.
func TestGuides(t *testing.T) {
	servers.Program(t, "duckdb")
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	manual, _ := filepath.Glob("../../docs/*.md")
	manual = slices.DeleteFunc(manual, func(page string) bool {
		text, err := os.ReadFile(page)
		return err == nil && len(consoleSteps(string(text))) == 0
	})
	for _, page := range slices.Concat(guides, manual, []string{"../../README.md"}) {
		t.Run(strings.TrimPrefix(page, "../../"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
				t.Fatal(err)
			}
			if err := setTimes(dir, time.Now().Add(-time.Hour)); err != nil {
				t.Fatal(err)
			}
			steps := consoleSteps(string(text))
			if len(steps) == 0 {
				t.Fatal("the page has no console block")
			}
			for _, step := range steps {
				step.run(t, dir)
			}
		})
	}
}

type consoleStep struct{ command, shown string }

func consoleSteps(page string) []consoleStep {
	var steps []consoleStep
	command := regexp.MustCompile(`\A((?:.*\\\n)*.*)\n((?s).*)`)
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(page, -1) {
		for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(block[1], -1)[1:] {
			parts := command.FindStringSubmatch(step)
			steps = append(steps, consoleStep{strings.Replace(parts[1], "go run ./cmd/sluice", "sluice", 1), parts[2]})
		}
	}
	return steps
}

func (s consoleStep) run(t *testing.T, dir string) {
	t.Helper()
	shown, interrupt := strings.CutSuffix(s.shown, "^C\n")
	want := regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + `\z`)
	cmd := exec.CommandContext(t.Context(), "bash", "-c", s.command)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "SLUICE_STATE="+filepath.Join(dir, "state"))
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		cmd.Stderr = cmd.Stdout
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if got += lines.Text() + "\n"; interrupt && strings.Count(got, "\n") == strings.Count(shown, "\n") {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	if err := cmd.Wait(); err != nil || !want.MatchString(got) {
		t.Fatalf("$ %s\n%s\nerror %v; the page shows:\n%s", s.command, got, err, shown)
	}
}
