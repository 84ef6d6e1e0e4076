package web

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

const anyPort = "127.0.0.1:0"

func nodeConfig(dir string) node.Config {
	return node.Config{Dir: dir, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
}

// A cup is a real host with both its pages and the match "cup-1".
type cup struct {
	dir         string
	host        *node.Host
	match       *node.Match
	server      *Server
	admin, read client
	public      client
}

func newCup(t testing.TB, delay time.Duration) cup {
	t.Helper()
	c := cup{dir: t.TempDir()}
	var err error
	c.host, err = node.NewHost(nodeConfig(c.dir))
	must(t, err)
	t.Cleanup(func() { must(t, c.host.Close()) })
	c.match, err = c.host.OpenMatch("cup-1", node.Settings{Players: []string{"alice"}, Casters: []string{"carol"}, Delay: delay, Interval: 100 * time.Millisecond})
	must(t, err)
	c.server = start(t, Config{Dir: c.dir, Status: c.host.Status, Host: c.host, Addr: "0", PublicAddr: anyPort, PublicPrefix: "cup-"})
	c.admin, c.read = clientOf(t, c.server, c.dir, "host-admin"), clientOf(t, c.server, c.dir, "host-read")
	c.public = client{t: t, url: c.server.Process().PublicURL}
	return c
}

// record starts a play of alice's.
func (c cup) record(t *testing.T) (*node.Player, *node.Recorder) {
	t.Helper()
	ticket, err := c.match.SeatTicket("alice")
	must(t, err)
	player, err := node.NewPlayer(ticket, nodeConfig(t.TempDir()))
	must(t, err)
	t.Cleanup(func() { must(t, player.Close()) })
	recorder, err := player.Record(node.PlayConfig{})
	must(t, err)
	_, err = recorder.Write([]byte("e4"))
	must(t, err)
	return player, recorder
}

func start(t testing.TB, cfg Config) *Server {
	t.Helper()
	s, err := Serve(cfg)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type client struct {
	t      testing.TB
	url    string
	header http.Header
}

func clientOf(t testing.TB, s *Server, dir, secretName string) client {
	t.Helper()
	secret, err := os.ReadFile(filepath.Join(dir, "secrets", secretName))
	must(t, err)
	return client{t: t, url: s.Process().URL}.with("Authorization", "Bearer "+strings.TrimSpace(string(secret)))
}

func (c client) with(name, value string) client {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(name, value)
	return c
}

func (c client) anonymous() client { return c.with("Authorization", "") }

// open sends a request that is written as "METHOD /path body".
func (c client) open(request string) *http.Response {
	c.t.Helper()
	method, rest, _ := strings.Cut(request, " /")
	path, body, _ := strings.Cut(rest, " ")
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body))
	must(c.t, err)
	r.Header, r.Host = c.with("User-Agent", "test").header, c.header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
	must(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// expect wants a status, and an answer that holds each of the parts.
func (c client) expect(status int, request string, parts ...string) string {
	c.t.Helper()
	response := c.open(request)
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	if response.StatusCode != status {
		c.t.Errorf("%.200s: got %s, want %d: %.300s", request, response.Status, status, body)
	}
	for _, part := range parts {
		if !strings.Contains(string(body), part) {
			c.t.Errorf("%.200s: no %q in %s", request, part, body)
		}
	}
	return string(body)
}
