package spring

import (
	"cmp"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// plug carries one engine's datagrams, until it is pulled.
func plug(t *testing.T, from, to string) (pull func()) {
	near, far := must(springnet.Listen(from)), must(springnet.Listen("127.0.0.1:0"))
	engine := make(chan netip.AddrPort, 1)
	go near.Each(func(b []byte, from netip.AddrPort) {
		select {
		case engine <- from:
		default:
		}
		far.Send(b, netip.MustParseAddrPort(to))
	})
	var back netip.AddrPort
	go far.Each(func(b []byte, _ netip.AddrPort) {
		if !back.IsValid() {
			back = <-engine
		}
		near.Send(b, back)
	})
	pull = func() { near.Shut(); far.Shut() }
	t.Cleanup(pull)
	return pull
}

func TestRealEnginesReconnectAndGoOnToTheNextRound(t *testing.T) {
	if !isolated(t) {
		return
	}
	const socket = "127.0.0.1:9100"
	var seat fakeSeat
	proxy := capture(t, games.CaptureConfig{Listen: "127.0.0.1:0", Server: "127.0.0.1:9101"}, seat.open).address(t)
	// Nobody leaves or pauses, and the server does not wait for the spectator.
	game := func(frames string) realServer {
		return startServer(t, 9101, "endframe=900; pauseframe=300; leaveframe=700;", "endframe="+frames+";", "[TEAM0]", "[TEAM0]")
	}
	s, pull := game("3600"), plug(t, socket, proxy)
	_, first := startPlayer(t, "alice", socket)
	bob, _ := startPlayer(t, "bob", s.address)
	play := seat.play(t, 0)
	play.reach(t, 100)

	// After 15 s of silence the engine asks to go on, here from another address.
	pull()
	time.Sleep(17 * time.Second)
	plug(t, socket, proxy)
	s.says(t, "Connection reestablished")
	play.reach(t, 700)

	// It crashes, and is started again once the server has missed it.
	first.cancel()
	time.Sleep(16 * time.Second)
	alice, second := startPlayer(t, "alice", proxy)
	if err := cmp.Or(second.wait(t, enginePatience), s.wait(t, enginePatience)); err != nil || alice.world() == "" || alice.world() != bob.world() {
		t.Fatalf("the players have %q and %q: %v", alice.world(), bob.world(), err)
	}
	if play.ending(t) != io.EOF || seat.count() != 1 {
		t.Fatalf("got %d plays, and the end %v", seat.count(), play.ending(t))
	}

	s = game("150")
	next, playing := startPlayer(t, "alice", proxy)
	s.mime(t, "bob")
	must(0, playing.wait(t, enginePatience))
	viewer := newInstall(t, "headless")
	watching := serve(t, games.ServeConfig{Launch: viewer.program, Dir: viewer.dir}, play.delayed(t, 0), seat.play(t, 1).delayed(t, 0))
	err := watching.wait(t, enginePatience)
	if worlds := worldPattern.FindAllString(viewer.output(), -1); err != nil || !slices.Equal(worlds, []string{alice.world(), next.world()}) {
		t.Errorf("the viewer has %q, and the players %q and %q: %v", worlds, alice.world(), next.world(), err)
	}
	t.Logf("%s\n%s\n%s", alice.world(), next.world(), watching)

	// An engine of another version is turned away in words that it shows.
	stranger := newInstall(t, "headless")
	serve(t, games.ServeConfig{Launch: stranger.program, Dir: stranger.dir}, roundOf(springmsg.Head(springmsg.VersionOf("104.0")), play.body(), 1000, io.EOF))
	testkit.Eventually(t, enginePatience, "the refusal", func() bool { return strings.Contains(stranger.output(), `played with engine "104.0"`) })
}
