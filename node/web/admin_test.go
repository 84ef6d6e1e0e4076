package web

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestBadRequestsChangeNothing(t *testing.T) {
	c := newCup(t, time.Hour)
	for body, want := range map[string]string{
		``: "send one JSON object",
		`{"match":"x","players":["a"],"delay":5}`: `unknown field \"delay\"`,
		`{"match":"x","players":1}`:               `\"players\" cannot be that number`,
		`{"match":"x","players":["a"]} {}`:        "one at a time",
		`{"match":"x"}`:                           "name its players",
		`{"match":"cup-1","delay_seconds":5}`:     "exists with delay 1h",
		`{"match":"` + strings.Repeat("x", 5<<20): "too large",
	} {
		recorder := httptest.NewRecorder()
		request := httptest.NewRequest(http.MethodPost, "/api/match/new", strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer s")
		(&guard{routes: nodeRoutes(Config{Status: c.host.Status, Host: c.host}, "host", c.publisher(), nil), secrets: map[string]right{"s": admin}}).ServeHTTP(recorder, request)
		if recorder.Code != http.StatusBadRequest || !strings.Contains(recorder.Body.String(), want) {
			t.Errorf("%.50s: got %d %s, want %q", body, recorder.Code, recorder.Body, want)
		}
	}
	// None of these may wrap round, or round to the default.
	for _, delay := range []string{"-1", "1e-12", "1e300", "18446744080"} {
		c.admin.expect(http.StatusBadRequest, `POST /api/match/new {"match":"x","players":["a"],"delay_seconds":`+delay+`}`, "delay")
	}
	c.admin.expect(http.StatusBadRequest, "GET /api/match/show")
	c.admin.expect(http.StatusNotFound, "GET /api/match/show?match=x", "choose one of cup-1")
	c.admin.expect(http.StatusBadRequest, "GET /api/match/events?match=cup-1&after=-1")
	for _, query := range []string{"public=yes", "public=", "pubilc=true", "public=false&public=true", "public=true;", "after=1000"} {
		c.admin.expect(http.StatusBadRequest, "GET /api/match/events?match=cup-1&"+query)
	}
	c.admin.expect(http.StatusNotFound, "GET /api/match/close?match=cup-1", "no route")
	if n := len(c.host.Matches()); n != 1 {
		t.Errorf("there are %d matches", n)
	}
}

func TestOnlyTheOwnerNamesFiles(t *testing.T) {
	c := newCup(t, time.Hour)
	path := filepath.Join(t.TempDir(), "delta.map")
	must(t, os.WriteFile(path, []byte("hills"), 0o600))
	request := map[string]any{"match": "cup-2", "players": []string{"bob"}, "assets": []string{path}}
	body, err := json.Marshal(request)
	must(t, err)
	c.admin.expect(http.StatusForbidden, "POST /api/match/new "+string(body), "--asset")
	host, err := FindHost(c.dir)
	must(t, err)
	must(t, host.Call(t.Context(), "/api/match/new", request, new(any)))
}

func TestDeleteNeedsEachConsent(t *testing.T) {
	c := newCup(t, time.Hour)
	c.record(t)
	testkit.Eventually(t, time.Minute, "the round", func() bool { return len(c.match.Status().Rounds) > 0 })
	c.admin.expect(http.StatusBadRequest, `POST /api/match/delete {"match":"cup-1","yes":true}`, "is open")
	c.admin.expect(http.StatusOK, `POST /api/match/close {"match":"cup-1"}`, `"closed":true`)
	c.admin.expect(http.StatusBadRequest, `POST /api/match/delete {"match":"cup-1","yes":true}`, "still on the air")
	c.admin.expect(http.StatusBadRequest, `POST /api/match/delete {"match":"cup-1","force":true}`, `set \"yes\"`)
	c.admin.expect(http.StatusOK, `POST /api/match/delete {"match":"cup-1","force":true,"yes":true}`)
	c.admin.expect(http.StatusOK, "GET /api/match/list", `"matches":[]`)
}

func TestEventsAreFilteredAndAwaited(t *testing.T) {
	c := newCup(t, time.Hour)
	var page eventPage
	next := func(public bool) (kinds string) {
		t.Helper()
		body := c.read.expect(http.StatusOK, fmt.Sprintf("GET /api/match/events?match=cup-1&wait=true&after=%d&public=%t", page.After, public))
		must(t, json.Unmarshal([]byte(body), &page))
		for _, e := range page.Events {
			kinds += e.Kind + " "
		}
		return strings.TrimSpace(kinds)
	}
	if got := next(true); got != "created" {
		t.Fatalf("got %q", got)
	}
	_, err := c.match.AddSeat("bob")
	must(t, err)
	before := page.After
	if got := next(true); got != "" || page.After == before || page.Over {
		t.Fatalf("a private event gave %+v", page)
	}
	must(t, c.host.CloseMatch("cup-1"))
	var seen []string
	testkit.Eventually(t, time.Minute, "the end", func() bool {
		seen = append(seen, next(false))
		return page.Over
	})
	if got := strings.Join(seen, " "); got != "closing closed" {
		t.Errorf("got %q", got)
	}
}

func TestChatGoesThroughTheRoutes(t *testing.T) {
	c, dir := newCup(t, time.Hour), t.TempDir()
	spectator, err := node.NewSpectator(t.Context(), c.match.WatchTicket(), nodeConfig(dir))
	must(t, err)
	t.Cleanup(func() { must(t, spectator.Close()) })
	own := clientOf(t, start(t, Config{Dir: dir, Status: spectator.Status, Spectator: spectator, Addr: anyPort}), dir, "spectator-admin")
	for _, request := range []string{"GET /api/chat", `POST /api/chat/join {"name":"bob"}`, `POST /api/chat/say {"text":"gg"}`} {
		own.anonymous().expect(http.StatusUnauthorized, request)
	}
	heard := bufio.NewScanner(own.open("GET /api/chat").Body)
	own.expect(http.StatusBadRequest, `POST /api/chat/say {"text":"gg"}`, "join it first")
	own.expect(http.StatusOK, `POST /api/chat/join {"name":"bob"}`)
	testkit.Eventually(t, time.Minute, "a peer to talk to", func() bool {
		return own.open(`POST /api/chat/say {"text":"gg","marker":{"x":1,"y":2}}`).StatusCode == http.StatusOK
	})
	for heard.Scan() && heard.Text() == "" {
		continue // a heartbeat
	}
	if want := `{"from":"bob","text":"gg","marker":{"x":1,"y":2}`; !strings.HasPrefix(heard.Text(), want) {
		t.Errorf("heard %q", heard.Text())
	}
}

// FuzzRequest stops short of the host, which would fill a disk with matches.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{`{"match":"m","players":["a"],"delay_seconds":1e308}`, `{"lead_seconds":-0}`, `{"delay_seconds":1e-99}`, `[]`, `null`, `{}x`, "{\"\\n\":1}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		_, err := posted(func(_ *http.Request, q createRequest) (any, error) {
			if d := duration(q.DelaySeconds); (d > 0) != (q.DelaySeconds > 0) || (d < 0) != (q.DelaySeconds < 0) {
				t.Fatalf("%v seconds became %v", q.DelaySeconds, d)
			}
			return nil, nil
		})(httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if err == nil && !json.Valid([]byte(body)) || err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %v", err)
		}
	})
}

func TestOverviewHasTheHistoryOfOneMatchAlone(t *testing.T) {
	c := newCup(t, time.Second)
	player, first := c.record(t)
	must(t, first.Close())
	second, err := player.Record(node.PlayConfig{})
	must(t, err)
	_, err = second.Write([]byte("d4"))
	must(t, err)
	must(t, second.Close())
	testkit.Eventually(t, time.Minute, "two archives", func() bool { return len(archives(c.match)) == 2 })
	must(t, c.host.CloseMatch("cup-1"))
	testkit.Eventually(t, time.Minute, "the closing", func() bool {
		return strings.Contains(c.read.expect(http.StatusOK, "GET /api/match/events?match=cup-1"), `"over":true`)
	})

	c.read.expect(http.StatusOK, "GET /api/match/overview?match=cup-1", `"role":"host"`, `"number":1,`, "alice-1.dcast")
	if brief := c.read.expect(http.StatusOK, "GET /api/match/overview", `"number":2,`, `"archives":[]`); strings.Contains(brief, `"number":1,`) {
		t.Errorf("it has an old round: %s", brief)
	}
	if metrics := c.read.expect(http.StatusOK, "GET /metrics", "delaycast_match_closed"); strings.Contains(metrics, "delaycast_seat_") {
		t.Errorf("an idle match was asked for its diagnostics: %s", metrics)
	}
	// A follower that has had every event is told so too.
	c.read.expect(http.StatusOK, fmt.Sprint("GET /api/match/events?match=cup-1&after=", len(c.match.Events(0))), `"over":true`)
}

func TestAnOrderThatWasGivenUpIsNotCarriedOut(t *testing.T) {
	c := newCup(t, time.Hour)
	const order = `POST /api/match/close {"match":"cup-1"}`
	c.admin.with("Delaycast-Deadline", fmt.Sprint(time.Now().UnixMilli()-1)).expect(http.StatusServiceUnavailable, order, "nothing was done")
	c.admin.with("Delaycast-Deadline", "soon").expect(http.StatusBadRequest, order, "deadline")
	if c.match.Closed() {
		t.Error("the match was closed")
	}

	// The command gives up on a host that is suspended, which then reads what has come.
	suspended, err := net.Listen("tcp", anyPort)
	must(t, err)
	defer func() { _ = suspended.Close() }()
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		_ = Process{card: card{Addr: suspended.Addr().String()}}.Call(ctx, "/api/match/close", map[string]string{"match": "cup-1"}, new(any))
	}()
	conn, err := suspended.Accept()
	must(t, err)
	defer func() { _ = conn.Close() }()
	request, err := http.ReadRequest(bufio.NewReader(conn))
	giveUp()
	must(t, err)
	if body, _ := io.ReadAll(request.Body); len(body) > 0 {
		t.Errorf("it reads %s", body)
	}
}
