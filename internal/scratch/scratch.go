// Package scratch makes temporary files for what does not fit in memory.
package scratch

import "os"

// A File lasts until it is closed. Where the system lets an open file be
// removed it has no name, so that even a kill leaves nothing behind.
type File struct {
	*os.File
	named bool
}

// New makes a file in the folder for temporary files. Errors show its purpose.
func New(purpose string) (*File, error) {
	file, err := os.CreateTemp("", "sluice-"+purpose+"-")
	if err != nil {
		return nil, err
	}
	return &File{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Discard closes and removes the file, which may be nil.
func (f *File) Discard() {
	if f == nil {
		return
	}
	_ = f.Close() // its content is no longer wanted
	if f.named {
		_ = os.Remove(f.Name())
	}
}
