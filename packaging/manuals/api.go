package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/sluice/internal/api"
	"example.com/sluice/internal/service"
)

// openAPI is as much of /openapi.json as the reference shows.
type openAPI struct {
	Paths map[string]map[string]struct {
		Summary     string
		Parameters  []struct{ Name, In string }
		RequestBody struct {
			Content map[string]struct{ Schema schema }
		}
	}
	Components struct{ Schemas map[string]schema }
}

type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]struct{ ReadOnly bool }
}

func (p *page) api() error {
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	api.Mount(mux, &service.Service{Metrics: prometheus.NewRegistry()}, "")
	mux.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/openapi.json", nil))
	var spec openAPI
	if err := json.Unmarshal(reply.Body.Bytes(), &spec); err != nil {
		return fmt.Errorf("reading /openapi.json: %w", err)
	}
	var rows [][]string
	for _, route := range slices.Sorted(maps.Keys(spec.Paths)) {
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			op, ok := spec.Paths[route][method]
			if !ok {
				continue
			}
			var query []string
			for _, parameter := range op.Parameters {
				if parameter.In == "query" {
					query = append(query, code(parameter.Name))
				}
			}
			body := spec.fields(op.RequestBody.Content["application/json"].Schema)
			rows = append(rows, []string{code(strings.ToUpper(method) + " " + route), prose(op.Summary), strings.Join(query, ", "), body})
		}
	}
	p.paragraph("## REST API")
	p.paragraph("[The REST API](api.md) explains these operations. A running service describes each field of their requests and replies\n" +
		"at `/openapi.json`.")
	p.table([]string{"Request", "What it does", "Query", "Body"}, rows)
	return nil
}

// fields names what a request's body can set.
func (spec openAPI) fields(body schema) string {
	if body.Ref != "" {
		body = spec.Components.Schemas[path.Base(body.Ref)]
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(body.Properties)) {
		if !body.Properties[name].ReadOnly {
			names = append(names, code(name))
		}
	}
	return strings.Join(names, ", ")
}
