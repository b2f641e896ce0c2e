package ftp

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/jlaffaye/ftp"

	"example.com/sluice/store"
	"example.com/sluice/store/internal/remote"
)

var errUnspeakable = fmt.Errorf("%w: FTP cannot name a file with a line break or the byte 255 in it", store.ErrBadKey)

// isBroken reports whether err leaves its connection unfit for more.
func isBroken(err error) bool {
	return code(err) == ftp.StatusNotAvailable || errors.As(err, new(net.Error)) || errors.As(err, new(textproto.ProtocolError)) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// code returns that of the server's reply, or zero if err is none.
func code(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

// Refused implements [remote.Files]. Some servers give 450 or 451 for a file that is missing or in the way.
func (c *conn) Refused(err error) bool {
	return (code(err) >= 500 || code(err) == ftp.StatusFileActionIgnored || code(err) == ftp.StatusActionAborted) && !isBroken(err)
}

// unknownCommand reports whether the server lacks a command altogether.
func unknownCommand(err error) bool {
	return code(err) == ftp.StatusBadCommand || code(err) == ftp.StatusNotImplemented
}

// classify gives an error one of the store's kinds. It never says that a file is
// missing, since FTP has one code for that and for a file that is forbidden.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(remote.BodyError)):
		body, _ := errors.AsType[remote.BodyError](err)
		return body
	case code(err) >= 400 && code(err) < 500 && code(err) != ftp.Status452:
		return fmt.Errorf("%w: %s", store.ErrTransient, words(err))
	case isDataDial(err):
		return fmt.Errorf("%w; a firewall must let the server's passive ports through", err)
	case isBroken(err):
		return remote.ErrLost
	case code(err) == ftp.StatusNotLoggedIn, code(err) != 0 && saysDenied(err):
		return fmt.Errorf("%w: %s", store.ErrDenied, words(err))
	case code(err) != 0:
		return errors.New("the server says " + words(err))
	}
	return err
}

func isDataDial(err error) bool {
	socket, ok := errors.AsType[*net.OpError](err)
	return ok && socket.Op == "dial"
}

func saysDenied(err error) bool {
	reply, ok := errors.AsType[*textproto.Error](err)
	return ok && mentions(reply.Msg, "permission denied", "access denied", "access is denied", "privileges", "not permitted")
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(text), phrase) })
}

// words returns a server's text on one short line.
func words(err error) string {
	text := err.Error()
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		text = fmt.Sprint(reply.Code, " ", reply.Msg)
	}
	return fmt.Sprintf("%.300s", strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
}

// whyRefused tells a missing file or folder from a forbidden one, by whether the
// folder above lists it. Taking one for the other would pass over files in silence.
func (c *conn) whyRefused(name string, wanted entryType, refusal error) error {
	name = path.Clean(name)
	if name != "/" {
		found, err := c.lookInFolder(name)
		if err != nil {
			return err
		} else if found.kind != wanted && found.kind != link {
			return store.ErrNotFound
		}
	}
	if code(refusal) >= 400 && code(refusal) < 500 { // it may be in use
		return refusal
	}
	return fmt.Errorf("%w: %s", store.ErrDenied, words(refusal))
}
