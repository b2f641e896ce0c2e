// Package check tests a connection to a store or a database, one step at a time.
package check

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"time"

	"example.com/sluice/internal/dest"
	"example.com/sluice/internal/dest/driver"
	"example.com/sluice/store"
)

// timeLimit is for all steps together, since someone is waiting.
const timeLimit = time.Minute

// The names of the steps, in their order.
const (
	Address     = "address"
	Reach       = "reach"
	Credentials = "credentials"
	List        = "list"
	Read        = "read"
	Write       = "write"
)

// A Use is what a URL is wanted for.
type Use int

const (
	// AsEither needs a store to be readable, and reports whether it is also writable.
	AsEither Use = iota
	// AsSource never writes.
	AsSource
	// AsDestination needs only to write. The folder need not exist.
	AsDestination
)

// Options adjust a check.
type Options struct{ Use Use }

// A Step is the outcome of one test.
type Step struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Optional marks a step that did not succeed, but that this use can do without.
	Optional bool   `json:"optional,omitempty"`
	Detail   string `json:"detail"`
	Remedy   string `json:"remedy,omitempty"`
}

// URL tests the store or database at raw. It stops at a failure that leaves
// nothing more to learn, and leaves nothing behind.
func URL(ctx context.Context, raw string, credentials map[string]string, opts Options) []Step {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	kind, where := dest.Find(raw)
	d, err := driver.Of(kind)
	switch {
	case err != nil:
		return []Step{failed(Address, err, "")}
	case d.Probe != nil:
		return checkDatabase(ctx, d, driver.Config{URL: raw, Credentials: credentials}, kind.Home != dest.OnServer)
	case kind.TakesRows():
		raw, opts.Use = where, AsDestination
	}
	return checkStore(ctx, raw, credentials, opts.Use)
}

// Passed reports whether the URL is fit for its use.
func Passed(steps []Step) bool {
	return !slices.ContainsFunc(steps, func(s Step) bool { return !s.OK && !s.Optional })
}

const nothingLeft = "allowed, and nothing was left behind"

var answers = Step{Name: Reach, OK: true, Detail: "the server answers"}

func passed(name, detail string) Step { return Step{Name: name, OK: true, Detail: detail} }

func failed(name string, err error, remedy string) Step {
	return Step{Name: name, Detail: err.Error(), Remedy: remedy}
}

// unreachable returns the failed step if err means that no server answered.
func unreachable(err error) (Step, bool) {
	var remedy string
	switch {
	case errors.As(err, new(*net.DNSError)):
		remedy = "Check the spelling of the host, the account or the endpoint, and this machine's DNS."
	case errors.As(err, new(*tls.CertificateVerificationError)):
		remedy = "Check the host's name. If the server has a private authority, add its certificate to this machine's."
	case store.Unanswered(err), errors.Is(err, context.DeadlineExceeded):
		remedy = "Check the host and port, that the server is running, and that no firewall or proxy is in the way."
	default:
		return Step{}, false
	}
	return failed(Reach, err, remedy), true
}
