package format

import (
	"strings"
	"testing"

	"example.com/sluice/internal/eof"
)

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("a fault") }

func TestPanicFailsTheFile(t *testing.T) {
	r, err := NewReader(panicking{}, "a.csv", nil)
	if err != nil {
		t.Fatal(err)
	}
	r.closers.add(func() { panic("another") })
	for range 2 {
		if _, err := r.Next(); err == nil || eof.Reached(err) || !strings.Contains(err.Error(), "a fault, in format.panicking.Read") {
			t.Errorf("got %v", err)
		}
	}
	if err := r.Close(); err == nil {
		t.Error("Close hid a panic")
	}
}
