package p2p

import (
	"net/netip"
	"slices"
	"strings"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	// maxAddrs bounds the addresses kept for one peer.
	maxAddrs    = 8
	maxAddrSize = 320
)

// IP returns the address that a multiaddr starts with. It is invalid for a name.
func IP(a ma.Multiaddr) netip.Addr {
	ip, err := manet.ToIP(a)
	if err != nil {
		return netip.Addr{}
	}
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func private(ip netip.Addr) bool { return ip.IsPrivate() || carrierNAT.Contains(ip) }

// IsLocal reports whether ip is on our side of any router.
func IsLocal(ip netip.Addr) bool { return ip.IsLoopback() || private(ip) }

// Local returns the addresses that are on some local network.
func Local(addrs []ma.Multiaddr) []ma.Multiaddr {
	return slices.DeleteFunc(slices.Clone(addrs), func(a ma.Multiaddr) bool { return !IsLocal(IP(a)) })
}

// Decode parses the addresses that a peer sent, and drops those that no node
// should be made to dial: anything but TCP and QUIC, names, which could resolve to
// anything, link-local and multicast addresses, and loopback unless the peer at from is on this machine.
func Decode(encoded [][]byte, from netip.Addr) []ma.Multiaddr {
	var addrs []ma.Multiaddr
	for _, b := range encoded[:min(len(encoded), maxAddrs)] {
		if len(b) > maxAddrSize {
			continue
		}
		a, err := ma.NewMultiaddrBytes(b)
		if err != nil || !Supported(a) {
			continue
		}
		if ip := IP(a); ip.IsGlobalUnicast() || ip.IsLoopback() && from.IsLoopback() {
			addrs = append(addrs, a)
		}
	}
	return addrs
}

// DecodeOwn is Decode for the addresses that a peer gives for itself. A name stands
// for the address that the peer is at.
func DecodeOwn(encoded [][]byte, from netip.Addr) []ma.Multiaddr {
	encoded = slices.Clone(encoded[:min(len(encoded), maxAddrs)])
	at, atErr := manet.FromIP(from.AsSlice())
	for i, b := range encoded {
		if a, err := ma.NewMultiaddrBytes(b); err == nil && atErr == nil && Supported(a) && !IP(a).IsValid() {
			encoded[i] = at.Encapsulate(a[1:]).Bytes()
		}
	}
	return Decode(encoded, from)
}

// Supported reports whether a is a machine's address or name, then TCP or QUIC.
func Supported(a ma.Multiaddr) bool {
	if len(a) < 2 || !slices.Contains([]int{ma.P_IP4, ma.P_IP6, ma.P_DNS, ma.P_DNS4, ma.P_DNS6}, a[0].Code()) {
		return false
	}
	return len(a) == 2 && a[1].Code() == ma.P_TCP || len(a) == 3 && a[1].Code() == ma.P_UDP && a[2].Code() == ma.P_QUIC_V1
}

// Encode is the reverse of Decode.
func Encode(addrs []ma.Multiaddr) [][]byte {
	var encoded [][]byte
	for _, a := range addrs[:min(len(addrs), maxAddrs)] {
		encoded = append(encoded, a.Bytes())
	}
	return encoded
}

// Shareable returns those of a peer's addresses that may be told to asker. The
// peer was seen at seen. Its private addresses go only to those who can use them:
// peers on our own network, or behind the same router.
func Shareable(addrs []ma.Multiaddr, seen, asker netip.Addr) []ma.Multiaddr {
	return slices.DeleteFunc(slices.Clone(addrs), func(a ma.Multiaddr) bool {
		switch ip := IP(a); {
		case ip.IsLoopback():
			return !asker.IsLoopback()
		case private(ip):
			return (seen != asker || !seen.IsValid()) && (!IsLocal(seen) || !IsLocal(asker))
		}
		return false
	})
}

// Tellable returns those of our own addresses that a spectator at asker may be told.
func Tellable(ours []ma.Multiaddr, asker netip.Addr) []ma.Multiaddr {
	return slices.DeleteFunc(slices.Clone(ours), func(a ma.Multiaddr) bool { return IsLocal(IP(a)) && !IsLocal(asker) })
}

// Plausible drops the private addresses that a public peer named, unless they are
// near one of ours. So a stranger cannot aim us at an arbitrary inside network.
func Plausible(addrs []ma.Multiaddr, from netip.Addr, ours []ma.Multiaddr) []ma.Multiaddr {
	return slices.DeleteFunc(addrs, func(a ma.Multiaddr) bool {
		ip := IP(a)
		if !private(ip) || IsLocal(from) {
			return false
		}
		near, _ := ip.Prefix(ip.BitLen() / 2)
		return !slices.ContainsFunc(ours, func(own ma.Multiaddr) bool { return near.Contains(IP(own)) })
	})
}

// outward picks a node's own addresses for others, given the most useful first. It puts
// QUIC first, and keeps loopback only if there is nothing else.
func outward(addrs []ma.Multiaddr) []ma.Multiaddr {
	addrs = slices.DeleteFunc(slices.Clone(addrs), func(a ma.Multiaddr) bool {
		return !Supported(a) || IP(a).IsLinkLocalUnicast()
	})
	loopback := func(a ma.Multiaddr) bool { return IP(a).IsLoopback() }
	if slices.ContainsFunc(addrs, func(a ma.Multiaddr) bool { return !loopback(a) }) {
		addrs = slices.DeleteFunc(addrs, loopback)
	}
	// The best keep their TCP, for callers who cannot use UDP.
	quicFirst := func(a, b ma.Multiaddr) int { return len(b) - len(a) }
	slices.SortStableFunc(addrs[min(len(addrs), maxAddrs/2):], quicFirst)
	addrs = addrs[:min(len(addrs), maxAddrs)]
	slices.SortStableFunc(addrs, quicFirst)
	return addrs
}

// Strings returns addrs as text.
func Strings(addrs []ma.Multiaddr) []string {
	texts := make([]string, len(addrs))
	for i, a := range addrs {
		texts[i] = a.String()
	}
	return texts
}

// Parse reads a multiaddr, and reports whether it is [Supported].
func Parse(text string) (ma.Multiaddr, bool) {
	a, err := ma.NewMultiaddr(strings.TrimSpace(text))
	return a, err == nil && Supported(a)
}

// ParseHost is [Parse] for a host's address, which may also lead through a front.
func ParseHost(text string) (ma.Multiaddr, bool) {
	a, ok := Parse(text)
	_, _, fronted := SplitFront(a)
	return a, ok || fronted
}
