package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
)

// Drivers wrap their errors in these kinds, for [errors.Is].
var (
	// ErrNotFound means that a file or folder does not exist.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a file is no longer the version that was asked for.
	ErrChanged = errors.New("changed since it was listed")
	// ErrConsumed means that a file went away after it was opened, as on servers
	// that give each file out once. It is no [ErrNotFound]: the file is owed.
	ErrConsumed = errors.New("gone from the server since it was opened")
	// ErrExists means that a key which had to be free is taken.
	ErrExists = errors.New("already exists")
	// ErrDenied means that the credentials are missing, wrong or not enough.
	ErrDenied = errors.New("access denied")
	// ErrBadKey means that the store cannot hold a file under this key.
	ErrBadKey = errors.New("not a name that this store can hold")
	// ErrArchived means that a file must be restored before it can be read.
	ErrArchived = errors.New("archived")
	// ErrCorrupt means that the bytes which arrived do not match their checksum.
	ErrCorrupt = errors.New("checksum mismatch")
	// ErrThrottled means that the service asks for fewer requests.
	ErrThrottled = errors.New("throttled")
	// ErrTransient means that the same request may well succeed next time.
	ErrTransient = errors.New("temporary failure")
)

// The kinds of [ErrDenied] that come from logging in to a server.
var (
	// ErrRefused means that it took no key or password.
	ErrRefused = fmt.Errorf("%w", ErrDenied)
	// ErrUntrusted means that its host key is unknown, changed or revoked. Nothing has been sent to it.
	ErrUntrusted = fmt.Errorf("%w: the server is not trusted", ErrDenied)
)

// An Error names the operation that failed and the file that it was for.
// [Retrying] adds it, so drivers need not.
type Error struct {
	Op  string
	URL string
	Err error
}

func (e *Error) Error() string { return e.Op + " " + e.URL + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// A finalError is not retried, whatever its cause: it has had its attempts.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// retryable reports whether another attempt may succeed.
func retryable(err error) bool {
	if _, final := errors.AsType[finalError](err); final {
		return false
	}
	return errors.Is(err, ErrThrottled) || errors.Is(err, ErrTransient) || Unanswered(err)
}

// Unanswered reports whether a connection could not be made, broke or stalled.
func Unanswered(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	_, socket := errors.AsType[*net.OpError](err)
	request, _ := errors.AsType[*url.Error](err)
	return socket || request != nil && request.Op != "parse" || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errStalled)
}
