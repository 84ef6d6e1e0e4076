package lab

import (
	"bytes"
	"cmp"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// These tests run the real command behind the kernel's own NAT, in network
// namespaces that have no route out.

// kill ends a process without a goodbye.
func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have ended

func (l *lab) startHost(at *box, args ...string) *process {
	host := at.run(append([]string{"host", "--match", "m", "--players", "alice", "--delay", "4s"}, args...)...)
	l.match = filepath.Join(host.dir, "matches", "m")
	l.await("the watch ticket", func() bool {
		_, err := os.Stat(filepath.Join(l.match, "watch.ticket"))
		return err == nil
	})
	return host
}

func (l *lab) watch(at *box, args ...string) *process {
	return at.run(append([]string{"watch", filepath.Join(l.match, "watch.ticket"), "-o", "-"}, args...)...)
}

func (l *lab) record(at *box) *process {
	return at.run("record", filepath.Join(l.match, "players", "alice.ticket"), "-")
}

// play writes some seconds of a game to a recorder, and returns what it wrote.
func (l *lab) play(player *process, seconds time.Duration) (game []byte) {
	l.seed++
	for _, w := range stage.Noise(l.seed, cmp.Or(l.rate, 2000), 100*time.Millisecond, seconds*time.Second) {
		_, err := player.in.Write(w.Data)
		l.must(err)
		game = append(game, w.Data...)
		time.Sleep(100 * time.Millisecond)
	}
	return game
}

func (l *lab) whole(player *process, game []byte, viewers ...*process) {
	l.t.Helper()
	l.must(player.in.Close())
	for _, v := range viewers {
		if err := v.wait(); err != nil || !bytes.Equal(v.out.Bytes(), game) {
			l.t.Fatalf("a spectator got %d of %d bytes: %v\n%s", v.out.Len(), len(game), err, v.log.String())
		}
	}
}

func (p *process) neighbours() int {
	out, err := p.box.command("status", "--dir", p.dir, "--json").Output()
	var found struct {
		Nodes []struct {
			Status struct{ Traffic struct{ Neighbours int } }
		}
	}
	if err != nil || json.Unmarshal(out, &found) != nil || len(found.Nodes) == 0 {
		return 0
	}
	return found.Nodes[0].Status.Traffic.Neighbours
}

func (l *lab) awaitNeighbours(least int, processes ...*process) {
	l.t.Helper()
	for i, p := range processes {
		l.await(fmt.Sprintf("%d neighbours of process %d", least, i), func() bool { return p.neighbours() >= least })
	}
}

// Nobody but the host can be dialled, and the host dies: only holes can carry on.
func TestNATHolePunching(t *testing.T) {
	l := newLab(t)
	host := l.startHost(l.public(), "--direct")
	var viewers []*process
	for range 5 {
		viewers = append(viewers, l.watch(l.home("").inside()))
	}
	player := l.record(l.home("").inside())
	game := l.play(player, 1)
	l.awaitNeighbours(3, viewers...)
	l.awaitNeighbours(2, player)
	host.kill()
	l.whole(player, append(game, l.play(player, 8)...), viewers...)
}

// A NAT that picks a new port for each peer lets no punch through.
func TestNATWithoutHolesIsCarriedByARelay(t *testing.T) {
	l := newLab(t)
	host := l.startHost(l.public())
	before, err := os.ReadFile(filepath.Join(l.match, "watch.ticket"))
	l.must(err)
	l.public().run("relay", filepath.Join(l.match, "relay.ticket"))
	l.await("a ticket that names the relay", func() bool {
		after, err := os.ReadFile(filepath.Join(l.match, "watch.ticket"))
		return err == nil && len(after) > len(before)
	})
	viewers := []*process{l.watch(l.home("random").inside()), l.watch(l.home("random").inside())}
	player := l.record(l.home("random").inside())
	game := l.play(player, 1)
	// The second neighbour can only be at the end of a circuit.
	l.awaitNeighbours(2, viewers...)
	l.awaitNeighbours(1, player)
	host.kill()
	viewers = append(viewers, l.watch(l.home("random").inside()))
	l.whole(player, append(game, l.play(player, 8)...), viewers...)
}

func TestNATVenueOfFifty(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public())
	venue := l.home("")
	var viewers []*process
	for range 50 {
		viewers = append(viewers, l.watch(venue.inside()))
	}
	l.awaitNeighbours(2, viewers...)
	player := l.record(l.public())
	game := l.play(player, 10)
	before := venue.downloaded()
	steady := l.play(player, 10)
	copies := float64(venue.downloaded()-before) / float64(len(steady))
	t.Logf("50 spectators behind one address took %.1f copies of the game through it", copies)
	if copies > 20 {
		t.Error("they do not serve each other")
	}
	l.whole(player, append(game, steady...), viewers...)
}

func TestNATPortMapping(t *testing.T) {
	l := newLab(t)
	home := l.home("")
	home.serveNATPMP()
	l.startHost(home.inside(), "--map-ports")
	viewer, player := l.watch(l.public()), l.record(l.public())
	l.whole(player, l.play(player, 2), viewer)
}

// The second spectator never hears from the host.
func TestNATLANDiscovery(t *testing.T) {
	l := newLab(t)
	host, home := l.startHost(l.public()), l.home("")
	first, player := l.watch(home.inside(), "--lan"), l.record(home.inside())
	game := l.play(player, 1)
	l.awaitNeighbours(1, player)
	host.kill()
	second := l.watch(home.inside(), "--lan")
	game = append(game, l.play(player, 10)...)
	l.whole(player, game, first, second)
}

func TestNATTicketsFollowAChangeOfAddress(t *testing.T) {
	l := newLab(t)
	host, relay := l.public(), l.public()
	host.sh("for n in 1 2 3 4 5 6 7 8 9; do ip link add docker$n up type bridge; ip addr add 10.$n.0.1/16 dev docker$n; done")
	l.startHost(host)
	relay.run("relay", filepath.Join(l.match, "relay.ticket"))
	names := func(address string) func() bool {
		return func() bool {
			text, err := os.ReadFile(filepath.Join(l.match, "watch.ticket"))
			l.must(err)
			_, encoded, _ := strings.Cut(strings.TrimSpace(string(text)), "watch-")
			ticket, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(encoded))
			l.must(err)
			return bytes.Contains(ticket, append([]byte{4}, netip.MustParseAddr(address).AsSlice()...))
		}
	}
	l.await("a ticket that names the host", names(host.address))
	l.await("a ticket that names the relay", names(relay.address))
	// The old address stays, so the relay's line to the host does not break.
	relay.sh("ip addr add 44.0.0.201/24 dev eth0")
	l.await("the relay's further address", names("44.0.0.201"))
	host.sh("ip addr flush dev eth0; ip addr add 44.0.0.200/24 dev eth0")
	l.await("the host's new address", names("44.0.0.200"))
	if names(host.address)() {
		t.Error("the ticket still names the host's old address")
	}
	viewer, player := l.watch(l.public()), l.record(l.public())
	l.whole(player, l.play(player, 2), viewer)
}

// Both spectators are behind NATs for IPv4, and the first could reach the host by IPv6 too.
func TestNATDualStackPunchesToIPv4(t *testing.T) {
	l := newLab(t)
	host, router := l.public(), l.home("")
	dual := router.inside()
	const on = "sysctl -qw net.ipv6.conf.all.disable_ipv6=0; "
	host.sh(on + "ip addr add 2a00:1::1/64 dev eth0 nodad; ip route add 2a00:2::/64 via 2a00:1::2")
	router.sh(on + "sysctl -qw net.ipv6.conf.all.forwarding=1; ip addr add 2a00:1::2/64 dev eth0 nodad; ip addr add 2a00:2::1/64 dev lan nodad")
	dual.sh(on + "ip addr add 2a00:2::2/64 dev eth0 nodad; ip -6 route add default via 2a00:2::1")
	l.await("the end of IPv6's start-up", func() bool {
		return host.sh("ip addr show tentative")+router.sh("ip addr show tentative")+dual.sh("ip addr show tentative") == ""
	})
	l.startHost(host)
	l.awaitNeighbours(2, l.watch(dual), l.watch(l.home("").inside()))
}

func TestNATHiddenPlayerFeedsAStrangerAndOpensNoPort(t *testing.T) {
	l := newLab(t)
	l.startHost(l.public())
	at := l.public()
	viewer, player := l.watch(l.home("random").inside()), l.record(at)
	game := l.play(player, 1)
	l.awaitNeighbours(1, player)
	if open := at.sh("ss -Hltn '! src 127.0.0.1'"); open != "" {
		t.Errorf("the player listens on %s", open)
	}
	l.whole(player, append(game, l.play(player, 3)...), viewer)
}
