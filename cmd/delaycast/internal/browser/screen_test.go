package browser

import (
	"errors"
	"testing"

	"github.com/delaycast/delaycast/node"
)

func TestPublicPageShowsChessAndGoesOnAfterAVoidRound(t *testing.T) {
	b, c := newTab(t), newCup(t)
	s := quick("hall")
	s.Game, s.Casters, s.CasterDelay = "chess", []string{"carol"}, s.Delay/2
	m := c.open(t, "open", s)
	hall, err := node.NewPlayer(ticketOf(t, m, "hall"), config(t))
	must(t, err)
	t.Cleanup(func() { must(t, hall.Close()) })
	begin := func(pgn string) *node.Recorder {
		recorder, err := hall.Record(node.PlayConfig{Name: "games.pgn"})
		must(t, err)
		must(t, recorder.WriteRecord(node.Record{Data: []byte("\x00" + pgn), Keyframe: true}))
		return recorder
	}
	first := begin(`[White "` + markup + `"] 1. e4 {[%clk 1:29:58]} c5 * [White "Ann"] 1. d4 *`)
	b.open(c.server.Process().PublicURL)
	b.shows(".side", markup+"1:29:58")
	b.until(`$(".large canvas").ariaLabel === "The board after c5" && $$(".boards label").length === 2`)
	b.press("Previous move")
	b.until(`$(".large canvas").ariaLabel === "The board after e4"`)
	b.isSound()

	must(t, errors.Join(first.Close(), m.Void("hall", 1)))
	const again = `[White "Ben"] 1. Nf3 *`
	second := begin(again)
	b.shows(".screen [role=alert]", "void")
	b.shows(".moves", "Nf3")
	if got := b.saves("Save the replay so far", "games.pgn"); string(got) != again {
		t.Errorf("the saved file holds %q", got)
	}

	b.open(c.server.Process().PublicURL + "?#ticket=" + ticketOf(t, m, "carol").String())
	b.shows(".screen", "Caster carol")
	b.shows(".moves", "Nf3")
	must(t, second.WriteRecord(node.Record{Data: []byte("\x07 no version")}))
	b.shows(".screen [role=alert]", "cannot be drawn")
	must(t, second.Close())
}
