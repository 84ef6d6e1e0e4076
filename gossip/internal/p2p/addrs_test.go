package p2p

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
	"testing"

	ma "github.com/multiformats/go-multiaddr"
)

// The functions under test only sort addresses: none of these is dialled.
var (
	public, elsewhere = netip.MustParseAddr("198.51.100.1"), netip.MustParseAddr("203.0.113.1")
	inside, loopback  = netip.MustParseAddr("192.168.1.9"), netip.MustParseAddr("127.0.0.1")
)

func parse(texts ...string) (addrs []ma.Multiaddr) {
	for _, text := range texts {
		addrs = append(addrs, ma.StringCast(text))
	}
	return addrs
}

func same(a, b []ma.Multiaddr) bool { return slices.EqualFunc(a, b, ma.Multiaddr.Equal) }

func TestDecode(t *testing.T) {
	for _, c := range []struct {
		addr string
		from netip.Addr
		kept bool
	}{
		{"/ip4/198.51.100.7/udp/7347/quic-v1", public, true},
		{"/ip6/2001:db8::7/tcp/7347", public, true},
		{"/ip4/192.168.1.7/tcp/7347", inside, true},
		{"/ip4/127.0.0.1/tcp/7347", loopback, true},
		{"/ip4/127.0.0.1/tcp/7347", inside, false},
		{"/ip6/::1/tcp/7347", public, false},
		{"/ip6/::ffff:127.0.0.1/tcp/7347", public, false},
		{"/ip4/169.254.0.7/tcp/7347", loopback, false},
		{"/ip6/fe80::7/tcp/7347", inside, false},
		{"/ip4/224.0.0.7/udp/7347/quic-v1", inside, false},
		{"/ip4/255.255.255.255/udp/7347/quic-v1", inside, false},
		{"/ip4/0.0.0.0/tcp/7347", loopback, false},
		{"/ip4/198.51.100.7", public, false},
		{"/ip4/198.51.100.7/udp/7347", public, false},
		{"/ip4/198.51.100.7/tcp/7347/ws", public, false},
		{"/dnsaddr/example.invalid/tcp/7347", public, false},
		{"/dns4/" + strings.Repeat("a", maxAddrSize) + ".invalid/tcp/7347", public, false},
	} {
		addrs := parse(c.addr)
		if got := Decode(Encode(addrs), c.from); same(got, addrs) != c.kept {
			t.Errorf("%s from %v gives %v", c.addr, c.from, got)
		}
	}
	good := parse("/ip4/198.51.100.7/tcp/7347")
	if got := Decode([][]byte{nil, {0xff}, good[0].Bytes()}, public); !same(got, good) {
		t.Errorf("after two malformed addresses: got %v", got)
	}
	if got := Decode(slices.Repeat(Encode(good), 100), public); len(got) != maxAddrs {
		t.Errorf("%d of 100 addresses are kept", len(got))
	}
}

func TestShareable(t *testing.T) {
	addrs := parse("/ip4/198.51.100.1/tcp/1", "/ip4/192.168.1.7/tcp/1", "/ip4/100.64.0.7/tcp/1", "/ip4/127.0.0.1/tcp/1")
	for name, c := range map[string]struct {
		seen, asker netip.Addr
		first       int
	}{
		"to a stranger":                     {public, elsewhere, 1},
		"behind the same router":            {public, public, 3},
		"on our network":                    {inside, netip.MustParseAddr("192.168.1.10"), 3},
		"from our network to a stranger":    {inside, public, 1},
		"from another network to our own":   {public, inside, 1},
		"between processes on this machine": {loopback, loopback, 4},
	} {
		if got := Shareable(addrs, c.seen, c.asker); !same(got, addrs[:c.first]) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPlausible(t *testing.T) {
	addrs := parse("/ip4/198.51.100.7/tcp/1", "/ip4/192.168.1.7/tcp/1", "/ip4/10.0.0.7/tcp/1", "/ip6/fd00::7/tcp/1")
	for name, c := range map[string]struct {
		from  netip.Addr
		ours  string
		first int
	}{
		"a stranger, to a public node": {public, "/ip4/203.0.113.1/tcp/1", 1},
		"a stranger, to a home":        {public, "/ip4/192.168.1.9/tcp/1", 2},
		"a peer on our network":        {inside, "/ip4/192.168.1.9/tcp/1", 4},
	} {
		if got := Plausible(slices.Clone(addrs), c.from, parse(c.ours)); !same(got, addrs[:c.first]) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOutward(t *testing.T) {
	const tcp, quic, own, link = "/ip4/198.51.100.1/tcp/1", "/ip4/198.51.100.1/udp/1/quic-v1", "/ip4/127.0.0.1/tcp/1", "/ip6/fe80::7/tcp/1"
	if got := outward(parse(own, tcp, link, quic)); !same(got, parse(quic, tcp)) {
		t.Errorf("got %v; want QUIC, then TCP", got)
	}
	if got := outward(parse(link, own)); !same(got, parse(own)) {
		t.Errorf("got %v; want loopback, for want of anything else", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(bytes.Join(Encode(parse("/ip4/198.51.100.7/udp/1/quic-v1", "/ip6/::1/tcp/1", "/dns4/example.invalid/tcp/1", "/ip4/10.0.0.7/tcp/1")), []byte("\n")))
	f.Fuzz(func(t *testing.T, lines []byte) {
		addrs := Decode(bytes.Split(lines, []byte("\n")), public)
		if len(addrs) > maxAddrs || !same(Decode(Encode(addrs), public), addrs) {
			t.Fatalf("%v cannot be passed on", addrs)
		}
		for _, a := range Plausible(addrs, public, nil) {
			if ip := IP(a); !Supported(a) || IsLocal(ip) || ip.IsLinkLocalUnicast() || ip.IsMulticast() || ip.IsUnspecified() {
				t.Fatalf("a stranger can name %v", a)
			}
		}
	})
}
