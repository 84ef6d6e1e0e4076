package browser

import (
	"flag"
	"strconv"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var measure = flag.Bool("measure", false, "run the measurement, on a machine that does nothing else")

// Each run has a browser of its own, with an empty cache. The baseline is the page's heading.
func TestFromTheLinkToTheGame(t *testing.T) {
	if !*measure {
		t.Skip("a measurement: run it with -measure")
	}
	b, c := newTab(t), newCup(t)
	m := c.open(t, "open", node.Settings{Players: []string{"hall"}, Game: "chess", Delay: 2 * time.Second})
	hall, err := node.NewPlayer(ticketOf(t, m, "hall"), config(t))
	must(t, err)
	t.Cleanup(func() { must(t, hall.Close()) })
	recorder, err := hall.Record(node.PlayConfig{})
	must(t, err)
	pgn := []byte("\x00[White \"Ann\"] 1. e4 c5 *\n\n")
	for board := range 149 {
		pgn = append(pgn, testkit.PGN(1, board, 60, "*")...)
	}
	must(t, recorder.WriteRecord(node.Record{Data: pgn, Keyframe: true}))
	time.Sleep(20 * time.Second)

	b.open(c.server.Process().PublicURL)
	since := func(condition string) time.Duration {
		b.until("%s", condition)
		text, err := b.text("String(Math.round(performance.now()))")
		must(t, err)
		ms, err := strconv.Atoi(text)
		must(t, err)
		return time.Duration(ms) * time.Millisecond
	}
	heading, game := since(`$("h1")?.textContent.length > 0`), since(`$(".large canvas")?.ariaLabel === "The board after c5"`)
	if t.Logf("150 boards are on screen after %v, which is %.1f times the heading's %v", game, float64(game)/float64(heading), heading); game > 2*time.Second {
		t.Error("that is over 2 s")
	}
}
