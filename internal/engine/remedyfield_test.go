package engine

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/option"
	"example.com/sluice/internal/remedy"
)

// What a message advises can be pasted into a transfer, and means what the flag would.
func TestARemedyIsAValidField(t *testing.T) {
	for _, o := range option.All(new(Entity)) {
		value, want := `Cust "No": a,b=x`, []string{`Cust "No": a,b=x`}
		switch o.Value.Interface().(type) {
		case string, []string, map[string]string:
		case int:
			value, want = "2", []string{"2"}
		default:
			continue
		}
		if o.Value.Kind() == reflect.Slice && o.ListsColumns() {
			want = strings.Split(value, ",")
		}
		field := strings.Trim(remedy.AsField(remedy.Set(o.Name, value)), "`")
		e, err := Decode("advice", []byte(field), func(Entity) error { return nil })
		if got := option.Named(&e, o.Name).Texts(); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %q: %v", field, got, err)
		}
	}
}
