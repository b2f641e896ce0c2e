package iceberg

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"example.com/sluice/internal/ledger"
	"example.com/sluice/internal/remedy"
)

// fill gives every field a value of its own, so that one which is added to Entry but not stored is noticed.
func fill(v reflect.Value, next *int64) {
	switch *next++; v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(*next<<30, *next).UTC()))
	case []remedy.Remedy:
		v.Set(reflect.ValueOf([]remedy.Remedy{remedy.Set("a", "b")}))
	case bool:
		v.SetBool(true)
	case int64:
		v.SetInt(-*next << 40)
	case string, ledger.State:
		v.SetString(fmt.Sprint("\xff", *next))
	default:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	}
}

func TestAnEntryIsStoredWhole(t *testing.T) {
	var full ledger.Entry
	fill(reflect.ValueOf(&full).Elem(), new(int64))
	full.Span, full.KeySum = ledger.Span{}, 0 // only a database has a use for them
	for _, want := range []ledger.Entry{full, {ID: "a", Status: ledger.Status{State: ledger.Failed}}} {
		if got, err := parseEntry(entries{}.record(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v: %v", got, want, err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(winner{file: "a", rank: -1}.record("").Value)
	f.Fuzz(func(t *testing.T, value string) {
		var first, second winner
		numbers, texts := first.fields()
		if unpack(value, numbers, texts) != nil {
			return
		}
		if second, _ = parseWinner(first.record("")); second != first {
			t.Errorf("%+v came back as %+v", first, second)
		}
	})
}
