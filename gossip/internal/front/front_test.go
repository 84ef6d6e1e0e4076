package front

import (
	"bytes"
	"crypto/ed25519"
	"net/netip"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

func sample() Ticket {
	var addrs []ma.Multiaddr
	for _, text := range []string{"/dns4/a.example/udp/1/quic-v1", "/ip4/192.0.2.1/udp/1/quic-v1", "/ip4/192.0.2.2/udp/1/quic-v1", "/ip4/192.0.2.1/tcp/1"} {
		addrs = append(addrs, ma.StringCast(text))
	}
	return NewTicket(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), addrs, nil)
}

func TestWaysKeepBothTransports(t *testing.T) {
	ways := sample().ways()
	if id, last, _ := p2p.SplitFront(ways[len(ways)-1]); len(ways) != 3 || id != sample().ID() || last.String() != "/ip4/192.0.2.1/tcp/1" {
		t.Errorf("got %v", ways)
	}
}

func FuzzTicket(f *testing.F) {
	f.Add(sample().Encode())
	f.Fuzz(func(t *testing.T, payload []byte) {
		read, err := DecodeTicket(payload)
		if err != nil {
			return
		}
		if again, err := DecodeTicket(read.Encode()); err != nil || !bytes.Equal(again.Encode(), read.Encode()) || len(read.ways()) == 0 {
			t.Fatalf("%x is read back with %v", payload, err)
		}
	})
}

func TestPlacesAndTunnelsAreBounded(t *testing.T) {
	s := &Server{places: map[peer.ID]*place{}}
	for i := range maxHosts + 1 {
		if _, refusal := s.take(peer.ID(rune('a'+i)), &place{from: map[netip.Prefix]int{}}); (refusal != "") != (i == maxHosts) {
			t.Fatalf("host %d is told %q", i, refusal)
		}
	}
	admitted := func(ip string) (count int) {
		for p, _ := s.admit("a", networkOf(netip.MustParseAddr(ip))); p != nil; p, _ = s.admit("a", networkOf(netip.MustParseAddr(ip))) {
			count++
		}
		return count
	}
	for i, c := range []struct {
		ip   string
		want int
	}{{"2001:db8::1", 256}, {"2001:db8::2", 0}, {"192.0.2.1", 256}, {"192.0.2.2", 256}, {"192.0.2.3", 256}, {"192.0.2.4", 0}} {
		if got := admitted(c.ip); got != c.want {
			t.Errorf("%d: %s gets %d tunnels, want %d", i, c.ip, got, c.want)
		}
	}
	if s.leave(s.places["a"], networkOf(netip.MustParseAddr("192.0.2.1"))); admitted("192.0.2.4") != 1 {
		t.Error("a tunnel that has ended leaves no room")
	}
}
