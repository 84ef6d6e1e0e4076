package web

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func (c cup) publisher() *publisher {
	return newPublisher(Config{Dir: c.dir, Host: c.host, PublicAddr: anyPort, PublicPrefix: "cup-"})
}

func TestPublicPageGivesNothingAway(t *testing.T) {
	c := newCup(t, time.Hour)
	shown := func() string {
		p := (&publicCache{publisher: c.publisher()}).current()
		return string(bytes.Join([][]byte{p.list, p.matches[0].json()}, nil))
	}
	player, recorder := c.record(t)
	testkit.Eventually(t, time.Minute, "the countdown", func() bool { return strings.Contains(shown(), `"state":"countdown"`) })
	before := shown()

	must(t, recorder.Close())
	must(t, player.WaitConfirmed(t.Context()))
	must(t, player.Close())
	must(t, c.host.CloseMatch("cup-1"))
	c.read.expect(http.StatusOK, "GET /api/match/show?match=cup-1", `"ended":true`, `"closed":true`)
	if after := shown(); after != before {
		t.Errorf("the end of the game shows:\n%s\n%s", before, after)
	}
	for _, ticket := range c.match.Tickets() {
		if strings.Contains(before, ticket.String()) != (ticket.Kind() == node.WatchTicket) {
			t.Errorf("wrong about the %s ticket: %s", ticket.Kind(), before)
		}
	}
}

func TestPublicPageHasOnlyItsOwnRoutesAndMatches(t *testing.T) {
	c := newCup(t, time.Hour)
	_, err := c.host.OpenMatch("scrim", node.Settings{Players: []string{"bob"}})
	must(t, err)
	c.public.expect(http.StatusOK, "GET /watch.ticket?match=CUP-1", c.match.WatchTicket().String())
	if list := c.public.expect(http.StatusOK, "GET /api/match/list", "cup-1"); strings.Contains(list, "scrim") {
		t.Errorf("listed: %s", list)
	}
	for _, route := range []string{"GET /watch.ticket?match=", "GET /api/match/show?match="} {
		if hidden, absent := c.public.expect(http.StatusNotFound, route+"scrim"), c.public.expect(http.StatusNotFound, route+"other"); hidden != absent {
			t.Errorf("a private match can be told from none: %s", hidden)
		}
	}
	organiser := c.admin
	organiser.url = c.public.url
	for _, request := range slices.Concat(readerRequests, adminRequests) {
		if !strings.Contains(request, "/list") && !strings.Contains(request, "/show") {
			organiser.expect(http.StatusNotFound, request)
		}
	}
}

func TestPublicAnswersAreReusedWhileFresh(t *testing.T) {
	b := &publicCache{publisher: newCup(t, time.Hour).publisher()}
	first := b.current()
	first.made = time.Now().Add(time.Hour)
	if b.current() != first {
		t.Error("a fresh answer was made again")
	}
	first.made = time.Now().Add(-publicFreshness)
	if b.current() == first {
		t.Error("a stale answer was used")
	}
}

func TestPublicListDoesNotAskAMatchThatIsOver(t *testing.T) {
	c := newCup(t, time.Second)
	b := &publicCache{publisher: c.publisher()}
	must(t, c.host.CloseMatch("cup-1"))
	testkit.Eventually(t, time.Minute, "the closing", func() bool { return b.current().matches[0].brief.Closed })
	b.answers.matches[0].brief.Game = "as remembered"
	if list := string(b.build().list); !strings.Contains(list, "as remembered") {
		t.Errorf("the match was asked again: %s", list)
	}
}

func TestPublicReplayIsOfARoundThatHasAired(t *testing.T) {
	c := newCup(t, time.Second)
	const request = "GET /replay?match=cup-1&seat=alice&round=1"
	_, recorder := c.record(t)
	testkit.Eventually(t, time.Minute, "the airing", func() bool {
		return strings.Contains(c.public.expect(http.StatusOK, "GET /api/match/show?match=cup-1"), `"aired_seconds"`)
	})
	c.public.expect(http.StatusNotFound, request, "still on the air")
	c.admin.expect(http.StatusNotFound, "GET /api/match/archive?match=cup-1&seat=alice&round=1", "still on the air")
	must(t, recorder.CloseWithError(errors.New("the game crashed")))
	testkit.Eventually(t, time.Minute, "the replay", func() bool { return c.public.open(request).StatusCode == http.StatusOK })
	if body := c.public.expect(http.StatusOK, request); body != "e4" {
		t.Errorf("the replay is %q", body)
	}
	if h := c.public.open(request).Header; h.Get("Content-Type") != "application/octet-stream" || h.Get("Content-Disposition") != "attachment; filename=incomplete-alice-001.replay" {
		t.Errorf("its head is %v", h)
	}
	if made, err := os.ReadDir(filepath.Join(c.dir, "replay-cache")); err != nil || len(made) != 1 {
		t.Errorf("it was made %d times: %v", len(made), err)
	}
	for _, query := range []string{"seat=alice&round=2", "seat=../archive/alice&round=1", "seat=&round=1", "seat=alice"} {
		c.public.expect(http.StatusNotFound, "GET /replay?match=cup-1&"+query)
	}
	for _, route := range []string{"archive", "replay"} {
		c.read.expect(http.StatusForbidden, "GET /api/match/"+route+"?match=cup-1&seat=alice&round=1")
	}

	must(t, c.match.Void("alice", 1))
	testkit.Eventually(t, time.Minute, "the void", func() bool { return c.public.open(request).StatusCode == http.StatusNotFound })
	c.admin.expect(http.StatusOK, "GET /api/match/archive?match=cup-1&seat=alice&round=1")

	full, answer := newPublicReplays(nil), httptest.NewRecorder()
	for range publicDownloads {
		full.places <- struct{}{}
	}
	if full.serve(answer, httptest.NewRequest(http.MethodGet, "/replay", nil), listedMatch{}); answer.Code != http.StatusServiceUnavailable {
		t.Errorf("one download too many got %d", answer.Code)
	}
}

func TestPublicTournamentHasOneTicketAndSpoilsNothing(t *testing.T) {
	c := newCup(t, time.Hour)
	c.public.expect(http.StatusOK, "GET /watch.ticket", c.match.WatchTicket().String())
	must(t, c.host.DeleteMatch("cup-1"))
	gets := func(status int, request, part string) {
		t.Helper()
		testkit.Eventually(t, time.Minute, request+" to give "+part, func() bool {
			answer := c.public.open(request)
			body, _ := io.ReadAll(answer.Body)
			return answer.StatusCode == status && strings.Contains(string(body), part)
		})
	}
	gets(http.StatusNotFound, "GET /watch.ticket", "nothing is public")

	c.admin.expect(http.StatusOK, `POST /api/tournament/new {"tournament":"scrims","players":["cy"]}`)
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"cup-scrim","tournament":"scrims","players":["cy"]}`)
	open, err := c.host.OpenTournament("the open", node.Settings{Players: []string{"alice", "bob"}, Delay: time.Hour, Public: true})
	must(t, err)
	c.match, err = c.host.OpenMatch("semi", node.Settings{Tournament: "the open", Players: []string{"alice", "bob"}, Title: "Semi-final"})
	must(t, err)
	gets(http.StatusOK, "GET /watch.ticket", open.WatchTicket().String())
	gets(http.StatusOK, "GET /watch.ticket?match=semi", c.match.WatchTicket().String())
	c.record(t)
	gets(http.StatusOK, "GET /api/tournament/show?tournament=The+Open", "Semi-final: alice v bob, game 1")

	const score = "777-555" // each secret is one that no date or ticket holds by chance
	must(t, c.match.SetScore(score))
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"decider","tournament":"the open","players":["alice"]}`)
	answers := (&publicCache{publisher: c.publisher()}).current()
	for _, secret := range []string{score, "decider", "cup-scrim", `"scrims"`} {
		if shown := string(slices.Concat(answers.list, answers.tournaments[0].json(), answers.matches[0].json())); strings.Contains(shown, secret) {
			t.Errorf("%s shows in %s", secret, shown)
		}
	}
	c.public.expect(http.StatusNotFound, "GET /watch.ticket?tournament=scrims")

	must(t, c.host.DeleteMatch("semi"))
	c.admin.expect(http.StatusOK, `POST /api/match/new {"match":"cup-2","players":["bob"]}`)
	gets(http.StatusBadRequest, "GET /watch.ticket", "?tournament=the+open ?match=cup-2")
}
