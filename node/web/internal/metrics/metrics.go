package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web/internal/live"
)

// Handler serves a node's metrics. host is nil for any other role.
func Handler(status func() node.Status, host *node.Host) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{status, host})
	if seesPresent(status().Role) {
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// seesPresent reports whether a role may show its traffic. Blocks reach the others a
// lead before their keys, so even their process's bytes and memory are a preview.
func seesPresent(role string) bool { return role == "host" || role == "player" }

type collector struct {
	status func() node.Status
	host   *node.Host
}

// Describe sends nothing, which tells the registry that the metrics come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := sheet{out: out, sent: map[string]bool{}}
	status := c.status()
	s.node(status)
	for _, m := range status.Matches {
		s.with("match", m.Name).match(m)
	}
	if c.host != nil {
		for m, now := range live.Matches(c.host, status) {
			if !live.Idle(now) {
				s.with("match", now.Name).diagnostics(m.Diagnostics())
			}
		}
	}
}

// A sheet sends figures that have some labels in common.
type sheet struct {
	out           chan<- prometheus.Metric
	sent          map[string]bool
	names, values []string
}

func (s sheet) with(name, value string) sheet {
	n := len(s.names)
	s.names, s.values = append(s.names[:n:n], name), append(s.values[:n:n], strings.ToValidUTF8(value, "?"))
	return s
}

func (s sheet) send(kind prometheus.ValueType, name, help string, value float64) {
	// Two viewers may read one round, and a repeated series would fail the scrape.
	key := name + "\x00" + strings.Join(s.values, "\x00")
	if !s.sent[key] {
		s.sent[key] = true
		s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("delaycast_"+name, help, s.names, nil), kind, value, s.values...)
	}
}

func (s sheet) gauge(name, help string, value float64) {
	s.send(prometheus.GaugeValue, name, help, value)
}

func (s sheet) counter(name, help string, value uint64) {
	s.send(prometheus.CounterValue, name+"_total", help, float64(value))
}

func (s sheet) measured(name, help string, value *float64) {
	if value != nil {
		s.gauge(name, help, *value)
	}
}

func (s sheet) whether(name, help string, yes bool) {
	value := 0.0
	if yes {
		value = 1
	}
	s.gauge(name, help, value)
}
