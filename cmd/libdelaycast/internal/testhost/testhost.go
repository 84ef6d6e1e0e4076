package testhost

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// seat is the match's only seat.
const seat = "火 ann"

// Wine says that the library runs under Wine. In version 8.0 Go cannot open a UDP
// socket, so the nodes use TCP, and the link cannot be cut.
var Wine = flag.Bool("wine", false, "build the library and the C programs for Windows, and run them under Wine")

func loopback() []string {
	if *Wine {
		return []string{"/ip4/127.0.0.1/tcp/0"}
	}
	return []string{"/ip4/127.0.0.1/udp/0/quic-v1"}
}

// A Host has one match, with a delay of a second.
type Host struct {
	PlayerTicket, WatchTicket string
	// While Cut is true, the host hears nothing and nobody hears it.
	Cut atomic.Bool

	t     testing.TB
	host  *node.Host
	match *node.Match
}

// Start starts a host that stops with the test.
func Start(t testing.TB, s node.Settings) *Host {
	h := &Host{t: t}
	cfg := node.Config{Dir: t.TempDir(), Listen: loopback()}
	if !*Wine {
		cfg.Machine.ListenUDP = h.listen
	}
	var err error
	h.host, err = node.NewHost(cfg)
	h.must(err)
	t.Cleanup(func() { h.must(h.host.Close()) })
	s.Players, s.Delay, s.Interval = []string{seat}, time.Second, 200*time.Millisecond
	h.match, err = h.host.OpenMatch("final", s)
	h.must(err)
	ticket, err := h.match.SeatTicket(seat)
	h.must(err)
	h.PlayerTicket, h.WatchTicket = ticket.String(), h.match.WatchTicket().String()
	return h
}

// Cup opens a tournament with the matches "one" and "two", and returns its tickets. A play goes to the second.
func (h *Host) Cup() (playerTicket, watchTicket string) {
	cup, err := h.host.OpenTournament("cup", node.Settings{Players: []string{seat}, Delay: time.Second, Interval: 200 * time.Millisecond})
	h.must(err)
	for _, name := range []string{"one", "two"} {
		_, err := h.host.OpenMatch(name, node.Settings{Tournament: "cup", Players: []string{seat}})
		h.must(err)
	}
	ticket, err := cup.SeatTicket(seat)
	h.must(err)
	return ticket.String(), cup.WatchTicket().String()
}

// Caster adds one, and returns its ticket and what withdraws that.
func (h *Host) Caster() (ticket string, withdraw func()) {
	t, err := h.match.AddCaster("dan")
	h.must(err)
	return t.String(), func() { h.must(h.match.RemoveSeat("dan")) }
}

// Config returns the library's config for a node on loopback.
func Config(dir string) string {
	text, _ := json.Marshal(map[string]any{"dir": dir, "listen": loopback()}) // strings always encode
	return string(text)
}

// Await polls until something holds. Its limit is only for a test that has failed.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	testkit.Eventually(t, 2*time.Minute, what, holds)
}

// Round returns the host's view of a round, which is empty if it has not begun.
func (h *Host) Round(number int) node.Round {
	if rounds := h.host.Status().Matches[0].Rounds; number <= len(rounds) {
		return rounds[number-1]
	}
	return node.Round{Recording: &node.Recording{}}
}

// Stored waits for a round's archive, and returns its records and its report.
func (h *Host) Stored(round int) (records []node.Record, report node.Report) {
	h.t.Helper()
	Await(h.t, "the archive", func() bool {
		paths, err := filepath.Glob(filepath.Join(h.match.Dir(), "archive", "*.dcast"))
		h.must(err)
		for _, path := range paths {
			if records, report = h.read(path); report.Round == round {
				return true
			}
		}
		return false
	})
	return records, report
}

func (h *Host) read(path string) (records []node.Record, report node.Report) {
	archive, err := node.OpenArchive(path)
	h.must(err)
	defer func() { h.must(archive.Close()) }()
	if report, err = archive.Verify(); !errors.Is(err, node.ErrIncomplete) {
		h.must(err)
	}
	for {
		record, err := archive.Next()
		if err == io.EOF || errors.Is(err, node.ErrIncomplete) {
			return records, report
		}
		h.must(err)
		records = append(records, record)
	}
}

func (h *Host) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *Host) listen(addr *net.UDPAddr) (net.PacketConn, error) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port})
	return link{conn, &h.Cut}, err
}

type link struct {
	net.PacketConn
	cut *atomic.Bool
}

func (l link) ReadFrom(p []byte) (n int, from net.Addr, err error) {
	for again := true; again; again = err == nil && l.cut.Load() {
		n, from, err = l.PacketConn.ReadFrom(p)
	}
	return n, from, err
}

func (l link) WriteTo(p []byte, to net.Addr) (int, error) {
	if !l.cut.Load() {
		return l.PacketConn.WriteTo(p, to)
	}
	return len(p), nil
}
