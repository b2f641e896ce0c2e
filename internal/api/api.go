// Package api is the REST API: it maps requests to the operations of package
// service, and their errors to RFC 9457 problems.
package api

import (
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/scan"
	"example.com/sluice/internal/service"
)

// maxBody holds 10,000 globs of 100 characters.
const maxBody = 1 << 20

type api struct {
	service   *service.Service
	huma      huma.API
	durations *prometheus.HistogramVec
}

// Mount adds the API to mux: /v1/, /openapi.json and what [MountMonitoring] adds.
func Mount(mux *http.ServeMux, s *service.Service, version string) {
	MountMonitoring(mux, s)
	operations := http.NewServeMux()
	a := &api{service: s, huma: humago.New(operations, config(version))}
	a.durations = promauto.With(s.Metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluice_api_request_duration_seconds", Help: "Time taken to answer API requests.",
	}, []string{"operation", "status"})
	a.huma.UseMiddleware(a.observe, a.authorize, ifMatch)
	a.addDatastores()
	a.addShares()
	a.addTransfers()
	a.addRuns()
	a.addStatus()
	a.addApply()
	a.addTokens()

	mux.Handle("GET /openapi.json", operations)
	mux.Handle("/v1/", withToken(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := operations.Handler(r); pattern == "" {
			writeProblem(w, http.StatusNotFound, "there is no operation "+r.Method+" "+r.URL.Path+"; /openapi.json lists them")
			return
		}
		// Only JSON is taken, so curl's default type is no reason to refuse.
		r.Header.Set("Content-Type", "application/json")
		operations.ServeHTTP(w, r)
	})))
}

// MountMonitoring adds /healthz, which is open, and /metrics, which needs a token.
func MountMonitoring(mux *http.ServeMux, s *service.Service) {
	mux.Handle("GET /metrics", withToken(s, promhttp.HandlerFor(s.Metrics, promhttp.HandlerOpts{})))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
		defer cancel()
		if err := s.Health(ctx); err != nil {
			s.Log.Error("health check", "error", err)
			writeProblem(w, http.StatusServiceUnavailable, "the catalog cannot be reached")
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"status":"ok"}` + "\n"))
	})
}

func config(version string) huma.Config {
	c := huma.DefaultConfig("sluice", version)
	c.DocsPath, c.SchemasPath, c.CreateHooks = "", "", nil // the page would come from a CDN
	c.RejectUnknownQueryParameters = true
	c.Transformers = []huma.Transformer{withoutValues}
	c.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	c.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[engine.Credential](), reflect.TypeFor[writtenCredential]())
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	c.Security = []map[string][]string{{"token": {}}}
	return c
}

// schemaName tells apart the types that share a name.
func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	switch {
	case t == reflect.TypeFor[engine.Preview]():
		return "Entity" + name
	case t.PkgPath() == reflect.TypeFor[scan.Result]().PkgPath():
		return "Scan" + name
	}
	return name
}

// An operation describes one route.
type operation struct {
	id, route, summary string
	// status is that of a success, if not 200, or 204 for no reply.
	status int
	// harmless lets a read-only token use a route that is not a GET.
	harmless bool
	// maxBody is the limit on its body, if not the usual one.
	maxBody int64
}

type reply[T any] struct{ Body T }

// handle adds an operation that answers with a body.
func handle[In, Out any](a *api, op operation, call func(context.Context, *In) (Out, error)) {
	if reflect.TypeFor[Out]().Implements(reflect.TypeFor[tagged]()) {
		register(a, op, func(ctx context.Context, in *In) (*taggedReply[Out], error) {
			out, err := call(ctx, in)
			return &taggedReply[Out]{any(out).(tagged).ETag(), out}, err
		})
		return
	}
	register(a, op, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := call(ctx, in)
		return &reply[Out]{out}, err
	})
}

// handleDelete adds an operation that removes something and answers 204.
func handleDelete(a *api, op operation, remove func(ctx context.Context, id string) error) {
	register(a, op, func(ctx context.Context, in *byID) (*struct{}, error) { return nil, remove(ctx, in.ID) })
}

// handleID adds an operation that needs nothing but an ID.
func handleID[Out any](a *api, op operation, call func(ctx context.Context, id string) (Out, error)) {
	handle(a, op, func(ctx context.Context, in *byID) (Out, error) { return call(ctx, in.ID) })
}

func register[In, Out any](a *api, op operation, call func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(op.route, " ")
	huma.Register(a.huma, huma.Operation{
		OperationID: op.id, Method: method, Path: path, Summary: op.summary, Tags: []string{strings.Split(path, "/")[2]},
		DefaultStatus: op.status, MaxBodyBytes: max(op.maxBody, maxBody), BodyReadTimeout: 30 * time.Second, Parameters: conditions(method, path),
		Metadata: map[string]any{harmless: op.harmless || method == http.MethodGet},
	}, func(ctx context.Context, in *In) (*Out, error) {
		ctx, cancel := context.WithTimeout(ctx, service.RequestTimeout)
		defer cancel()
		out, err := call(ctx, in)
		if err != nil {
			return nil, a.problem(ctx, op, err)
		}
		return out, nil
	})
}

type byID struct {
	ID string `path:"id"`
}

type withBody[T any] struct{ Body T }

type byIDWithBody[T any] struct {
	ID   string `path:"id"`
	Body T
}

func (a *api) observe(ctx huma.Context, next func(huma.Context)) {
	start := time.Now()
	next(ctx)
	took := time.Since(start)
	a.durations.WithLabelValues(ctx.Operation().OperationID, strconv.Itoa(ctx.Status())).Observe(took.Seconds())
	log := a.service.Log.Info
	if ctx.Method() == http.MethodGet {
		log = a.service.Log.Debug
	}
	log("request", "method", ctx.Method(), "path", ctx.URL().Path, "status", ctx.Status(),
		"token", tokenOf(ctx.Context()).Name, "took", took.Round(time.Millisecond).String())
}
