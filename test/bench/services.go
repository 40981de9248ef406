package main

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/dualstack-agent/node-agent/test/bed"
)

// measureServices creates Services as fast as one client can, and times the first write of each one's status.
func measureServices(f *fleet) {
	const services = 200
	start, created := time.Now(), map[string]time.Time{}
	for i := range services {
		name := fmt.Sprint("new-", i)
		created[path.Join("/api/v1/namespaces", bed.Namespace, "services", name, "status")] = time.Now()
		f.CreateService(bed.Service(name, nil, bed.Provisioned))
	}
	creating := time.Since(start)
	waits := map[string]float64{}
	f.Within(2*time.Minute, "every new Service has a condition", func() error {
		for _, r := range f.Requests().Since(start).Writes() {
			if _, timed := waits[r.Path]; !timed && !created[r.Path].IsZero() && r.Status == http.StatusOK {
				waits[r.Path] = r.Time.Sub(created[r.Path]).Seconds()
			}
		}
		return bed.Equal(len(waits), services)
	})
	f.report(figure{name: "200 new Services: time to create them all", unit: " s", samples: []float64{creating.Seconds()}})
	f.report(figure{name: "200 new Services: each to its first condition", unit: " s", samples: slices.Collect(maps.Values(waits)), goal: atMost(2)})
}
