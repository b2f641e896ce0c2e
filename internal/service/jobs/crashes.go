package jobs

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"example.com/sluice/internal/service/catalog"
)

// A crash cuts short every job of its process, so it does not show which was the
// cause. After suspectAfter crashes a job runs only while no other suspect does.
// The others then get done, and the one that reaches maxCrashes is set aside.
const suspectAfter, maxCrashes = 2, 5

// countCrash notes that the task's last attempt never said how it ended.
func (s *step) countCrash(c *change, run *catalog.Run) error {
	name := s.task.name()
	switch crashes := addCrashes(run, name, 1); {
	case run.Stopping != "":
	case crashes >= maxCrashes:
		// Or the next poll would begin it all again.
		before := c.transfer
		c.transfer.Paused, c.edited = true, true
		Reschedule(before, &c.transfer)
		fail(run, fmt.Errorf("the process died %d times during %s, so the transfer has been paused; "+
			"look in the log for a crash or a lack of memory, and then resume it", crashes, name))
	case crashes >= suspectAfter:
		if s.suspect = s.suspects.TryLock(); !s.suspect {
			return river.JobSnooze(maxSnooze)
		}
	}
	return nil
}

// excuse makes up for the crash that will be counted when a busy task is next taken.
func excuse(run *catalog.Run, name string) { addCrashes(run, name, -1) }

func addCrashes(run *catalog.Run, name string, n int) int {
	if run.Work.Crashes == nil {
		run.Work.Crashes = map[string]int{}
	}
	run.Work.Crashes[name] += n
	return run.Work.Crashes[name]
}

// excuseShutdown records that the task was cut short on purpose.
func (s *step) excuseShutdown(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = s.update(ctx, func(_ *change, run *catalog.Run) error { // or else it counts as one crash
		excuse(run, s.task.name())
		return nil
	})
}
