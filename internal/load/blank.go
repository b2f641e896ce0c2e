package load

import "example.com/sluice/internal/remedy"

// A failed export often leaves a blank file: one without even a header. It may add
// nothing to a table, but it must not take the place of rows.

// ErrBlank fails such a file.
var ErrBlank = remedy.Errorf("it is empty, without even a header, and would take the place of the table's rows; "+
	"send it again, or leave it out with %v; if there really are no rows, send a header alone, or [] in JSON", remedy.Command("skip"))

func (j *job) isBlank() bool { return j.surveyed && j.blank }

// refuseBlank fails the blank files that would take rows out of a replaced table.
func (t *target) refuseBlank(jobs []*job) {
	if t.Stage == nil {
		return
	}
	for _, j := range jobs {
		if !j.isBlank() {
			t.Stage.HasContent = true
		} else if j.replacesRows || t.Stage.RefusesBlank {
			j.fail(ErrBlank)
		}
	}
}
