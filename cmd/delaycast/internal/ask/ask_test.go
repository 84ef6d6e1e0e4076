package ask

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/node"
)

func TestAskDoesWhatTheTicketIsFor(t *testing.T) {
	host, err := node.NewHost(node.Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	defer func() { must(host.Close()) }()
	tickets := func(game string) (player, caster, watch, relay string) {
		m, err := host.OpenMatch(game, node.Settings{Players: []string{"ann"}, Casters: []string{"cy"}, CasterDelay: 30e9, Game: game})
		must(err)
		ann, err := m.SeatTicket("ann")
		must(err)
		cy, err := m.SeatTicket("cy")
		must(err)
		return ann.String(), cy.String(), m.WatchTicket().String(), m.RelayTicket().String()
	}
	player, caster, watch, relay := tickets("raw")
	springPlayer, _, springWatch, _ := tickets("spring")
	cup, err := host.OpenTournament("cup", node.Settings{Players: []string{"ann"}})
	must(err)
	cupWatch := cup.WatchTicket().String()
	file := filepath.Join(t.TempDir(), "my watch.ticket")
	must(os.WriteFile(file, []byte(watch), 0o600))

	for name, c := range map[string]struct {
		typed, want []string
		said        string
	}{
		"nothing":         {[]string{""}, []string{"--help"}, ""},
		"a player":        {[]string{player, "", `"My Replays"`}, []string{"record", "--follow", "My Replays", player}, `record TICKET --follow "My Replays"`},
		"a caster":        {[]string{caster, "here"}, []string{"watch", "--out-dir", "here", caster}, ""},
		"a tournament":    {[]string{cupWatch, ""}, []string{"watch", "--out-dir", "replays", cupWatch}, "watches tournament cup."},
		"a relay":         {[]string{relay}, []string{"relay", relay}, ""},
		"a dragged file":  {[]string{"'" + file + "' ", ""}, []string{"watch", "--out-dir", "replays", watch}, ""},
		"broken by mail":  {[]string{watch[:70], watch[70:140], watch[140:], ""}, []string{"watch", "--out-dir", "replays", watch}, "next line"},
		"cut, then whole": {[]string{relay[:70], "", relay}, []string{"relay", relay}, "cut short"},
		"no ticket":       {[]string{"hello\x1b[2J", relay}, []string{"relay", relay}, "neither a ticket nor a file"},
		"a game's viewer": {[]string{springWatch, ""}, []string{"watch", "--game-listen", "127.0.0.1:8452", springWatch}, ""},
		"a game's player": {[]string{springPlayer, "", "server", "server:1"},
			[]string{"record", "--game-listen", "127.0.0.1:8452", "--game-server", "server:1", springPlayer}, "HOST:PORT, such as"},
	} {
		var said strings.Builder
		q := newAsker(strings.NewReader(strings.Join(c.typed, "\r\n")+"\n"), &said)
		if got := q.command(); q.ended || !slices.Equal(got, c.want) || !strings.Contains(said.String(), c.said) ||
			strings.Contains(said.String(), "\x1b") || regexp.MustCompile(`[[:alnum:]]{32,}`).MatchString(said.String()) {
			t.Errorf("%s: got %q after %q", name, got, &said)
		}
	}
	q := newAsker(strings.NewReader(player+"\n"), &strings.Builder{})
	if q.command(); !q.ended {
		t.Error("the end of the input was taken for an answer")
	}
}
