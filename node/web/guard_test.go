package web

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/autohost"
	"github.com/delaycast/delaycast/node/games/spring"
)

var (
	readerRequests = []string{
		"GET /api/status", "GET /metrics", "GET /api/match/list", "GET /api/match/show?match=cup-1",
		"GET /api/match/events?match=cup-1", "GET /api/match/diagnostics?match=cup-1", "GET /api/match/overview",
	}
	// In this order each succeeds.
	adminRequests = []string{
		"GET /api/match/tickets?match=cup-1", "GET /api/match/chat?match=cup-1",
		"GET /api/match/chat/history?match=cup-1", "GET /api/match/files?match=cup-1",
		`POST /api/match/new {"match":"cup-2","players":["bob"]}`,
		`POST /api/match/seat/add {"match":"cup-1","seat":"bob"}`,
		`POST /api/match/seat/reissue {"match":"cup-1","seat":"bob"}`,
		`POST /api/match/seat/remove {"match":"cup-1","seat":"bob"}`,
		`POST /api/match/chat/rules {"match":"cup-1","closed":true}`,
		`POST /api/match/mute {"match":"cup-1","name":"carol"}`,
		`POST /api/match/unmute {"match":"cup-1","name":"carol"}`,
		`POST /api/match/publish {"match":"cup-1"}`,
		`POST /api/match/close {"match":"cup-1"}`,
		`POST /api/match/delete {"match":"cup-1","force":true}`,
	}
)

func TestEachRouteNeedsItsSecret(t *testing.T) {
	c := newCup(t, time.Hour)
	// A spectator on the host's folder must not lend the host its secret.
	beside := start(t, Config{Dir: c.dir, Status: playing("spectator"), Addr: anyPort})
	wrong := clientOf(t, beside, c.dir, "spectator-admin")
	wrong.url = c.admin.url
	for _, request := range readerRequests {
		c.admin.anonymous().expect(http.StatusUnauthorized, request, "secrets/host-read")
		wrong.expect(http.StatusUnauthorized, request)
		c.read.expect(http.StatusOK, request)
	}
	for _, request := range adminRequests {
		c.admin.anonymous().expect(http.StatusUnauthorized, request, "secrets/host-admin")
		wrong.expect(http.StatusUnauthorized, request)
		c.read.expect(http.StatusForbidden, request)
		if response := c.admin.open(request); response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", request, response.Status)
		}
	}
}

func TestOnlyWhatIsReleasedNeedsNoSecret(t *testing.T) {
	for role, status := range map[string]int{"spectator": 200, "relay": 200, "player": 401, "caster": 401, "unheard-of": 401} {
		c := client{t: t, url: start(t, Config{Dir: t.TempDir(), Status: playing(role), Addr: anyPort}).Process().URL}
		c.expect(status, "GET /api/status")
		c.expect(status, "GET /metrics")
		c.expect(http.StatusOK, "GET /", "<script")
	}
}

func TestOtherOriginsAreRefused(t *testing.T) {
	c := newCup(t, time.Hour)
	for _, from := range []client{
		c.admin.with("Origin", "http://127.0.0.1:1"), c.admin.with("Origin", "null"),
		c.admin.with("Sec-Fetch-Site", "same-site"), c.admin.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "iframe"),
	} {
		for _, request := range append([]string{"GET /", "OPTIONS /api/match/close"}, adminRequests...) {
			from.expect(http.StatusForbidden, request, "another origin")
		}
	}
	link := c.admin.with("Sec-Fetch-Site", "cross-site").with("Sec-Fetch-Dest", "document")
	link.expect(http.StatusForbidden, `POST /api/match/close {"match":"cup-1"}`)
	link.anonymous().expect(http.StatusOK, "GET /")
	c.admin.with("Origin", strings.TrimSuffix(c.admin.url, "/")).expect(http.StatusOK, "GET /api/match/show?match=cup-1", `"closed":false`)
}

// With DNS rebinding a stranger's page is of the same origin, but keeps its own name.
func TestStrangeNamesNeedASecret(t *testing.T) {
	dir := t.TempDir()
	c := clientOf(t, start(t, Config{Dir: dir, Status: playing("spectator"), Addr: anyPort}), dir, "spectator-read")
	for _, name := range []string{"rebound.example", "localhost.example:80", "127.0.0.1.example"} {
		c.anonymous().with("Host", name).expect(http.StatusMisdirectedRequest, "GET /api/status")
		c.anonymous().with("Host", name).expect(http.StatusMisdirectedRequest, "GET /")
		c.with("Host", name).expect(http.StatusOK, "GET /metrics")
	}
	for _, name := range []string{"LocalHost:9000", "[::1]:9000", "[::1]", "192.0.2.1"} {
		c.anonymous().with("Host", name).expect(http.StatusOK, "GET /api/status")
	}
}

func TestEveryAnswerIsProtected(t *testing.T) {
	c := newCup(t, time.Hour)
	for _, from := range []client{c.admin, c.admin.anonymous(), c.public} {
		for _, request := range []string{"GET /", "GET /static/dom.js", "GET /api/match/list", "GET /nothing"} {
			h := from.open(request).Header
			policy := h.Get("Content-Security-Policy")
			if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
				h.Get("Referrer-Policy") != "no-referrer" || h.Get("Set-Cookie")+h.Get("Access-Control-Allow-Origin") != "" {
				t.Errorf("%s%s: %v", from.url, request, h)
			}
		}
	}
}

func TestSecretsLastButLinksDoNot(t *testing.T) {
	cfg := Config{Dir: t.TempDir(), Status: playing("player"), Addr: anyPort}
	first := start(t, cfg)
	bot := clientOf(t, first, cfg.Dir, "player-read")
	_, secret, _ := strings.Cut(first.SignInURL(), "#secret=")
	browser := bot.with("Authorization", "Bearer "+secret)
	browser.expect(http.StatusOK, "GET /api/status")
	must(t, first.Close())

	second := start(t, cfg)
	bot.url, browser.url = second.Process().URL, second.Process().URL
	bot.expect(http.StatusOK, "GET /api/status")
	browser.expect(http.StatusUnauthorized, "GET /api/status")

	path := filepath.Join(cfg.Dir, "secrets", "player-admin")
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the secret's file: %v, %v", info, err)
	}
	// An empty file must not become an empty secret.
	must(t, os.WriteFile(path, nil, 0o600))
	if _, err := Serve(cfg); err == nil || !strings.Contains(err.Error(), "delete it") {
		t.Errorf("an emptied secret gave %v", err)
	}
}

func TestAddressWithoutHostIsLoopback(t *testing.T) {
	for _, addr := range []string{"0", ":0"} {
		listener, _, err := listen(addr, loopback)
		must(t, err)
		if at := listener.Addr().String(); !strings.HasPrefix(at, "127.0.0.1:") {
			t.Errorf("%q listens at %s", addr, at)
		}
		must(t, listener.Close())
	}
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"8080", ":80", "[::1]:0", "cup.example:1", "http://x:80/", "x", "65536", "::1", "-1", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, addr string) {
		host, port, err := splitAddr(addr)
		switch {
		case err != nil && (!errors.Is(err, node.ErrInvalid) || strings.Contains(err.Error(), "\n")):
			t.Fatalf("not one line of ErrInvalid: %v", err)
		case err == nil && (port == "" || strings.Trim(port, "0123456789") != "" || !strings.HasSuffix(addr, port)):
			t.Fatalf("the port is %q", port)
		case err == nil && host != "" && !ownName(addr, host):
			t.Fatal("the node does not go by the name that it was given")
		}
	})
}

func TestOnlyTheAdminSendsARecorderToAGame(t *testing.T) {
	dir := t.TempDir()
	recorder, err := autohost.Open(dir, node.Ticket{}, spring.Game{}, slog.New(slog.DiscardHandler))
	must(t, err)
	defer recorder.Close()
	s := start(t, Config{Dir: dir, Status: playing("player"), Autohost: recorder, Addr: anyPort})
	admin := clientOf(t, s, dir, "player-admin")
	const order = `POST /api/join {"server":"127.0.0.1:8452","name":"bot","password":"hunter2","version":"2025.06.12"}`
	admin.anonymous().expect(http.StatusUnauthorized, order, "secrets/player-admin")
	clientOf(t, s, dir, "player-read").expect(http.StatusForbidden, order)
	admin.with("Origin", "http://example.org").expect(http.StatusForbidden, order)
	admin.expect(http.StatusBadRequest, `POST /api/join {"name":"bot"}`, "HOST:PORT")
	if saved, _ := filepath.Glob(filepath.Join(dir, "autohost", "*.json")); len(saved) > 0 {
		t.Error("a refused order was kept")
	}
	if answer := admin.expect(http.StatusOK, order, "127.0.0.1:8452"); strings.Contains(answer, "hunter2") {
		t.Error("the answer has the password")
	}
}
