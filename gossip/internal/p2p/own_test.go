package p2p

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	publicV4 = "/ip4/198.51.100.1/udp/1/quic-v1"
	publicV6 = "/ip6/2001:db8::1/udp/1/quic-v1"
	insideV4 = "/ip4/192.168.1.2/udp/1/quic-v1"
	named    = "/dns4/example.invalid/tcp/1"
)

// offlineHost returns a host that can open no socket.
func offlineHost(t *testing.T, announce ...string) *Host {
	t.Helper()
	h, err := New(Config{
		Key: ed25519.NewKeyFromSeed(make([]byte, 32)), Announce: parse(announce...),
		ListenUDP: func(*net.UDPAddr) (net.PacketConn, error) { return nil, errors.New("offline") },
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func TestTheRealAddressesComeFirst(t *testing.T) {
	var ips []ownIP
	for i := range 9 {
		ips = append(ips, ownIP{Addr: netip.MustParseAddr(fmt.Sprintf("10.%d.0.1", i)), inward: true},
			ownIP{Addr: netip.MustParseAddr(fmt.Sprintf("2001:db8::%d", i+1)), outbound: i == 8})
	}
	ips = append(ips, ownIP{Addr: netip.MustParseAddr("192.168.1.2")})
	var addrs []ma.Multiaddr
	for _, ip := range rankIPs(ips) {
		at := map[bool]string{true: "/ip4/", false: "/ip6/"}[ip.Is4()] + ip.String()
		addrs = append(addrs, parse(at+"/udp/1/quic-v1", at+"/tcp/1")...)
	}
	got := outward(addrs)
	for _, want := range parse(insideV4, "/ip4/192.168.1.2/tcp/1", "/ip6/2001:db8::9/udp/1/quic-v1") {
		if !slices.ContainsFunc(got, want.Equal) {
			t.Errorf("%v lacks %v", got, want)
		}
	}
}

func TestLibp2pExchangesOnlyPublicAddresses(t *testing.T) {
	all := []string{insideV4, named, "/dnsaddr/example.invalid", "/ip4/127.0.0.1/tcp/1", publicV4 + "/p2p-circuit", publicV4}
	h := offlineHost(t, all...)
	h.Peerstore().AddAddrs("stranger", parse(all...), peerstore.TempAddrTTL)
	if told, kept := h.Addrs(), h.Peerstore().Addrs("stranger"); !same(told, parse(publicV4)) || !same(kept, parse(publicV4)) {
		t.Errorf("it tells %v and keeps %v", told, kept)
	}
	if _, ok := peerstore.GetCertifiedAddrBook(h.Peerstore()); ok {
		t.Error("it would keep signed records")
	}
	h.Hide()
	h.Peerstore().AddAddrs("another", parse(all...), peerstore.TempAddrTTL)
	if told, kept := h.Addrs(), h.Peerstore().Addrs("another"); len(told)+len(kept) > 0 {
		t.Errorf("hidden, it tells %v and keeps %v", told, kept)
	}
}

func TestPunchOffersBothFamilies(t *testing.T) {
	h := offlineHost(t, insideV4, publicV6)
	h.Observed(parse(publicV4)[0].Bytes(), public)
	if got := h.punchAddrs(); !same(got, parse(publicV4, publicV6)) {
		t.Errorf("got %v", got)
	}
	h.Observed(parse(publicV6)[0].Bytes(), public)
	if got := h.punchAddrs(); !same(got, parse(publicV6, publicV4)) {
		t.Errorf("after a visit by IPv6, got %v", got)
	}
}

func TestNoPunchDialsAHostThatIsClosing(t *testing.T) {
	h := offlineHost(t)
	h.Observed(parse(publicV4)[0].Bytes(), public)
	p := h.puncher
	if err := h.stopPunching(); err != nil {
		t.Fatal(err)
	}
	if err := p.Connect(t.Context(), peer.AddrInfo{ID: "stranger", Addrs: parse(publicV4)}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
