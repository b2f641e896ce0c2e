package sqlite

import (
	"database/sql"
	"fmt"
	"math/bits"
	"reflect"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	sqlite3 "modernc.org/sqlite/lib"
)

// A library is SQLite's C interface to one of the driver's connections.
type library struct {
	tls *libc.TLS
	db  uintptr
	// These are freed together, at the end.
	statements []uintptr
	buffers    []*buffer
}

// withLibrary has a connection to itself while work runs.
func withLibrary(conn *sql.Conn, work func(*library) error) error {
	return conn.Raw(func(driverConn any) error {
		// The driver keeps the connection's handle to itself.
		l := &library{tls: libc.NewTLS(), db: uintptr(reflect.ValueOf(driverConn).Elem().FieldByName("db").Uint())}
		defer l.close()
		return work(l)
	})
}

func (l *library) close() {
	for _, handle := range l.statements {
		sqlite3.Xsqlite3_finalize(l.tls, handle)
	}
	for _, b := range l.buffers {
		libc.Xfree(l.tls, b.address)
	}
	l.tls.Close()
}

// A libraryError is a result code with its message, spelled as the driver does.
type libraryError struct {
	code    int
	message string
}

func (e libraryError) Error() string { return fmt.Sprintf("%s (%d)", e.message, e.code) }
func (e libraryError) Code() int     { return e.code }

func (l *library) check(code int32) error {
	if code == sqlite3.SQLITE_OK {
		return nil
	}
	return l.failure(code)
}

func (l *library) failure(code int32) error {
	message := libc.GoString(sqlite3.Xsqlite3_errstr(l.tls, code))
	if detail := libc.GoString(sqlite3.Xsqlite3_errmsg(l.tls, l.db)); detail != message {
		message += ": " + detail
	}
	return libraryError{int(code), message}
}

// A buffer is memory outside Go's heap, from which SQLite reads in place.
type buffer struct {
	address uintptr
	size    int
}

// fill copies data to the start of a buffer, which may move.
func (l *library) fill(b *buffer, data []byte) error {
	if len(data) >= b.size { // even an empty text needs an address, or it would be null
		if b.size == 0 {
			l.buffers = append(l.buffers, b)
		}
		libc.Xfree(l.tls, b.address)
		b.size = len(data) + len(data)/4 + 1
		if b.address = libc.Xmalloc(l.tls, types.Size_t(b.size)); b.address == 0 {
			return libraryError{sqlite3.SQLITE_NOMEM, "out of memory"}
		}
	}
	copy(libc.GoBytes(b.address, len(data)), data)
	return nil
}

// A statement is a prepared one that returns no rows. Its parameters count from 1.
type statement struct {
	*library
	handle uintptr
}

func (l *library) prepare(text string) (statement, error) {
	const word = bits.UintSize / 8
	b := new(buffer) // the handle goes before the text
	if err := l.fill(b, append(make([]byte, word), text...)); err != nil {
		return statement{}, err
	}
	if err := l.check(sqlite3.Xsqlite3_prepare_v2(l.tls, l.db, b.address+word, int32(len(text)), b.address, 0)); err != nil {
		return statement{}, err
	}
	handle := libc.AtomicLoadPUintptr(b.address)
	l.statements = append(l.statements, handle)
	return statement{l, handle}, nil
}

func (s statement) bindNull(parameter int) error {
	return s.check(sqlite3.Xsqlite3_bind_null(s.tls, s.handle, int32(parameter)))
}

func (s statement) bindInt(parameter int, value int64) error {
	return s.check(sqlite3.Xsqlite3_bind_int64(s.tls, s.handle, int32(parameter), value))
}

func (s statement) bindFloat(parameter int, value float64) error {
	return s.check(sqlite3.Xsqlite3_bind_double(s.tls, s.handle, int32(parameter), value))
}

// bindText does not copy the text, so the buffer must stay as it is for as long as the binding is used.
func (s statement) bindText(parameter int, from buffer, start, end uint32) error {
	return s.check(sqlite3.Xsqlite3_bind_text(s.tls, s.handle, int32(parameter), from.address+uintptr(start), int32(end-start), 0))
}

// bindBlob is like bindText.
func (s statement) bindBlob(parameter int, from buffer, start, end uint32) error {
	return s.check(sqlite3.Xsqlite3_bind_blob(s.tls, s.handle, int32(parameter), from.address+uintptr(start), int32(end-start), 0))
}

func (s statement) run() error {
	if code := sqlite3.Xsqlite3_step(s.tls, s.handle); code != sqlite3.SQLITE_DONE {
		return s.failure(code)
	}
	return s.check(sqlite3.Xsqlite3_reset(s.tls, s.handle))
}
