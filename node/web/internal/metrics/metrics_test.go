package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/delaycast/delaycast/node"
)

// scrape wants each text, or its absence if it starts with "!".
func scrape(t *testing.T, handler http.Handler, wants ...string) {
	t.Helper()
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	text := answer.Body.String()
	if problems, err := promlint.New(answer.Body).Lint(); err != nil || len(problems) > 0 || answer.Code != http.StatusOK {
		t.Errorf("status %d, %v, %v", answer.Code, err, problems)
	}
	for _, want := range wants {
		if part, absent := strings.CutPrefix(want, "!"); strings.Contains(text, part) == absent {
			t.Errorf("want %s in:\n%s", want, text)
		}
	}
}

func of(role string, m node.MatchStatus) http.Handler {
	return Handler(func() node.Status { return node.Status{Role: role, Matches: []node.MatchStatus{m}} }, nil)
}

func TestHostShowsPlaysUnderWay(t *testing.T) {
	scrape(t, of("host", node.MatchStatus{Name: `a"b`, Chat: &node.ChatStatus{Heard: 2}, Rounds: []node.Round{
		{Seat: "alice", Number: 1, State: node.Whole, Recording: &node.Recording{}},
		{Seat: "alice", Number: 2, State: node.OnAir, Recording: &node.Recording{Sealed: 9, RepairSeconds: new(12.5)}},
		{Number: 3, State: node.Countdown, Plays: []node.RoundPlay{{Seat: "bob", Diverged: "at byte 4", Recording: &node.Recording{}}}},
	}}),
		`delaycast_play_repair_seconds{match="a\"b",round="2",seat="alice"} 12.5`,
		`delaycast_play_diverged{match="a\"b",round="3",seat="bob"} 1`,
		`delaycast_match_rounds{match="a\"b",state="whole"} 1`,
		`delaycast_chat_messages_total{match="a\"b",outcome="heard"} 2`,
		`!repair_seconds{match="a\"b",round="3"`, `!round="1"`, "delaycast_sent_bytes_total 0", "go_goroutines")
}

func TestAudienceShowsNoTraffic(t *testing.T) {
	playing := node.Progress{Seat: "alice", Round: 1, Phase: node.Playing, PositionSeconds: 3}
	for _, role := range []string{"spectator", "caster", "relay"} {
		scrape(t, of(role, node.MatchStatus{Name: "m", Viewers: []node.Progress{playing, playing, {Seat: "bob", Round: 1, Phase: node.Counting}}}),
			`delaycast_viewer_position_seconds{match="m",round="1",seat="alice"} 3`, `!position_seconds{match="m",round="1",seat="bob"}`,
			"!_blocks", "!sent_bytes", "!received_bytes", "!uplink", "!process_", "!go_")
	}
}

func TestHostShowsTheUplinkThatIsMissingNow(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		sheet{out: out, sent: map[string]bool{}}.diagnostics(node.Diagnostics{Samples: []node.MatchSample{{MissingUplink: 9000}, {MissingUplink: 300_000}}})
	}))
	scrape(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "delaycast_match_missing_uplink_bytes_per_second 300000")
}

func TestMissingSampleIsAbsent(t *testing.T) {
	measured := node.SeatSample{Gaps: new(uint64(0)), RoundTripSeconds: new(0.02), ClockOffsetSeconds: new(0.0)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		sheet{out: out, sent: map[string]bool{}}.diagnostics(node.Diagnostics{Seats: []node.SeatDiagnostics{
			{Seat: "alice", Samples: []node.SeatSample{{}, measured}}, {Seat: "bob", Samples: []node.SeatSample{measured, {}}}, {Seat: "carol"},
		}})
	}))
	scrape(t, promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		`missing_blocks{seat="alice"} 0`, `clock_offset_seconds{seat="alice"} 0`, `round_trip_seconds{seat="alice"} 0.02`,
		`!missing_blocks{seat="bob"}`, `!seconds{seat="bob"}`, `resends_asked_total{seat="bob"} 0`, "!carol", "!match_sent_bytes")
}
