package cli

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"

	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/demo"
)

// runDemo serves sample data. Its state is temporary too, so it cannot touch a real service's.
func (d *daemon) runDemo(ctx context.Context) (err error) {
	if d.config.DB != "" || os.Getenv("SLUICE_DB") != "" {
		return usagef("--demo keeps everything in a temporary folder; leave out --db and $SLUICE_DB")
	}
	folder, err := os.MkdirTemp("", "sluice-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	data := filepath.Join(folder, "data")
	if err := demo.WriteFiles(data); err != nil {
		return err
	}
	d.app.state, d.config.AllowPaths = filepath.Join(folder, "state"), append(d.config.AllowPaths, data)
	return d.run(ctx, func(ctx context.Context, mux *http.ServeMux, s *service.Service, url string) error {
		if err := demo.AddShares(ctx, s, data); err != nil {
			return err
		}
		return d.mountAll(ctx, mux, s, url)
	})
}
