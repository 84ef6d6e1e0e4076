package browser

import (
	"errors"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// A heldFinal is a cup's match of chess that waits for a game of another match on its host.
type heldFinal struct {
	*node.Match
	t   *testing.T
	ann entrant
}

// holdFinal leaves the tab on the cup's page, and has the first game played.
func holdFinal(t *testing.T, b tab, c cup) heldFinal {
	t.Helper()
	s := quick("Ann", "Cy")
	s.Game, s.Public = "chess", true
	tournament, err := c.OpenTournament("cup", s)
	must(t, err)
	ann := enter(t, ticketOf(t, tournament, "Ann"))
	b.open(c.server.Process().PublicURL + "?tournament=cup")
	b.shows(".note", "Waiting for the next match")

	s = quick("Eve")
	s.Delay = 5 * time.Second
	other, err := c.OpenMatch("other", s)
	must(t, err)
	eve := record(t, other, "Eve", "slow")
	testkit.Eventually(t, patience, "the host to have some of Eve's game", func() bool {
		rounds := other.Status().Rounds
		return len(rounds) > 0 && rounds[0].Recording.Sealed > 0
	})
	// Paused time does not count, so a slow machine does not shorten the wait.
	eve.recorder.SetPaused(true)
	m, err := c.OpenMatch("final", node.Settings{Tournament: "cup", Title: "Final", BestOf: 3, Players: []string{"Ann", "Cy"}})
	must(t, err)
	f := heldFinal{m, t, ann}
	must(t, f.begin("final", "1. e4 1-0").Close())
	eve.recorder.SetPaused(false)
	must(t, eve.recorder.Close())
	return f
}

func (f heldFinal) begin(match, moves string) *node.Recorder {
	f.t.Helper()
	testkit.Eventually(f.t, patience, "the next game to go to "+match, func() bool { return f.ann.Status().Tournaments[0].Next == match })
	recorder, err := f.ann.Record(node.PlayConfig{Name: "games.pgn"})
	must(f.t, err)
	must(f.t, recorder.WriteRecord(node.Record{Data: []byte("\x00" + `[White "Ann"] ` + moves), Keyframe: true}))
	return recorder
}

// showsFirst wants the first thing on the screen to be the first game, with no alert and no score.
func (f heldFinal) showsFirst(b tab) {
	f.t.Helper()
	b.until(`$(".moves")?.textContent`)
	if moves, _ := b.text(`$(".moves").textContent`); moves != "1.e4" {
		f.t.Fatalf("the screen starts with %q", moves)
	}
	b.until(`$("[aria-label=Game]").value === "1" && !$(".screen [role=alert]").textContent && !/2-0/.test(document.body.innerText + document.title)`)
}

func TestFanWhoWaitsSeesAHeldBackMatchFromItsFirstGame(t *testing.T) {
	b, c := newTab(t), newCup(t)
	final := holdFinal(t, b, c)
	second := final.begin("final", "1. d4 *")
	must(t, final.begin("final", "1. c4 0-1").Close())
	testkit.Eventually(t, patience, "the first game's air time to pass", func() bool {
		rounds := final.Status().Rounds
		return len(rounds) > 0 && time.Since(rounds[0].Airs) > time.Second
	})
	if told, _ := b.text(`/Final|e4/.test(document.body.textContent)`); told != "false" && final.Spoils() {
		t.Error("the page tells of a match that is held back")
	}
	final.showsFirst(b)
	b.shows(".moves", "d4")
	b.until(`$("[aria-label=Game]").value === "2" && $(".live").ariaPressed === "false"`)
	if games, _ := b.text(`$("[aria-label=Game]").textContent`); games != "On the airGame 1Game 2" {
		t.Errorf("during the second game, the screen offers %q", games)
	}
	b.press("Back to live")
	b.until(`$("[aria-label=Game]").value === "" && $(".live").ariaPressed === "true"`)
	b.press("Show results")
	b.shows("[aria-label=Game]", "Game 1Game 2Game 3")
	must(t, second.Close())
}

func TestFanSeesAMatchThatClosedWhileHeldBackAndThenWhatIsOn(t *testing.T) {
	b, c := newTab(t), newCup(t)
	final := holdFinal(t, b, c)
	must(t, errors.Join(final.ann.WaitConfirmed(t.Context()), final.SetScore("2-0"), c.CloseMatch("final")))
	final.showsFirst(b)
	b.shows(".note", "Waiting for the next match")

	_, err := c.OpenMatch("blitz", node.Settings{Tournament: "cup", Players: []string{"Ann", "Cy"}})
	must(t, err)
	next := final.begin("blitz", "1. c4 *")
	b.shows(".moves", "c4")
	b.until(`$(".live").ariaPressed === "true"`)
	must(t, next.Close())
}
