package remedy

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestRemediesSurviveWrappingAndAreRespelled(t *testing.T) {
	inner := Errorf("%q: %w; pass %v", "--null 'n a'", io.ErrUnexpectedEOF, Set("null", "n a"))
	err := fmt.Errorf("a.csv: %w", errors.Join(Errorf("%w, or %v", inner, Option("maxBadRows")), Errorf("run %v", Command("skip"))))
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error("the cause was lost")
	}
	const start = `a.csv: "--null 'n a'": unexpected EOF; pass `
	if got, want := err.Error(), start+"--null 'n a', or --max-bad-rows\nrun `sluice skip`"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	got := Of(err).Spell(func(r Remedy) string { return "<" + r.Option + r.Command + "=" + r.Value + ">" })
	if want := strings.Replace(start, "pass", "use", 1) + "<null=n a>, or <maxBadRows=>\nrun <skip=>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
