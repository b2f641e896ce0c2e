package engine

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"example.com/sluice/internal/invalid"
)

// adviseOnField says what an unknown field of a document should have been: another
// spelling, or the same name elsewhere. It returns "" if it cannot tell.
func adviseOnField(document reflect.Type, typed string) string {
	places, spellings := map[string][]string{}, map[string]string{}
	var visit func(t reflect.Type, place string)
	visit = func(t reflect.Type, place string) {
		for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return
		}
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			places[name], spellings[name] = append(places[name], place), name
			if flag, _, _ := strings.Cut(field.Tag.Get("flag"), ","); len(flag) > 1 {
				spellings[flag] = name
			}
			visit(field.Type, "under "+name)
		}
	}
	visit(document, "at the top level")
	if len(places[typed]) > 0 {
		return "; it belongs " + strings.Join(places[typed], " or ")
	}
	if meant, ok := invalid.Nearest(typed, slices.Sorted(maps.Keys(spellings))); ok {
		return fmt.Sprintf("; did you mean %q?", spellings[meant])
	}
	return ""
}
