package browser

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestAlertsStayInViewUntilDismissed(t *testing.T) {
	b, c := newTab(t), newCup(t)
	slow := node.Settings{Players: []string{"alice", "bob", "cy"}, Delay: 10 * time.Minute, Interval: 200 * time.Millisecond}
	for i := range 10 {
		c.open(t, fmt.Sprint("heat ", i), slow)
	}
	m := c.open(t, "zone", slow)
	brief := c.open(t, "zulu", node.Settings{Players: []string{"dan"}, Delay: 4 * time.Second, Grace: 3 * time.Second, Interval: 200 * time.Millisecond})
	alice, dan := record(t, m, "alice", "e4"), record(t, brief, "dan", "e4")
	record(t, m, "bob", "e4")
	b.open(c.server.SignInURL())
	b.until(`$$(".seats .chip").filter((e) => e.textContent === "Recording").length === 3`)
	b.until(`scrollTo(0, 1e6) ?? scrollY > 200`)

	must(t, alice.recorder.CloseWithError(errors.New("the game crashed")))
	b.shows(".alerts .bad", "Cut short alice in zone")
	b.shows("[aria-label=zone].troubled", "the game crashed")
	b.until(`scrollY > 200 && $(".alerts").getBoundingClientRect().top === 0 && $$(".troubled").length === 1`)

	_, err := m.ReissueSeat("bob")
	must(t, err)
	b.shows(".alerts .bad", "Cut short bob in zone")
	dan.stop()
	b.shows(".alerts", "Grace ran out dan in zulu")
	b.shows(".alerts", "Round 1 aired incomplete dan in zulu")
	b.isSound()

	for _, who := range []string{"alice", "bob", "dan"} {
		b.press("Dismiss the alert about " + who)
	}
	b.open(c.server.Process().URL + "node")
	b.shows("[aria-label=zone]", "its ticket was withdrawn")
	b.until(`!$(".alerts a") && !$(".troubled")`)
}

func TestHungHostShowsAndDoesNothingThatWasGivenUp(t *testing.T) {
	b, c := newTab(t), newCup(t)
	m := c.open(t, "final", node.Settings{Players: []string{"alice"}})
	v := newValve(t, c.server.Process().URL)
	_, secret, _ := strings.Cut(c.server.SignInURL(), "#")
	b.open(v.URL + "/#match=final&" + secret)
	b.press("Close…")

	v.shut.Lock()
	b.press("Close the match")
	b.until(`$(".afloat") && document.title.startsWith("No answer")`)
	b.press("Cancel")
	v.shut.Unlock()
	b.until(`!$(".afloat")`)

	// It hangs between answering that it is there and reading the order.
	v.holdOnly.Store("/api/match/close")
	v.shut.Lock()
	b.press("Close…")
	b.press("Close the match")
	b.shows("dialog [role=alert]", "it never will")
	v.shut.Unlock()
	testkit.Eventually(t, patience, "the order to be read", func() bool { return v.serving.Load() == 0 })
	if m.Closed() {
		t.Fatal("the match was closed")
	}
	b.press("Close the match")
	b.press("Delete…")
}
