package web

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func (c cup) publisher() *publisher {
	return newPublisher(Config{Host: c.host, PublicAddr: anyPort, PublicPrefix: "cup-"})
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
