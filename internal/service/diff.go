package service

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// A RecordChange is what [Service.Apply] does to one record.
type RecordChange struct {
	Action string        `json:"action" enum:"create,update,delete"`
	Kind   string        `json:"kind" enum:"datastore,share,transfer"`
	Name   string        `json:"name"`
	Fields []FieldChange `json:"fields,omitempty"`
}

// A FieldChange gives a field's two values as JSON, or as "(secret)". One that is not set is empty.
type FieldChange struct {
	Path string `json:"path"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// diff compares two values that hold no secrets, field by field.
func diff[T engine.Datastore | catalog.Transfer](before, after T) (changes []FieldChange) {
	old, current := map[string]string{}, map[string]string{}
	flatten("", jsonOf(before), old)
	flatten("", jsonOf(after), current)
	for _, path := range keysOf(old, current) {
		if old[path] != current[path] {
			changes = append(changes, FieldChange{path, old[path], current[path]})
		}
	}
	return changes
}

func diffField(path, before, after string) []FieldChange {
	switch before {
	case after:
		return nil
	case "":
		return []FieldChange{{Path: path, New: jsonOf(after)}}
	}
	return []FieldChange{{path, jsonOf(before), jsonOf(after)}}
}

// flatten gives each value inside a JSON document by its path. A list of plain values is one value.
func flatten(path, doc string, values map[string]string) {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case json.Unmarshal([]byte(doc), &object) == nil && len(object) > 0:
		for name, value := range object {
			flatten(strings.TrimPrefix(path+"."+name, "."), string(value), values)
		}
	case strings.HasPrefix(doc, "[{") && json.Unmarshal([]byte(doc), &list) == nil:
		for i, item := range list {
			flatten(fmt.Sprintf("%s[%d]", path, i), string(item), values)
		}
	case doc != "null" && (doc != `""` || strings.Contains(path, ".")): // in an entry, "" clears the datastore's option
		values[path] = doc
	}
}

func jsonOf[T engine.Datastore | catalog.Transfer | string](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // records are stored as JSON, so this cannot fail
	return strings.TrimSpace(text.String())
}

func keysOf(a, b map[string]string) []string {
	both := map[string]string{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}

// reseal lists the credentials that differ between two sealed logins. If none does,
// the new one keeps the old one's sealed form, and so its ETag.
func (s *Service) reseal(prefix string, before, after login, written *engine.Login) (changes []FieldChange) {
	// What this key cannot open counts as changed, so applying restores lost credentials.
	old, _ := s.key.Open(before.stored.Sealed, *before.url)
	if old == nil {
		old = map[string]string{}
		for _, name := range before.stored.CredentialNames {
			old[name] = ""
		}
	}
	current, _ := s.key.Open(after.stored.Sealed, *after.url)
	for _, name := range keysOf(old, current) {
		change := FieldChange{Path: prefix + name}
		if _, was := old[name]; was {
			change.Old = "(secret)"
		}
		if current[name] != "" {
			change.New = "(secret)"
		}
		if old[name] != current[name] || change.New == "" {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 && *before.url == *after.url {
		after.stored.Sealed = before.stored.Sealed
	}
	if written != nil && !written.HoldsSecrets() {
		after.stored.Written = written
	}
	return changes
}
