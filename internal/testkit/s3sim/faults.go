package s3sim

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
)

// A Fault is what goes wrong with one request. The zero value is nothing.
type Fault struct {
	// Status and Code refuse the request.
	Status int
	Code   string
	// ShortPage ends a page of a listing after two entries or fewer.
	ShortPage bool
	// Damage befalls the reply, after the request has taken effect.
	Damage Damage
}

// Damage is what can befall a reply.
type Damage int

const (
	// Cut drops the connection halfway through the body, or unanswered if there is none.
	Cut Damage = iota + 1
	// Stall goes silent at the same point, until the client leaves.
	Stall
	// Truncate sends half of the body as if it were all.
	Truncate
	// Corrupt changes the last byte of the body.
	Corrupt
)

// The usual refusals.
var (
	SlowDown      = Fault{Status: http.StatusServiceUnavailable, Code: "SlowDown"}
	InternalError = Fault{Status: http.StatusInternalServerError, Code: "InternalError"}
	AccessDenied  = Fault{Status: http.StatusForbidden, Code: "AccessDenied"}
)

// Script has decide see each request before it is answered, on the request's own
// goroutine. It may block, or change a bucket. Nil ends the script.
func (s *Server) Script(decide func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = decide
}

// Fail sets a script that gives these faults, in turn, to the next requests of one kind.
func (s *Server) Fail(op Op, faults ...Fault) {
	var seen atomic.Int64
	s.Script(func(req Request) Fault {
		if req.Op == op {
			if n := int(seen.Add(1)); n <= len(faults) {
				return faults[n-1]
			}
		}
		return Fault{}
	})
}

// admit counts a request and decides its fault.
func (s *Server) admit(req Request) (fault Fault) {
	s.mu.Lock()
	s.counts[req.Op]++
	if s.random.Float64() < s.opts.Faults {
		fault = []Fault{SlowDown, {Damage: Cut}, {ShortPage: true}}[s.random.IntN(3)]
	}
	script := s.script
	s.mu.Unlock()

	if script != nil {
		if scripted := script(req); scripted != (Fault{}) {
			return scripted
		}
	}
	return fault
}

func (s *Server) answerWithFault(x *exchange) {
	if x.fault.Damage == 0 {
		s.answer(x)
		return
	}
	w, sound := x.ResponseWriter, httptest.NewRecorder()
	x.ResponseWriter = sound
	s.answer(x)
	maps.Copy(w.Header(), sound.Header())

	body := sound.Body.Bytes()
	switch {
	case x.fault.Damage == Truncate:
		body = body[:len(body)/2]
	case x.fault.Damage == Corrupt && len(body) > 0:
		body[len(body)-1]++
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	if x.fault.Damage == Truncate || x.fault.Damage == Corrupt {
		w.WriteHeader(sound.Code)
		_, _ = w.Write(body) // the client may have left
		return
	}
	if len(body) > 0 {
		w.WriteHeader(sound.Code)
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
	}
	if x.fault.Damage == Stall {
		<-x.HTTP.Context().Done()
	}
	panic(http.ErrAbortHandler)
}
