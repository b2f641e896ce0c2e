//go:build unix

// Package limits_test gives the real commands input that is far past the limits
// in docs/limits.md. Each must name its limit, and stay within a budget.
package limits_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/sluice/internal/cli"
)

// The budget is processor time, which a busy machine does not stretch.
const maxCPU, maxMemory = 10 * time.Second, 1_000_000_000

const (
	childVariable = "SLUICE_TEST_CHILD"
	token         = "a-token-for-limit-tests"
	mib           = 1 << 20
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func TestSelections(t *testing.T) {
	for want, args := range map[string][]string{
		"longer than 64 KiB":  {"-g", strings.Repeat("{a,b}", 20_000)},
		"hold 10000 globs":    slices.Repeat([]string{"-g*a"}, 20_000),
		"more than 100 deep":  {"-g", strings.Repeat("{a,", 10_000) + strings.Repeat("}", 10_000)},
		"more than 8 deep":    {"-g", "a" + strings.Repeat("!(", 50) + "a" + strings.Repeat(")", 50)},
		"may have 18 digits":  {"-g", "{1.." + strings.Repeat("9", 30) + "}"},
		"at most 1024":        {"--wildcard", "[0-9]{999999}"},
		"add up to more than": {"--wildcard", strings.Repeat("[0-9]{1000}", 1000)},
	} {
		t.Run(want, func(t *testing.T) { refuse(t, sluice(t, append([]string{"ls", "."}, args...)...), want) })
	}
	t.Run("URL", func(t *testing.T) { refuse(t, sluice(t, "ls", strings.Repeat("a/", 60_000)), "80 KiB") })
	t.Run("key", func(t *testing.T) {
		cmd := sluice(t, "match", "-g", "*")
		cmd.Stdin = repeat("a", 1000*mib)
		refuse(t, cmd, "longer than 256 KiB")
	})
}

func TestFiles(t *testing.T) {
	const tooLong, tooWide, expands = "longer than 16 MiB", "more than 10000 columns", "more than 500 times its size"
	// A stream of many members or frames is quick to make, and reads as one.
	bomb := func(pack func(io.Reader) string, line string) io.Reader {
		return repeat(pack(repeat(line, 4*mib/len(line))), 2500)
	}
	for _, c := range []struct {
		name    string
		content io.Reader
		want    string
	}{
		{"line.csv", io.MultiReader(text("a,b\n1,"), repeat("x", 64*mib)), tooLong},
		{"quote.csv", io.MultiReader(text("a,b\n1,\""), repeat("2,3\n", 16*mib)), tooLong},
		{"line.log", repeat("x", 64*mib), tooLong},
		{"string.json", io.MultiReader(text(`{"a": "`), repeat("x", 64*mib)), tooLong},
		{"columns.csv", io.MultiReader(repeat("a,", 4*mib), text("a\n"), repeat("1,", 4*mib), text("1\n")), tooWide},
		{"keys.jsonl", numbered("{\"key%d\": 1}\n", 500_000), tooWide},
		{"deep.json", repeat(`{"a":`, mib), "more than 200 levels"},
		{"deep-arrays.jsonl", io.MultiReader(text(`{"a":`), repeat("[", 8*mib)), "more than 200 levels"},
		{"rows.csv.gz", io.MultiReader(text(gzipped(text("a\n"))), bomb(gzipped, "1\n")), expands},
		{"rows.jsonl.zst", bomb(zstdPacked, "{\"a\":1}\n"), expands},
		{"layers.csv.gz", text(gzipped(text(gzipped(text(gzipped(text("a\n1\n"))))))), "compressed"},
		{"window.csv.zst", text("\x28\xb5\x2f\xfd\x00\xa8\x21\x00\x00a\n1\n"), "128 MiB"},
		{"rows.zip", zipClaiming(t, 10_000*mib, "rows.csv"), expands},
		{"styles.xlsx", zipClaiming(t, 10_000*mib, "[Content_Types].xml", "xl/workbook.xml", "xl/styles.xml"), "larger than 256 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cmd := sluice(t, "load", c.name, "--to", "out.sqlite", "--table", "t", "--settle", "0s")
			write(t, filepath.Join(cmd.Dir, c.name), c.content)
			refuse(t, cmd, c.want)
		})
	}
}

func TestTransferDocuments(t *testing.T) {
	const start = "datastore: {url: in}\ndestination: {url: out}\ntransferEntity: "
	// Each line stands for ten of the one before.
	aliases := "- &a0 [x]\n"
	for i := range 20 {
		aliases += fmt.Sprintf("- &a%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for _, c := range []struct {
		name    string
		content io.Reader
		want    string
	}{
		{"bytes", repeat("# a comment\n", 5*mib), "limit of 1 MiB"},
		{"nesting", io.MultiReader(text(start), repeat("[", mib/2)), "more than 32 deep"},
		{"tokens", io.MultiReader(text(start+"["), repeat("{},", 300_000), text("{}]")), "limit of 60000"},
		// The rest are the costliest shapes that reach the parser.
		{"entries", io.MultiReader(text(start+"["), repeat("{},", 19_900), text("{}]")), "1000 entries"},
		{"empty values", io.MultiReader(text(start+"\n"), repeat("- table:\n", 19_900)), "limit of 60000"},
		{"keys", numbered("key%d:\n", 29_900), "limit of 60000"},
		{"aliases of aliases", text(start + "\n" + aliases), "limit of 60000"},
		{"aliases", io.MultiReader(text(start+"[&a {globs: ["), repeat("a,", 9000), text("a]}"), repeat(",*a", 13_000), text("]")), "limit of 60000"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cmd := sluice(t, "run", "transfer.yaml")
			write(t, filepath.Join(cmd.Dir, "transfer.yaml"), c.content)
			refuse(t, cmd, c.want)
		})
	}
}

func TestRequests(t *testing.T) {
	cmd := sluice(t, "serve", "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	url := strings.TrimSpace(greeting[strings.LastIndexByte(greeting, ' '):])

	for want, body := range map[string]io.Reader{
		"413 Request Entity Too Large": io.MultiReader(text(`{"name": "`), repeat("x", mib+1000)),
		"400 Bad Request":              repeat("[", mib-1),
		"at most 200 characters":       text(`{"url": "s3://b/", "name": "` + strings.Repeat("x", 100_000) + `"}`),
	} {
		request, err := http.NewRequest(http.MethodPost, url+"/v1/datastores", body)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := http.DefaultClient.Do(request)
		must(t, err)
		detail, _ := io.ReadAll(reply.Body) // the status may be all that arrives
		reply.Body.Close()
		wantMessage(t, reply.Status+" "+string(detail), want)
	}
	must(t, cmd.Process.Signal(os.Interrupt))
	must(t, cmd.Wait())
	wantWithinBudget(t, cmd.ProcessState)
}

// sluice returns a command that will run in an empty folder of its own.
func sluice(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	t.Cleanup(cancel)
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{childVariable + "=1", "SLUICE_STATE=" + t.TempDir(), "SLUICE_TOKEN=" + token, "AWS_EC2_METADATA_DISABLED=true"}
	return cmd
}

func refuse(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != 1 && status != 2 {
		t.Errorf("it was not refused: %v", err)
	}
	wantMessage(t, string(output), want)
	wantWithinBudget(t, cmd.ProcessState)
}

// wantMessage also refuses one that buries its point in the input.
func wantMessage(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || len(got) > 1000 {
		t.Errorf("want a short message with %q, got %d bytes: %.1000s", want, len(got), got)
	}
	t.Logf("%.400s", got)
}

func wantWithinBudget(t *testing.T, state *os.ProcessState) {
	t.Helper()
	cpu, memory := state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		memory <<= 10
	}
	t.Logf("%v of CPU, %d MB", cpu.Round(10*time.Millisecond), memory/1e6)
	if (cpu > maxCPU || memory > maxMemory) && !underRaceDetector() {
		t.Errorf("that is over %v or %d MB", maxCPU, maxMemory/1_000_000)
	}
}

// underRaceDetector reports whether everything costs several times what it should.
func underRaceDetector() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
