package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"example.com/sluice/internal/format"
	"example.com/sluice/internal/option"
)

// ReadingFor returns how an entity's files are read. Each option that the entity
// sets, even to zero or false, takes the place of the datastore's whole.
func (d Datastore) ReadingFor(e Entity) *format.Options {
	merged := d.Reading
	if e.Header || e.NoHeader { // two spellings of one choice
		merged.Header, merged.NoHeader = false, false
	}
	own := option.All(&e.Reading)
	for i, o := range option.All(&merged) {
		if !own[i].Value.IsZero() || slices.Contains(e.Cleared, o.Name) {
			o.Value.Set(own[i].Value)
		}
	}
	return &merged
}

// plainEntity is an Entity without its methods.
type plainEntity Entity

// noteCleared sets Cleared from the fields that a document gives.
func (e *Entity) noteCleared(given func(name string) bool) {
	e.Cleared = nil
	for _, o := range option.All(&e.Reading) {
		if kind := o.Value.Kind(); (kind == reflect.Slice || kind == reflect.Map) && o.Value.Len() == 0 {
			o.Value.SetZero()
		}
		if o.Value.IsZero() && given(o.Name) {
			e.Cleared = append(e.Cleared, o.Name)
		}
	}
}

// UnmarshalJSON tells an option that is set to zero from one that is not set.
func (e *Entity) UnmarshalJSON(text []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, (*plainEntity)(e)); err != nil {
		return err
	}
	err := json.Unmarshal(text, &fields)
	e.noteCleared(func(name string) bool { return fields[name] != nil && string(fields[name]) != "null" })
	return err
}

// UnmarshalYAML is [Entity.UnmarshalJSON] for [Decode].
func (e *Entity) UnmarshalYAML(decode func(any) error) error {
	var fields map[string]any
	if err := decode((*plainEntity)(e)); err != nil {
		return err
	}
	err := decode(&fields)
	e.noteCleared(func(name string) bool { return fields[name] != nil })
	return err
}

// MarshalJSON writes out the options that are set to zero.
func (e Entity) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // the caller's encoder decides that
	if err := encoder.Encode(plainEntity(e)); err != nil {
		return nil, err
	}
	object := bytes.TrimSuffix(text.Bytes(), []byte("}\n"))
	for _, o := range option.All(&e.Reading) {
		if !o.Value.IsZero() || !slices.Contains(e.Cleared, o.Name) {
			continue
		}
		zero := map[reflect.Kind]string{reflect.Bool: "false", reflect.String: `""`, reflect.Slice: "[]", reflect.Map: "{}"}[o.Value.Kind()]
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, "%q:%s", o.Name, cmp.Or(zero, "0"))
	}
	return append(object, '}'), nil
}
