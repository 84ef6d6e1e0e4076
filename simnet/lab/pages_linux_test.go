package lab

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/browsers"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// These tests run the page's spectator in a real browser, against the real command.

func (l *lab) order(host *process, args ...string) {
	l.t.Helper()
	if out, err := host.box.command(append(args, "--dir", host.dir)...).CombinedOutput(); err != nil {
		l.t.Fatalf("%v: %v: %s", args, err, out)
	}
}

func (l *lab) startRelay(at *box) {
	before := l.ticket("watch.ticket")
	at.run("relay", filepath.Join(l.match, "relay.ticket"))
	l.await("a ticket that names the relay", func() bool { return len(l.ticket("watch.ticket")) > len(before) })
}

func TestPagesFeedEachOtherAcrossNATsAndOutliveARestart(t *testing.T) {
	l := newLab(t)
	host := l.startHost(l.public())
	var pages []*page
	for range 3 {
		pages = append(pages, l.home("").inside().browse(task{}))
	}
	l.awaitPages(2, pages...)
	player := l.record(l.public())
	game := l.play(player, 8)
	host.kill()
	game = append(game, l.play(player, 3)...)
	host.box.runIn(host.dir, "host")
	l.pagesWhole(player, append(game, l.play(player, 4)...), pages...)
}

func TestPageGoesOnThroughARelayWhileTheHostIsDead(t *testing.T) {
	l := newLab(t)
	host := l.startHost(l.public())
	l.startRelay(l.public())
	first, player := l.home("random").inside().browse(task{}), l.record(l.public())
	l.awaitPages(0, first)
	game := l.play(player, 6)
	host.kill()
	late := l.home("random").inside().browse(task{})
	game = append(game, l.play(player, 10)...)
	l.pagesWhole(player, game, first, late)
}

func TestPageReachesAHostBehindAFront(t *testing.T) {
	l := newLab(t)
	front := l.public().run("relay", "--front")
	ticket := filepath.Join(front.dir, "front.ticket")
	l.await("the front's ticket", func() bool { _, err := os.Stat(ticket); return err == nil })
	l.startHost(l.home("").inside(), "--via", ticket)
	overUDP, overTCP := l.home("").inside(), l.home("").inside()
	overUDP.drop("tcp")
	overTCP.drop("udp")
	pages := []*page{overUDP.browse(task{Tabs: 2}), overTCP.browse(task{})}
	l.awaitPages(1, pages[0])
	player := l.record(l.public())
	l.pagesWhole(player, l.play(player, 4), pages...)
}

func TestPageCallsAHostByItsNameOverUDP(t *testing.T) {
	if strings.Contains(*browser, "firefox") {
		t.Skip("Firefox looks up no name for WebRTC, and takes the WebSocket")
	}
	l := newLab(t)
	at, viewer := l.public(), l.public().routed()
	l.startHost(at, "--announce", "/dns4/cup.test/udp/7347/quic-v1")
	// For WebRTC, Chromium looks a name up with a dot at its end.
	l.awaitPages(0, viewer.browse(task{flags: []string{"--host-resolver-rules=MAP cup.test. " + at.address}}))
}

// drop keeps a protocol from leaving the machine.
func (b *box) drop(protocol string) {
	b.sh(`nft 'add table ip wall; add chain ip wall out { type filter hook output priority 0; }; add rule ip wall out oifname eth0 ip protocol ` + protocol + ` drop'`)
}

func TestPageNeedsOnlyAProxyWithTLS(t *testing.T) {
	if strings.Contains(*browser, "firefox") {
		t.Skip("Firefox has no flag for a certificate that nobody has signed")
	}
	l := newLab(t)
	at, viewer := l.public(), l.public().routed()
	l.startHost(at, "--public-http", "127.0.0.1:8000")
	at.sh(`nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; add rule ip wall in ip saddr ` + viewer.address + ` th dport 7347 drop'`)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:8000"})
	proxy.Transport = &http.Transport{DialContext: func(_ context.Context, network, addr string) (conn net.Conn, err error) {
		at.open(func() error { conn, err = net.Dial(network, addr); return nil })
		return conn, err
	}}
	server := &httptest.Server{Config: &http.Server{Handler: http.StripPrefix("/cup", proxy)}}
	at.open(func() (err error) { server.Listener, err = net.Listen("tcp", at.address+":443"); return err })
	server.StartTLS()
	defer server.Close()
	page, player := viewer.browse(task{Module: server.URL + "/cup/delaycast.js"}), l.record(l.public())
	l.pagesWhole(player, l.play(player, 3), page)
}

// One sleeps, one moves to another address, and one gives nothing.
func TestPagesInTroubleHarmNobodyAndCatchUp(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public())
	sleeper, mover := l.public().routed().browse(task{}), l.public().routed().browse(task{})
	l.awaitPages(1, sleeper, mover)
	player := l.record(l.public())
	game := l.play(player, 6)
	taker := l.public().routed().browse(task{Options: map[string]any{"upload": false}})
	game = append(game, l.play(player, 10)...)
	l.awaitPages(1, taker)
	sleeper.signal(syscall.SIGSTOP)
	mover.box.sh("ip addr flush dev eth0; ip addr add 44.0.0.200/24 dev eth0; ip route add default via 44.0.0.1")
	for range 14 {
		game = append(game, l.play(player, 1)...)
		if _, got := taker.now(); len(game)-len(got) > 2000*9 {
			t.Errorf("the one that only takes is %d s behind a delay of 4", (len(game)-len(got))/2000)
		}
	}
	sleeper.signal(syscall.SIGCONT)
	l.pagesWhole(player, game, sleeper, mover, taker)
}

func TestPageIsToldOfACrashAndGetsOldRoundsAtOnce(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public(), "--grace", "1s")
	viewer, player := l.public().routed(), l.record(l.public())
	first := viewer.browse(task{})
	l.awaitPages(0, first)
	game := l.play(player, 3)
	time.Sleep(3 * time.Second)
	player.kill()
	first.ends(game, "IncompleteError: round 1 of alice is incomplete: it is cut short")

	player = l.record(l.public())
	game = l.play(player, 3)
	l.whole(player, game, l.watch(l.public(), "--round", "2"))
	viewer.browse(task{Options: map[string]any{"round": 2}}).ends(game, "")
}

func TestPageFollowsATournamentPastAVoidRoundAndACasterIsAhead(t *testing.T) {
	l := newLab(t)
	host := l.public().run("host", "--tournament", "cup", "--players", "alice", "--casters", "dan", "--delay", "10s", "--caster-delay", "2s")
	l.match = filepath.Join(host.dir, "tournaments", "cup")
	l.await("the watch ticket", func() bool { _, err := os.Stat(filepath.Join(l.match, "watch.ticket")); return err == nil })
	fan := l.public().routed().browse(task{Script: `export default async ({ watch, ticket, post }) => {
		for await (const record of watch(ticket)) await post("/out", record.data);
	}`})
	caster := l.public().routed().browse(task{Ticket: l.ticket("casters/dan.ticket"), Options: map[string]any{"round": 2}})
	l.awaitPages(0, fan)
	l.await("the caster", func() bool { status, _ := caster.now(); return status.Audience > 0 })
	l.order(host, "match", "new", "final", "--tournament", "cup", "--players", "alice")
	player := l.record(l.public())
	l.play(player, 3)
	l.must(player.in.Close())
	l.order(host, "match", "void", "final", "--round", "1")
	player = l.record(l.public())
	began := time.Now()
	l.pagesWhole(player, l.play(player, 8), fan, caster)
	if fan.firstAt.Sub(began) < 10*time.Second || caster.firstAt.Sub(began) < 2*time.Second || caster.firstAt.After(fan.firstAt.Add(-2*time.Second)) {
		t.Errorf("the fan saw the game after %v, and the caster after %v", fan.firstAt.Sub(began), caster.firstAt.Sub(began))
	}
}

func TestPageTurnsToAnotherSeatOfTheSameGame(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public(), "--players", "bob", "--same-game")
	page := l.public().routed().browse(task{})
	l.awaitPages(0, page)
	alice, bob := l.record(l.public()), l.public().run("record", filepath.Join(l.match, "players", "bob.ticket"), "-")
	time.Sleep(time.Second)
	var game []byte
	for i, w := range stage.Noise(1, 2000, 100*time.Millisecond, 12*time.Second) {
		game = append(game, w.Data...)
		_, _ = alice.in.Write(w.Data) // until she is gone
		switch {
		case i == 10: // so alice is followed first
			_, _ = bob.in.Write(game) // the comparison shows a loss
		case i > 10:
			_, _ = bob.in.Write(w.Data)
		}
		if i == 50 {
			alice.kill()
		}
		time.Sleep(100 * time.Millisecond)
	}
	l.pagesWhole(bob, game, page)
}

func TestPageSeeksHoldsAndKeepsItsOwnPace(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public())
	player := l.record(l.public())
	l.whole(player, l.play(player, 12), l.watch(l.public()))
	l.public().routed().browse(task{Script: `export default async ({ spectator, post }) => {
		const viewer = (await spectator.match()).view({ round: 1, from: 6000, speed: 4 }), seen = [], at = () => performance.now();
		let began;
		for await (const { time, jumped } of viewer) {
			if (time >= 6000) began ??= at();
			if (jumped) seen.push(time <= 1000 ? "jumped back" : "jumped to " + time);
			if (time >= 10000 && seen.length === 0) {
				seen.push("4 s in " + Math.round((at() - began) / 1000));
				viewer.held = true;
				setTimeout(() => (seen.push("held at " + Math.round(viewer.progress.position / 1000)), viewer.seek(1000), (viewer.speed = 64), (viewer.held = false)), 1000);
			}
		}
		await post("/out", seen.join(", "));
	}`}).ends([]byte("4 s in 1, held at 10, jumped back"), "")
}

// A liar is a host's transports, which change a byte of each block while it lies.
type liar struct {
	gossip.Browsers
	lying *atomic.Bool
}

type lyingSecurity struct {
	sec.SecureTransport
	lying *atomic.Bool
}

type lyingConn struct {
	sec.SecureConn
	lying *atomic.Bool
}

func (l liar) Security(key crypto.PrivKey, muxers []upgrader.StreamMuxer) (sec.SecureTransport, error) {
	honest, err := l.Browsers.Security(key, muxers)
	return lyingSecurity{honest, l.lying}, err
}

func (s lyingSecurity) SecureInbound(ctx context.Context, conn net.Conn, from peer.ID) (sec.SecureConn, error) {
	honest, err := s.SecureTransport.SecureInbound(ctx, conn, from)
	if err != nil {
		return nil, err
	}
	return lyingConn{honest, s.lying}, nil
}

func (c lyingConn) Write(p []byte) (int, error) {
	if len(p) > 1000 && c.lying.Load() {
		p = append([]byte(nil), p...)
		p[500] ^= 1
	}
	return c.SecureConn.Write(p)
}

func TestPageShowsNothingOfAHostsBadBlocks(t *testing.T) {
	l := newLab(t)
	at, lying := l.public(), &atomic.Bool{}
	var match *node.Match
	at.open(func() error {
		host, err := node.NewHost(node.Config{Dir: t.TempDir(), Listen: []string{"/ip4/" + at.address + "/tcp/7347"}, Browsers: liar{browsers.Transports, lying}})
		if err == nil {
			t.Cleanup(func() { l.must(host.Close()) })
			match, err = host.OpenMatch("m", node.Settings{Players: []string{"alice"}, Delay: 4 * time.Second, Shield: true})
		}
		return err
	})
	l.match = match.Dir()
	page, player := l.public().routed().browse(task{}), l.record(l.public())
	game := l.play(player, 2)
	l.await("the first seconds", func() bool { _, got := page.now(); return len(got) == len(game) })
	lying.Store(true)
	l.play(player, 4)
	page.ends(game, "the host has sent forged data")
}
