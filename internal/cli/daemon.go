package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/sluice/internal/cli/gc"
	"example.com/sluice/internal/invalid"
	"example.com/sluice/internal/service"
	"example.com/sluice/internal/service/jobs"
	"example.com/sluice/pattern"
)

// A daemon is what serve and worker share.
type daemon struct {
	app                     *app
	config                  service.Config
	listen, tlsCert, tlsKey string
	history, logLevel       string
}

// A mounter adds a daemon's routes.
type mounter func(ctx context.Context, mux *http.ServeMux, s *service.Service, url string) error

func (d *daemon) bind(cmd *cobra.Command, listen, listenUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&d.listen, "listen", listen, listenUsage)
	bindDatabase(cmd, &d.config)
	flags.StringArrayVar(&d.config.AllowPaths, "allow-path", nil, "a local `folder` that transfers may read and write; repeat for several")
	flags.StringVar(&d.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&d.tlsKey, "tls-key", "", "the PEM `file` with the certificate's private key")
	flags.StringVar(&d.config.Webhook, "webhook", "", "a `URL` to post to when a run fails or a file is overdue (default $SLUICE_WEBHOOK)")
	flags.StringVar(&d.history, "history", "30d", "keep each run's record for this `age`; ledgers are never pruned")
	flags.IntVar(&d.config.Batches, "batches", jobs.DefaultBatches, "how many batches of large runs to deliver at once")
	flags.StringVar(&d.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
}

func bindDatabase(cmd *cobra.Command, config *service.Config) {
	cmd.Flags().StringVar(&config.DB, "db", "", "the postgres:// `URL` that processes share their work through (default $SLUICE_DB, or SQLite in the state folder)")
}

// openService completes a configuration from the environment, and opens it.
func (a *app) openService(ctx context.Context, config service.Config) (*service.Service, error) {
	config.State, config.DB = a.state, cmp.Or(config.DB, os.Getenv("SLUICE_DB"))
	config.Webhook = cmp.Or(config.Webhook, os.Getenv("SLUICE_WEBHOOK"))
	config.WebhookSecret = os.Getenv("SLUICE_WEBHOOK_SECRET")
	config.Token, config.SecretKey = strings.TrimSpace(os.Getenv("SLUICE_TOKEN")), os.Getenv("SLUICE_SECRET_KEY")
	return service.Open(ctx, config)
}

// run works, and answers requests if it has an address, until ctx ends.
func (d *daemon) run(ctx context.Context, mount mounter) (err error) {
	if err := d.parse(); err != nil {
		return err
	}
	s, err := d.app.openService(ctx, d.config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	wait, err := s.Start(ctx)
	if err != nil {
		return err
	}
	defer func() {
		stop()
		wait()
		s.Log.Info("stopped")
	}()
	if d.listen != "" {
		return d.serve(ctx, s, mount)
	}
	s.Log.Info("working")
	<-ctx.Done()
	return nil
}

func (d *daemon) parse() (err error) {
	if d.config.History, err = pattern.ParseAge(d.history); err != nil || d.config.History <= 0 {
		return invalid.Fieldf("history", "give an age above zero, such as 30d")
	}
	if d.config.Batches < 1 {
		return invalid.Fieldf("batches", "must be at least 1")
	}
	if (d.tlsCert == "") != (d.tlsKey == "") {
		return usagef("--tls-cert and --tls-key go together")
	}
	var level slog.Level
	if level.UnmarshalText([]byte(d.logLevel)) != nil {
		return invalid.Fieldf("log-level", "use debug, info, warn or error")
	}
	options := &slog.HandlerOptions{Level: level}
	if d.config.Log = slog.New(slog.NewJSONHandler(d.app.stderr, options)); isTerminal(d.app.stderr) {
		d.config.Log = slog.New(slog.NewTextHandler(d.app.stderr, options))
	}
	return nil
}

// requestDrainTime is how long requests may go on after a stop.
const requestDrainTime = 5 * time.Second

func (d *daemon) serve(ctx context.Context, s *service.Service, mount mounter) error {
	listener, url, err := d.openListener(s.Log)
	if err != nil {
		return err
	}
	gc.Serve()
	mux := http.NewServeMux()
	if err := mount(ctx, mux, s, url); err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{
		Handler: mux, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		// A client that stalls cannot hold a connection for long.
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 3 * time.Minute, WriteTimeout: 3 * time.Minute,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	s.Log.Info("listening", "url", url)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestDrainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}

func (d *daemon) openListener(log *slog.Logger) (net.Listener, string, error) {
	listener, err := net.Listen("tcp", d.listen)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen HOST:PORT", err)
	}
	address := listener.Addr().(*net.TCPAddr)
	host := address.String()
	if address.IP.IsUnspecified() {
		host = fmt.Sprint("localhost:", address.Port)
	}
	if d.tlsCert == "" {
		if !address.IP.IsLoopback() {
			log.Warn("tokens and credentials will cross the network in the clear; use --tls-cert and --tls-key, or a proxy that adds TLS")
		}
		return listener, "http://" + host, nil
	}
	certificate, err := tls.LoadX509KeyPair(d.tlsCert, d.tlsKey)
	if err != nil {
		return nil, "", errors.Join(fmt.Errorf("reading the TLS certificate: %w", err), listener.Close())
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + host, nil
}
