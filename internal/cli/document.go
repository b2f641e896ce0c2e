package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/goccy/go-yaml"

	"example.com/sluice/internal/engine"
)

// documentOf writes a transfer as YAML, or as JSON if that is asked for or YAML would not read back the same.
func documentOf(t engine.File, asJSON bool) ([]byte, error) {
	var text bytes.Buffer
	encoder := jsonLines(&text)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(t); err != nil {
		return nil, err
	}
	var want engine.File
	if err := json.Unmarshal(text.Bytes(), &want); err != nil || asJSON {
		return text.Bytes(), err
	}
	plain, err := yaml.JSONToYAML(text.Bytes())
	if err == nil {
		if got, err := engine.Decode("", plain, func(engine.File) error { return nil }); err == nil && reflect.DeepEqual(got, want) {
			return plain, nil
		}
	}
	return text.Bytes(), nil
}

// freeName numbers a name if it is taken.
func freeName(name, separator string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, separator, n)
	}
	return free
}
