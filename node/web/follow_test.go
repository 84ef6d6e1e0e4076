package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestCasterSwitchesTheOverlay(t *testing.T) {
	c, dir := newCup(t, time.Hour), t.TempDir()
	open, err := c.host.OpenTournament("open", node.Settings{Players: []string{"ann", "bob"}, Casters: []string{"dan"}})
	must(t, err)
	for _, name := range []string{"semi", "final"} {
		_, err := c.host.OpenMatch(name, node.Settings{Tournament: "open", Players: []string{"ann", "bob"}})
		must(t, err)
	}
	ticket, err := open.SeatTicket("dan")
	must(t, err)
	caster, err := node.NewSpectator(t.Context(), ticket, nodeConfig(dir))
	must(t, err)
	t.Cleanup(func() { must(t, caster.Close()) })
	testkit.Eventually(t, time.Minute, "both matches", func() bool { return len(caster.Status().Matches) == 2 })
	server := start(t, Config{Dir: dir, Status: caster.Status, Spectator: caster, Addr: anyPort})
	own, overlay := clientOf(t, server, dir, "caster-admin"), clientOf(t, server, dir, "caster-overlay")

	clientOf(t, server, dir, "caster-read").expect(http.StatusForbidden, `POST /api/follow {"match":"final"}`)
	own.expect(http.StatusBadRequest, `POST /api/follow {"match":"other"}`, "is listed")
	own.expect(http.StatusBadRequest, `POST /api/follow {"match":"final","seat":"eve"}`, "ann, bob")
	for match, other := range map[string]string{"final": "semi", "semi": "final"} {
		want := `{"match":"` + match + `","seat":"bob","chosen_match":"` + match + `","chosen_seat":"bob"}`
		own.expect(http.StatusOK, `POST /api/follow {"match":"`+match+`","seat":"Bob"}`, want)
		own.expect(http.StatusOK, "GET /api/status", `"following":`+want)
		if caption := overlay.expect(http.StatusOK, "GET /api/overlay", `"headline":"`+match+`: ann v bob"`); strings.Contains(caption, other) {
			t.Errorf("the overlay of %s has %s", match, caption)
		}
	}
	if now := own.expect(http.StatusOK, `POST /api/follow {}`); strings.Contains(now, "chosen") {
		t.Errorf("the choice stays: %s", now)
	}
}
