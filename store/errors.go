package store

import "errors"

// Drivers wrap their errors in these kinds, for [errors.Is].
var (
	// ErrNotFound means that a file or folder does not exist.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that a file is no longer the version that was asked for.
	ErrChanged = errors.New("changed since it was listed")
	// ErrExists means that a key which had to be free is taken.
	ErrExists = errors.New("already exists")
	// ErrDenied means that the credentials are missing, wrong or not enough.
	ErrDenied = errors.New("access denied")
	// ErrBadKey means that the store cannot hold a file under this key.
	ErrBadKey = errors.New("not a name that this store can hold")
	// ErrThrottled means that the service asks for fewer requests.
	ErrThrottled = errors.New("throttled")
	// ErrTransient means that the same request may well succeed next time.
	ErrTransient = errors.New("temporary failure")
)
