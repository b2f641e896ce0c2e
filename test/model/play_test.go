package model_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/internal/cli"
	"example.com/sluice/internal/fault"
)

// A world plays one history, in the current folder and in the model alike. Its steps are:
//
//	write NAME @HOUR ROW...     grow NAME @HOUR ROW...     touch NAME @HOUR
//	copy NAME NAME @HOUR        rename NAME NAME           remove NAME
//	restore NAME                brings back its previous version, with its time
//	take NAME                   a consumer takes a copy away
//	forget NAME, skip NAME, unload NAME    the commands
//	lose-state                  the state folder is deleted
//	link                        the source moves, and a symbolic link takes its name
//	relocate OPTION...          it moves, a run is refused where it must be, and the command follows
//	back-up, roll-back          a Parquet table is copied, and restored from the copy
//	run OPTION...               cp or load; preview is a dry run, and twice is two runs at once
//	interrupt N OPTION...       its Nth step fails, and Ctrl-C follows; kill N is SIGKILL there
//
// A step on a file that is not there does nothing, so any steps can be left out of a history.
type world struct {
	*testing.T
	to *destination
	// writer has the options that say how files are written.
	writer job
	// states are all that the model allows, given what has been seen so far.
	states   []state
	previous map[string]file
	// source is the folder's name now, and roots has the URLs by which a table may know it.
	source string
	roots  []string
	// backup has the states as they were when the destination was last copied.
	backup []state
	// stopped says that the latest run did not reach its end.
	stopped bool
	began   time.Time
	log     strings.Builder
}

// play returns the first way in which sluice departs from the model.
func play(t *testing.T, to *destination, steps []string) error {
	w := &world{T: t, to: to, previous: map[string]file{}, began: time.Now(), writer: job{to: to}}
	w.states = []state{{source: map[string]file{}, records: map[string]record{}, upserted: map[string]settings{}, byName: map[string]bool{}}}
	w.clear()
	for _, step := range steps {
		w.writer.hasNumberNotes = w.writer.hasNumberNotes || strings.Contains(step, numberNote)
		if options := settingsOf(step); options != nil {
			w.writer.settings = options
		} else if w.writer.hasNumberNotes || strings.Contains(step, ".25") || strings.Contains(step, ",n") || strings.Contains(step, ",,") {
			w.writer.shapesDiffer = true
		}
	}
	w.writer.shapesDiffer = w.writer.shapesDiffer || w.writer.has("pathColumns")
	for i, step := range steps {
		if err := w.step(strings.Fields(step)); err != nil {
			return fmt.Errorf("step %d, %s: %w\n%s", i+1, step, err, &w.log)
		}
	}
	return nil
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) clear() {
	entries, err := os.ReadDir(".")
	w.must(err)
	for _, entry := range entries {
		w.must(os.RemoveAll(entry.Name()))
	}
	w.source, w.roots = "in", []string{w.url("in")}
	w.must(os.MkdirAll("in/k=x", 0o777))
	w.to.clear(w)
}

func (w *world) url(folder string) string {
	path, err := filepath.Abs(folder)
	w.must(err)
	return "file://" + path + "/"
}

// move gives the source another name, and leaves a link or tells the destination.
func (w *world) move(verb string, options settings) error {
	old, next := w.source, w.source+"2"
	if w.source != "in" || len(w.roots) > 1 {
		return nil
	}
	w.must(os.Rename(old, next))
	if verb == "link" {
		w.roots = append(w.roots, w.url(next))
		return os.Symlink(next, old)
	}
	w.source = next
	j := w.writer
	if j.settings = options; j.isValid() && !w.stopped && !slices.ContainsFunc(w.states, func(s state) bool { return !j.noticesMove(s) }) {
		if status := w.sluice(w.Context(), w.arguments(j)); status != statusFailed {
			return fmt.Errorf("a run from the new source has status %d", status)
		}
		if err := w.observe(w.states, false); err != nil {
			return err
		}
	}
	w.roots = []string{w.url(next)}
	for table := range w.writer.byTable(names) {
		w.sluice(w.Context(), w.withTable([]string{"relocate", w.to.url, old, next}, table)) // it fails where it finds nothing to do
	}
	w.backup = nil
	return nil
}

func (w *world) withTable(args []string, table string) []string {
	if table == "" {
		return args
	}
	return append(args, "--table", table)
}

// rollBack restores a Parquet table from its copy.
func (w *world) rollBack() {
	w.must(errors.Join(os.RemoveAll("lake"), os.CopyFS("lake", os.DirFS("backup"))))
	now := w.states[0]
	w.states = w.backup
	w.edit(func(s *state) { s.source, s.archive = maps.Clone(now.source), now.archive })
}

// edit changes every state that the model allows.
func (w *world) edit(change func(*state)) {
	w.states = each(w.states, func(s state) []state {
		s = s.clone()
		change(&s)
		return []state{s}
	})
}

func (w *world) step(words []string) error {
	verb, name, rest := words[0], "", []string(nil)
	if len(words) > 1 {
		name, rest = words[1], words[2:]
	}
	f, exists := w.states[0].source[name]
	hour := func(i int) int { n, _ := strconv.Atoi(rest[i][1:]); return n }
	switch verb {
	case "run", "preview", "twice":
		return w.run(verb, 0, parseSettings(words[1:]))
	case "kill", "interrupt":
		at, _ := strconv.Atoi(name)
		return w.run(verb, at, parseSettings(rest))
	case "forget", "skip", "unload":
		return w.amend(verb, name)
	case "link", "relocate":
		return w.move(verb, parseSettings(words[1:]))
	case "back-up":
		if _, err := os.Stat("lake"); err == nil && w.to.name == "parquet" && !w.stopped {
			w.must(errors.Join(os.RemoveAll("backup"), os.CopyFS("backup", os.DirFS("lake"))))
			w.backup = slices.Clone(w.states)
		}
	case "roll-back":
		if w.backup != nil {
			w.rollBack()
		}
	case "lose-state":
		if w.stopped && w.writer.has("manifest") { // it has what is owed to the next manifest
			return nil
		}
		w.must(os.RemoveAll("state"))
		if !w.to.takesRows { // a table has its ledger with it
			w.edit(func(s *state) {
				clear(s.records)
				s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return r.deleted })
			})
		}
	case "take":
		if !w.to.takesRows {
			path := w.writer.copyPath(name)
			w.must(os.RemoveAll(filepath.Join(w.to.url, path)))
			w.edit(func(s *state) { s.rows = slices.DeleteFunc(s.rows, func(r row) bool { return r.key == path }) })
		}
	case "write":
		w.put(name, file{strings.Join(rest[1:], " "), hour(0)})
	case "restore":
		if earlier, ok := w.previous[name]; ok {
			w.put(name, earlier)
		}
	case "touch", "grow", "copy", "rename", "remove":
		switch {
		case !exists:
		case verb == "copy":
			w.put(rest[0], file{f.rows, hour(1)})
		case verb == "rename":
			w.remove(name)
			w.put(rest[0], f)
		case verb == "remove":
			w.remove(name)
		default:
			w.put(name, file{strings.Join(append([]string{f.rows}, rest[1:]...), " "), hour(0)})
		}
	default:
		w.Fatalf("there is no step %q", verb)
	}
	return nil
}

func (w *world) put(name string, f file) {
	w.remove(name)
	at := time.Date(2026, time.January, 1, f.hour, 0, 0, 0, time.UTC)
	if f.isYoung() { // past any settling, and too young to archive
		at = w.began.Truncate(time.Second).Add(-3*time.Second + time.Duration(f.hour-youngHour)*time.Millisecond)
	}
	path := filepath.Join(w.source, name)
	w.must(os.MkdirAll(filepath.Dir(path), 0o777))
	w.must(os.WriteFile(path, []byte(w.writer.bytes(f)), 0o666))
	w.must(os.Chtimes(path, at, at))
	w.edit(func(s *state) { s.source[name] = f })
}

func (w *world) remove(name string) {
	if f, exists := w.states[0].source[name]; exists {
		w.previous[name] = f
		w.must(os.Remove(filepath.Join(w.source, name)))
		w.edit(func(s *state) { delete(s.source, name) })
	}
}

func (w *world) amend(verb, name string) error {
	args := w.withTable([]string{verb, w.to.url, name}, w.writer.table(name))
	if verb == "unload" && !w.to.isDatabase() {
		return nil
	}
	w.sluice(w.Context(), args) // it fails where it finds nothing to do
	switch verb {
	case "forget":
		w.edit(func(s *state) { s.forget(name) })
	case "skip":
		w.edit(func(s *state) { s.skip(name) })
	default:
		return w.observe(each(w.states, func(s state) []state { return w.writer.unload(s, name) }), w.stopped)
	}
	return nil // the next run shows what it did
}

const (
	statusFailed, statusRefused, statusEmpty = 1, 2, 3
	// patience is how long a command may take, even on a very busy machine.
	patience = 2 * time.Minute
)

func (w *world) run(verb string, stopAt int, options settings) error {
	j := w.writer
	j.settings = options
	args := w.arguments(j)
	if verb == "preview" {
		args = append(args, "--dry-run")
	}
	maps.Copy(w.previous, w.archivable(j))
	status, stopped := w.carryOut(verb, stopAt, args)
	// What a move that was cut short makes of later files is not promised, so it is finished first.
	resumed := stopped && j.has("archiveTo")
	if resumed {
		status, stopped = w.sluice(w.Context(), args), false
	}
	w.to.runs++
	switch {
	case status == statusRefused && j.isValid():
		return errors.New("it was refused")
	case status == statusRefused || verb == "preview":
		return w.observe(w.states, w.stopped)
	case status == statusEmpty && j.has("failIfEmpty"):
		status = 0
	}
	j.stopped, w.stopped = stopped, stopped
	allowed := each(w.states, func(s state) []state {
		ended, partly := j.run(s)
		if stopped {
			return partly
		}
		if s.failed = false; j.has("mirror") && len(w.roots) > 1 && len(j.selection(s)) == 0 {
			return append(ended, s) // a link is noticed only once it leads to a selected file
		}
		return ended
	})
	if verb == "twice" { // one may see what the other has archived, and fail where the other did not
		allowed = append(allowed, each(allowed, func(s state) []state { ended, _ := j.run(s); return ended })...)
	}
	if err := w.observe(allowed, stopped); err != nil || stopped {
		return err
	}
	want := w.states[0].failed
	if verb == "twice" && status != 0 && slices.ContainsFunc(w.states, func(s state) bool { return s.failed }) {
		return nil
	}
	w.states = slices.DeleteFunc(w.states, func(s state) bool {
		return status != 0 && status != statusFailed || s.failed != (status == statusFailed)
	})
	if len(w.states) == 0 {
		return fmt.Errorf("its status is %d, and by the model failure is %t", status, want)
	}
	return nil
}

func (w *world) arguments(j job) []string {
	if w.to.takesRows {
		return append([]string{"load", w.source, "--to", w.to.url, "--table", j.tableTemplate()}, j.flags()...)
	}
	return append([]string{"cp", w.source, w.to.url}, j.flags()...)
}

// archivable returns the files that a run might move away, so that a later step can restore them.
func (w *world) archivable(j job) map[string]file {
	if j.has("archiveTo") {
		return w.states[0].source
	}
	return nil
}

// carryOut runs a command, and reports whether it came to the step at which it was to stop.
func (w *world) carryOut(verb string, stopAt int, args []string) (status int, stopped bool) {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	defer cancel()
	switch verb {
	case "kill":
		defer w.to.awaitQuiet(w)
		status = w.start(ctx, stopAt, args)()
		return status, status == -1
	case "twice":
		first, second := w.start(ctx, math.MaxInt32, args), w.start(ctx, math.MaxInt32, args)
		statuses := []int{first(), second()}
		if slices.Contains(statuses, statusFailed) {
			return statusFailed, false
		}
		return slices.Max(statuses), false
	case "interrupt":
		defer w.to.awaitQuiet(w)
		var steps atomic.Int64
		var at atomic.Value
		defer fault.Inject(func(point string) error {
			if steps.Add(1) >= int64(stopAt) {
				at.CompareAndSwap(nil, point)
				cancel()
			}
			return ctx.Err()
		})()
		status = w.sluice(ctx, args)
		if stopped = at.Load() != nil; stopped {
			fmt.Fprintln(&w.log, "(interrupted at", at.Load(), ")")
		}
		return status, stopped
	}
	return w.sluice(ctx, args), false
}

// start runs a command in a process that dies at a step, if it comes so far.
func (w *world) start(ctx context.Context, killAt int, args []string) (wait func() (status int)) {
	var output strings.Builder
	child := exec.CommandContext(ctx, self, args...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), fmt.Sprint(killVariable, "=", killAt)), &output, &output
	w.must(child.Start())
	return func() int {
		_ = child.Wait() // the status says it all
		fmt.Fprintln(&w.log, "$ sluice", strings.Join(args, " "))
		if w.log.WriteString(output.String()); ctx.Err() != nil {
			w.Fatalf("it hung\n%s", &w.log)
		}
		return child.ProcessState.ExitCode()
	}
}

func (w *world) sluice(ctx context.Context, args []string) int {
	fmt.Fprintln(&w.log, "$ sluice", strings.Join(args, " "))
	return cli.Run(ctx, args, nil, &w.log, &w.log)
}

// observe keeps the allowed states that look as the destination, the source and the archive do.
func (w *world) observe(allowed []state, stopped bool) error {
	got, err := w.to.read(w, stopped)
	if err != nil {
		return err
	}
	for name := range w.files(w.source) {
		got = append(got, "source "+name)
	}
	for _, body := range w.files("manifests") {
		for line := range strings.FieldsSeq(body) {
			got = append(got, "manifest "+line)
		}
	}
	var archive []string
	for _, body := range w.files("done") {
		archive = append(archive, "archive "+strconv.Quote(body))
	}
	got = append(got, slices.Compact(slices.Sorted(slices.Values(archive)))...)
	slices.Sort(got)

	// Manifests and Iceberg's side table follow a commit, so they lag until a run ends.
	lags := func(line string) bool {
		return stopped && (strings.HasPrefix(line, "manifest ") || w.to.isIceberg() && strings.HasPrefix(line, "superseded "))
	}
	got = slices.DeleteFunc(got, lags)

	var nearest []string
	w.states = slices.DeleteFunc(allowed, func(s state) bool {
		differences := difference(got, slices.DeleteFunc(s.view(), lags))
		if nearest == nil || len(differences) < len(nearest) {
			nearest = differences
		}
		return len(differences) > 0
	})
	if len(w.states) == 0 {
		return fmt.Errorf("the result is not the model's:\n%s", strings.Join(nearest, "\n"))
	}
	return nil
}

// view returns, as sorted lines, what a user can see of a state.
func (s state) view() (lines []string) {
	for _, body := range slices.Compact(slices.Sorted(slices.Values(s.archive))) {
		lines = append(lines, "archive "+strconv.Quote(body))
	}
	for name := range s.source {
		lines = append(lines, "source "+name)
	}
	for _, r := range s.rows {
		if r.table == "" && !r.deleted {
			lines = append(lines, "copy "+r.key+" "+strconv.Quote(r.values))
		} else if !r.deleted {
			lines = append(lines, r.table+" "+r.String())
		}
	}
	for _, line := range s.manifests {
		lines = append(lines, "manifest "+line)
	}
	for _, r := range s.superseded {
		lines = append(lines, "superseded "+r)
	}
	slices.Sort(lines)
	return lines
}

// difference compares two sorted lists.
func difference(got, want []string) (lines []string) {
	for len(got)+len(want) > 0 {
		switch {
		case len(want) == 0 || len(got) > 0 && got[0] < want[0]:
			lines, got = append(lines, "  extra:   "+got[0]), got[1:]
		case len(got) == 0 || got[0] > want[0]:
			lines, want = append(lines, "  missing: "+want[0]), want[1:]
		default:
			got, want = got[1:], want[1:]
		}
	}
	return lines
}

// files returns the files beneath a folder, apart from sluice's unfinished ones.
func (w *world) files(folder string) map[string]string {
	bodies, tree := map[string]string{}, os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name, ".sluice-tmp-") {
			return err
		}
		body, err := fs.ReadFile(tree, name)
		bodies[name] = string(body)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		w.must(err)
	}
	return bodies
}
