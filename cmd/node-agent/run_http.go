package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// serve answers probes and scrapes until ctx ends.
func serve(ctx context.Context, listener net.Listener, roles []*role) error {
	server := &http.Server{Handler: newHandler(roles), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve on %s: %w", listener.Addr(), err)
	}
	return nil
}

func newHandler(roles []*role) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	promauto.With(process).NewGaugeVec(prometheus.GaugeOpts{
		Name: "node_agent_build_info",
		Help: "Always 1, labelled with the agent's version.",
	}, []string{"version"}).WithLabelValues(thisBuild().Version).Set(1)
	gatherers := prometheus.Gatherers{process}
	for _, r := range roles {
		gatherers = append(gatherers, r)
	}

	mux := http.NewServeMux()
	// A gzip writer takes a megabyte, a tenth of what a follower may use.
	mux.Handle("GET /metrics", promhttp.HandlerFor(gatherers, promhttp.HandlerOpts{DisableCompression: true}))
	// A restart cures no failure of AWS or Kubernetes, so none fails this.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		var problems []string
		for _, r := range roles {
			if err := r.ready(); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %v", r.name, err))
			}
		}
		if len(problems) > 0 {
			http.Error(w, strings.Join(problems, "\n"), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
