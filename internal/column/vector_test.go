package column

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestTimesAreSpelledAsTheStandardLibraryDoes(t *testing.T) {
	const years = 366 * microsPerDay
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		micros := random.Int64N(12_000*years) - 3000*years
		micros -= micros % powersOfTen[random.IntN(12)]
		for kind, layout := range map[Kind]string{Date: time.DateOnly, Timestamp: "2006-01-02 15:04:05.999999", TimestampTZ: "2006-01-02 15:04:05.999999-07:00"} {
			v, at := Vector{Type: Type{Kind: kind}, Ints: []int64{micros}}, time.UnixMicro(micros)
			if kind == Date {
				v.Ints[0] /= microsPerDay
				at = time.UnixMicro(v.Ints[0] * microsPerDay)
			}
			if got, want := string(v.AppendText([]byte("0"), 0)), "0"+at.UTC().Format(layout); got != want {
				t.Fatalf("%s %d: got %s, want %s", kind, v.Ints[0], got, want)
			}
		}
	}
}
