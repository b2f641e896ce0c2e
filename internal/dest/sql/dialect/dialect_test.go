package dialect

import (
	"errors"
	"testing"

	"example.com/sluice/store"
)

type denying struct{ Database }

func (denying) Classify(error) Fault { return Denied }

type badPassword struct{}

func (badPassword) Error() string    { return "wrong password" }
func (badPassword) SQLState() string { return "28P01" }

func TestARefusedLoginGivesOnlyTheServersAnswer(t *testing.T) {
	err := Explain(denying{}, errors.Join(errors.New("server refused TLS connection"), badPassword{}))
	if want := store.ErrDenied.Error() + ": wrong password"; !errors.Is(err, store.ErrDenied) || err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
