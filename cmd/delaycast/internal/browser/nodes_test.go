package browser

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/gossip/browsers"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// markup goes in every name and line. It is long, to try the layout of a phone.
const markup = `<u>WWWWWWWWWWWWWWWWWWWWWWWW</u>`

func config(t *testing.T) node.Config {
	return node.Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

type running interface {
	io.Closer
	Status() node.Status
}

// serve opens a node's pages, and closes the node with the test.
func serve(t *testing.T, n running, dir string) *web.Server {
	t.Helper()
	t.Cleanup(func() { must(t, n.Close()) })
	cfg := web.Config{Dir: dir, Status: n.Status, Addr: "0"}
	cfg.Spectator, _ = n.(*node.Spectator)
	if host, ok := n.(*node.Host); ok {
		cfg.Host, cfg.PublicAddr = host, "127.0.0.1:0"
	}
	server, err := web.Serve(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return server
}

type cup struct {
	*node.Host
	dir    string
	server *web.Server
}

func newCup(t *testing.T) cup {
	t.Helper()
	cfg := config(t)
	cfg.Listen, cfg.Browsers = append(cfg.Listen, "/ip4/127.0.0.1/tcp/0"), browsers.Transports
	host, err := node.NewHost(cfg)
	must(t, err)
	return cup{host, cfg.Dir, serve(t, host, cfg.Dir)}
}

func (c cup) open(t *testing.T, name string, s node.Settings) *node.Match {
	t.Helper()
	s.Public = true
	m, err := c.OpenMatch(name, s)
	must(t, err)
	return m
}

// A seat records a game that writes until it is over.
type seat struct {
	*node.Player
	recorder *node.Recorder
	server   *web.Server
	// stop stands for a machine that dies.
	stop context.CancelFunc
}

func record(t *testing.T, m *node.Match, name, bytes string) seat {
	t.Helper()
	ticket, cfg, s := ticketOf(t, m, name), config(t), seat{}
	var err error
	var alive context.Context
	alive, s.stop = context.WithCancel(t.Context())
	cfg.Machine.ListenUDP = socketsUntil(alive)
	s.Player, err = node.NewPlayer(ticket, cfg)
	must(t, err)
	s.server = serve(t, s.Player, cfg.Dir)
	s.recorder, err = s.Record(node.PlayConfig{})
	must(t, err)
	go func() {
		for range time.Tick(50 * time.Millisecond) {
			if _, err := io.WriteString(s.recorder, bytes); err != nil || alive.Err() != nil {
				return
			}
		}
	}()
	return s
}

func socketsUntil(alive context.Context) func(*net.UDPAddr) (net.PacketConn, error) {
	return func(addr *net.UDPAddr) (net.PacketConn, error) {
		conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port})
		return mortal{conn, alive}, err
	}
}

// A mortal socket sends nothing once its context has ended, not even a farewell.
type mortal struct {
	net.PacketConn
	alive context.Context
}

// Without these, QUIC logs advice.
func (mortal) SetReadBuffer(int) error  { return nil }
func (mortal) SetWriteBuffer(int) error { return nil }

func (m mortal) WriteTo(p []byte, to net.Addr) (int, error) {
	if m.alive.Err() != nil {
		return len(p), nil
	}
	return m.PacketConn.WriteTo(p, to)
}

func watch(t *testing.T, ticket node.Ticket) (*node.Spectator, *web.Server) {
	t.Helper()
	cfg := config(t)
	spectator, err := node.NewSpectator(t.Context(), ticket, cfg)
	must(t, err)
	return spectator, serve(t, spectator, cfg.Dir)
}

// say returns once the host has heard a line.
func say(t *testing.T, m interface{ ChatHistory(uint64) []node.ChatLine }, s *node.Spectator, name, text string) {
	t.Helper()
	must(t, s.JoinChat(t.Context(), name))
	testkit.Eventually(t, patience, "the host to hear "+text, func() bool {
		_ = s.Say(node.Message{Text: text}) // most come too soon
		return slices.ContainsFunc(m.ChatHistory(0), func(l node.ChatLine) bool { return l.Text == text })
	})
}

// play records a whole game, in a file that the game has named.
func play(t *testing.T, ticket node.Ticket, file, bytes string) {
	t.Helper()
	player, err := node.NewPlayer(ticket, config(t))
	must(t, err)
	recorder, err := player.Record(node.PlayConfig{Name: file})
	must(t, err)
	_, err = io.WriteString(recorder, bytes)
	must(t, errors.Join(err, recorder.Close(), player.WaitConfirmed(t.Context()), player.Close()))
}

func ticketOf(t *testing.T, of interface {
	SeatTicket(string) (node.Ticket, error)
}, name string) node.Ticket {
	t.Helper()
	ticket, err := of.SeatTicket(name)
	must(t, err)
	return ticket
}

// A valve stands before a server. While it is shut, requests wait as they do for a process that is
// suspended, and are then served whether or not their askers are still there.
type valve struct {
	*httptest.Server
	shut     sync.RWMutex
	holdOnly atomic.Value // a path, or "" for all
	serving  atomic.Int64
}

func newValve(t *testing.T, to string) *valve {
	t.Helper()
	target, err := url.Parse(to)
	must(t, err)
	v, proxy := &valve{}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	v.holdOnly.Store("")
	v.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if only := v.holdOnly.Load(); only == "" || only == r.URL.Path {
			v.serving.Add(1)
			defer v.serving.Add(-1)
			v.shut.RLock()
			defer v.shut.RUnlock()
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		proxy.ServeHTTP(w, r.WithContext(t.Context()))
	}))
	t.Cleanup(v.Close)
	return v
}
