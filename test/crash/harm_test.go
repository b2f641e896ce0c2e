package crash_test

import (
	"fmt"
	"os"
	"time"
)

// A harm is what befalls a run while it stands at a step.
type harm string

const (
	kill      harm = "kill"
	interrupt harm = "Ctrl-C"
	// noSpace fails that one step with ENOSPC.
	noSpace harm = "ENOSPC"
	// fillDisk really fills it until the run ends. Where the test may not mount a
	// file system, it is noSpace.
	fillDisk       harm = "full disk"
	cutConnections harm = "cut"
	// denyAccess has the bucket refuse every request until the run ends.
	denyAccess  harm = "denial"
	editSource  harm = "edit"
	editAndKill harm = "kill and edit"
	// rivalRun starts the same command a second time.
	rivalRun harm = "rival"
)

// A blow is a harm that falls the nth time a run reaches a point or, with no
// point, at its nth step. The zero blow never falls.
type blow struct {
	harm  harm
	point string
	nth   int
}

func (b blow) String() string { return fmt.Sprintf("%s at %s #%d", b.harm, b.point, b.nth) }

// An attempt is the life of one process.
type attempt struct {
	*world
	child *child
	blow  blow
	seen  int
	// rival yields the exit status of the rival run, if there is one.
	rival chan int

	steps     []string
	landed    blow
	succeeded bool
}

// attempt has the scenario's job done once, if the blow lets it.
func (w *world) attempt(b blow) *attempt {
	defer w.undoHarm()
	if w.served {
		return w.runService(b)
	}
	return w.runCommand(b)
}

func (w *world) runCommand(b blow) *attempt {
	w.runSawEdits = w.edited
	a := &attempt{world: w, child: w.start(w.arguments()...), blow: b}
	for point := range a.child.steps {
		a.step(point)
	}
	a.succeeded = a.end() == 0
	if a.rival != nil && (<-a.rival != 0 || !a.succeeded) {
		w.Fatalf("one of two runs at once failed, after %v\n%s", a.landed, &w.log)
	}
	return a
}

// end waits for the child. Only a kill may end it otherwise than with 0 or 1,
// or a Ctrl-C that comes as it is leaving anyway.
func (a *attempt) end() int {
	status := a.child.finish()
	switch h := a.landed.harm; {
	case h == editAndKill:
		a.editSource()
	case status != 0 && status != 1 && h != kill && h != interrupt:
		a.Fatalf("%v after %v\n%s", a.child.ProcessState, a.landed, &a.log)
	}
	return status
}

// step lets the child go on from a point, after the blow if its time has come.
func (a *attempt) step(point string) {
	a.steps = append(a.steps, point)
	answer := byte(goOn)
	if a.blow.point == point || a.blow.point == "" {
		if a.seen++; a.seen == a.blow.nth {
			answer = a.strike(point)
		}
	}
	a.child.answer(answer)
}

// rivalLead is how long a rival may run alone. It can be waiting for a lock.
const rivalLead = time.Second

func (a *attempt) strike(point string) (answer byte) {
	a.landed = blow{a.blow.harm, point, count(a.steps, point)}
	if a.landed.harm == fillDisk && !a.canFill {
		a.landed.harm = noSpace
	}
	// A Parquet table's types cannot wait for a file that was not listed: see docs/guarantees.md.
	if a.landed.harm == noSpace && a.to == parquet && point == "discover.request" {
		a.landed.harm = kill
	}
	fmt.Fprintln(&a.log, "--", a.landed)
	switch a.landed.harm {
	case kill, editAndKill:
		must(a.T, a.child.Process.Kill())
	case interrupt:
		must(a.T, a.child.Process.Signal(os.Interrupt))
	case noSpace:
		return failForSpace
	case fillDisk:
		a.fill()
	case cutConnections:
		a.wasCut = true
		if a.cuts.Store(3); a.relay != nil {
			a.relay.Cut()
		}
	case denyAccess:
		a.denied.Store(true)
	case editSource:
		a.editSource()
	case rivalRun:
		rival, ended := a.start(a.arguments()...), make(chan struct{})
		a.rival = make(chan int, 1)
		go func() { a.rival <- rival.finish(); close(ended) }()
		select {
		case <-ended:
		case <-time.After(rivalLead):
		}
	}
	return goOn
}
