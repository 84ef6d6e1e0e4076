package web

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestPublicPGNIsWhatHasAired(t *testing.T) {
	c := newCup(t, time.Second)
	c.public.expect(http.StatusNotFound, "GET /games.pgn", "no such match of chess")
	open := func(match, seat string, delay time.Duration) node.Ticket {
		m, err := c.host.OpenMatch(match, node.Settings{Players: []string{seat, seat + "2"}, Game: "chess", Delay: delay, Interval: 100 * time.Millisecond})
		must(t, err)
		ticket, err := m.SeatTicket(seat)
		must(t, err)
		return ticket
	}
	hall, club, home := open("cup-2", "hall", time.Second), open("cup-slow", "club", time.Hour), open("private", "home", time.Second)
	record := func(ticket node.Ticket, text string) *node.Recorder {
		player, err := node.NewPlayer(ticket, nodeConfig(t.TempDir()))
		must(t, err)
		t.Cleanup(func() { must(t, player.Close()) })
		recorder, err := player.Record(node.PlayConfig{})
		must(t, err)
		must(t, recorder.WriteRecord(node.Record{Data: []byte("\x00" + text), Keyframe: true}))
		return recorder
	}
	latin := strings.Replace(testkit.PGN(1, 1, 2, "*"), "White 1", "M\xfcller", 1)
	recorder := record(hall, latin)
	record(club, latin)
	record(home, latin)

	const request = "GET /games.pgn?match=cup-2&seat=hall"
	await := func(want, kind string) (tag string) {
		testkit.Eventually(t, 20*time.Second, "the version", func() bool {
			response := c.public.open(request)
			body, _ := io.ReadAll(response.Body)
			tag = response.Header.Get("ETag")
			return string(body) == want && response.Header.Get("Content-Type") == "application/x-chess-pgn"+kind
		})
		return tag
	}
	c.public.with("If-None-Match", await(latin, "")).expect(http.StatusNotModified, request)
	c.public.expect(http.StatusBadRequest, "GET /games.pgn", "?match=cup-2 ?match=cup-slow")
	c.public.expect(http.StatusBadRequest, "GET /games.pgn?match=cup-2", "seat=hall seat=hall2")
	c.public.expect(http.StatusNotFound, "GET /games.pgn?match=private&seat=home", "no such match")
	for _, query := range []string{"match=cup-slow&seat=club", "match=cup-2&seat=hall2", "match=cup-2&seat=hall&round=2"} {
		c.public.expect(http.StatusNotFound, "GET /games.pgn?"+query, "no game has aired")
	}

	final := testkit.PGN(1, 1, 3, "1-0")
	must(t, recorder.WriteRecord(node.Record{Data: []byte("\x00" + final)}))
	must(t, recorder.Close())
	testkit.Eventually(t, 20*time.Second, "the round's end", func() bool {
		return strings.Contains(c.public.expect(http.StatusOK, "GET /api/match/show?match=cup-2"), `"whole"`)
	})
	await(final, "; charset=utf-8")
}

func TestTheDashboardOffersEveryGame(t *testing.T) {
	c := newCup(t, time.Second)
	for _, about := range replays.Abouts() {
		c.admin.expect(http.StatusOK, "GET /static/dashboard/create.js", `{ value: "`+about.Name+`" }`)
	}
}
