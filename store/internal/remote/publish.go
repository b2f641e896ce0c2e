package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"example.com/sluice/internal/wait"
	"example.com/sluice/store"
)

// A Kind is what a path leads to.
type Kind int

// Unknown is for a server that will not say.
const (
	Unknown Kind = iota
	Absent
	File
	Folder
)

// Files are the requests with which an upload is put in place.
type Files interface {
	Kind(path string) Kind
	// Move renames a file. It may replace another only if replace is set.
	Move(from, to string, replace bool) error
	Remove(path string) error
	// Refused reports whether err is the server's answer, and no broken connection.
	Refused(err error) bool
}

// A Publisher decides under which name files are uploaded, and gives them their final one.
type Publisher struct {
	inPlace bool
	// Uploads go one at a time until one has been renamed, so that a server which
	// collects each file as it is closed gets only one under a temporary name.
	trial             wait.Gate
	renamed, collects atomic.Bool
}

// NewPublisher returns one that renames files, or else writes them in place.
func NewPublisher(inPlace bool) *Publisher {
	return &Publisher{inPlace: inPlace, trial: wait.NewGate()}
}

const tryInPlace = "add ?in-place to the URL to write under the final name"

var errCollected = errors.New("the server takes each file away as soon as it is closed, and has taken one under its temporary name; " + tryInPlace)

// Put calls upload with the path to write and the bytes to write there. Upload
// calls [Publisher.Admit] before it does so, and [Publisher.Publish] afterwards.
func (p *Publisher) Put(ctx context.Context, target string, body io.Reader, size int64, upload func(path string, body io.Reader) error) error {
	body = Body(ctx, body, size)
	if p.inPlace {
		whole, discard, err := Whole(body, size)
		if err != nil {
			return err
		}
		defer discard()
		return upload(target, Body(ctx, whole, size))
	}
	if !p.renamed.Load() {
		if err := p.trial.Enter(ctx); err != nil {
			return err
		}
		if p.renamed.Load() {
			p.trial.Leave()
		} else {
			defer p.trial.Leave()
		}
	}
	if p.collects.Load() {
		return errCollected
	}
	return upload(TempPath(target), body)
}

// Admit refuses to write over what must stay. A rename is checked when it is due.
func (p *Publisher) Admit(files Files, target string, opts store.PutOptions) error {
	if p.inPlace && opts.IfAbsent {
		return obstacle(files.Kind(target), opts)
	}
	return nil
}

func obstacle(there Kind, opts store.PutOptions) error {
	switch {
	case there == Folder:
		return ErrFolderAsFile
	case there == File && opts.IfAbsent:
		return store.ErrExists
	}
	return nil
}

// Publish gives a finished upload its final name. If it fails, a file that had
// the name still has it.
func (p *Publisher) Publish(files Files, uploaded, target string, opts store.PutOptions) error {
	if p.inPlace {
		return nil
	}
	if opts.IfAbsent { // a plain rename should not replace a file, but on some servers it does
		if err := obstacle(files.Kind(target), opts); err != nil {
			return err
		}
	}
	err := files.Move(uploaded, target, !opts.IfAbsent)
	if files.Refused(err) {
		err = p.afterRefusal(files, uploaded, target, opts, err)
	}
	if err == nil {
		p.renamed.Store(true)
	}
	return err
}

func (p *Publisher) afterRefusal(files Files, uploaded, target string, opts store.PutOptions, refusal error) error {
	if files.Kind(uploaded) == Absent {
		p.collects.Store(!p.renamed.Load())
		return errCollected
	}
	there := files.Kind(target)
	if err := obstacle(there, opts); err != nil {
		return err
	}
	// Many servers rename only to a free name. The name is then free for a moment,
	// but never holds part of a file.
	if aside := TempPath(target); there == File && files.Move(target, aside, false) == nil {
		if refusal = files.Move(uploaded, target, false); refusal == nil {
			_ = files.Remove(aside) // it is hidden, and the new file is in place
			return nil
		}
		if err := files.Move(aside, target, false); err != nil {
			return fmt.Errorf("the old file is left at %s: %w", aside, err)
		}
	}
	return RenameError{refusal}
}

// A RenameError is a server's refusal to give a file its final name.
type RenameError struct{ Refusal error }

func (e RenameError) Unwrap() error { return store.ErrDenied }

func (e RenameError) Error() string {
	return fmt.Sprintf("the server took the file but would not rename it (%v); if it allows no renaming, %s", e.Refusal, tryInPlace)
}

// Delete calls remove if the file is there in the version that was asked for.
func Delete(ctx context.Context, s store.Store, version store.Object, remove func() error) error {
	current, err := s.Stat(ctx, version.Key)
	if err != nil {
		return UnlessGone(err)
	}
	if version != (store.Object{Key: version.Key}) && current.Version() != version.Version() {
		return store.ErrChanged
	}
	return UnlessGone(remove())
}
