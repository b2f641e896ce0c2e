package dest

import "example.com/sluice/internal/ledger"

// Copying says how the files that one entry selects are copied.
type Copying struct {
	// As, if set, returns a copy's path in place of the file's own.
	As func(File) (string, error)
	// Outdates, if set, reports whether a file takes over the path that another's copy has.
	Outdates func(f File, other ledger.Entry) bool
	// Manifest is the ID of a folder of manifests that are to name the copies.
	Manifest string
	// DoneMarker names the file that each folder is to get after its copies.
	DoneMarker string
}

// CopyPath returns where a file's copy lies, below the destination.
func (f File) CopyPath() (string, error) {
	if f.Copying == nil || f.Copying.As == nil {
		return f.Path, nil
	}
	return f.Copying.As(f)
}
