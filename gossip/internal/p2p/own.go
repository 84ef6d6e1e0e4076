package p2p

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// This file finds the addresses at which others can reach us. libp2p's own list is in no
// useful order, and is up to a minute old.

// interfaceAge is how long a reading of the machine's interfaces is used.
const interfaceAge = 2 * time.Second

// An ownIP is an address of one of the machine's interfaces.
type ownIP struct {
	netip.Addr
	// outbound says that the default route leaves from it.
	outbound bool
	// inward says that its interface has no link, or leads only to containers.
	inward bool
}

type interfaces struct {
	mu     sync.Mutex
	ips    []netip.Addr
	readAt time.Time
}

// current returns the machine's addresses, the likeliest to be of use first.
func (c *interfaces) current() []netip.Addr {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= interfaceAge {
		c.ips, c.readAt = rankIPs(readInterfaces()), time.Now()
	}
	return c.ips
}

func readInterfaces() (ips []ownIP) {
	outbound := []netip.Addr{sourceFor("192.0.2.1:9"), sourceFor("[2001:db8::1]:9")}
	list, err := net.Interfaces()
	if err != nil { // some sandboxes forbid it
		return []ownIP{{Addr: outbound[0]}, {Addr: outbound[1]}, {Addr: netip.MustParseAddr("127.0.0.1")}}
	}
	bridges := []string{"docker", "br-", "veth", "virbr", "cni", "podman", "lxc", "lxd", "vEthernet", "vmnet", "vboxnet"}
	for _, face := range list {
		inward := face.Flags&net.FlagRunning == 0 || slices.ContainsFunc(bridges, func(b string) bool { return strings.HasPrefix(face.Name, b) })
		addrs, _ := face.Addrs() // one that has just gone has none
		for _, a := range addrs {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil && face.Flags&net.FlagUp != 0 {
				ips = append(ips, ownIP{prefix.Addr(), slices.Contains(outbound, prefix.Addr()), inward})
			}
		}
	}
	return ips
}

// sourceFor asks the routing table which address would be used. No packet is sent.
func sourceFor(to string) netip.Addr {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(to)))
	if err != nil {
		return netip.Addr{}
	}
	defer func() { _ = conn.Close() }() // nothing was written
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
}

// rankIPs orders addresses by their use to others. The two families take turns, so that
// a dozen temporary IPv6 addresses do not push out the one of IPv4.
func rankIPs(ips []ownIP) []netip.Addr {
	const inward = 3
	class := func(ip ownIP) int {
		switch {
		case ip.outbound:
			return 0
		case ip.inward || !ip.IsGlobalUnicast():
			return inward
		case private(ip.Addr):
			return 2
		}
		return 1
	}
	ips = slices.DeleteFunc(slices.Clone(ips), func(ip ownIP) bool { return !ip.IsValid() })
	slices.SortStableFunc(ips, func(a, b ownIP) int { return class(a) - class(b) })
	turn, taken := map[netip.Addr]int{}, map[bool]int{}
	var ranked []netip.Addr
	for _, ip := range ips {
		if _, again := turn[ip.Addr]; again {
			continue
		}
		if turn[ip.Addr] = taken[ip.Is4()]; class(ip) == inward {
			turn[ip.Addr] += len(ips)
		}
		taken[ip.Is4()]++
		ranked = append(ranked, ip.Addr)
	}
	slices.SortStableFunc(ranked, func(a, b netip.Addr) int { return turn[a] - turn[b] })
	return ranked
}

// spell returns addresses that are listened on, with each wildcard spelled out.
func (h *Host) spell(listening []ma.Multiaddr) []ma.Multiaddr {
	var addrs, wildcards []ma.Multiaddr
	all := slices.DeleteFunc(slices.Clone(listening), func(a ma.Multiaddr) bool { return !Supported(a) })
	slices.SortFunc(all, func(a, b ma.Multiaddr) int { return cmp.Or(len(b)-len(a), a.Compare(b)) })
	for _, a := range all {
		if IP(a).IsUnspecified() {
			wildcards = append(wildcards, a)
		} else {
			addrs = append(addrs, a)
		}
	}
	if len(wildcards) == 0 {
		return addrs
	}
	for _, ip := range h.interfaces.current() {
		at, err := manet.FromIP(ip.AsSlice())
		for _, a := range wildcards {
			if err == nil && IP(a).Is4() == ip.Is4() {
				addrs = append(addrs, at.Encapsulate(a[1:]))
			}
		}
	}
	return addrs
}

// Own returns addresses that show which networks the host is on, even if it is hidden.
func (h *Host) Own() []ma.Multiaddr {
	if listened := h.store.hidden.Load(); listened != nil {
		return h.spell(*listened)
	}
	return h.Reachable()
}

// Reachable returns the addresses that others should dial, mapped ports first.
func (h *Host) Reachable() []ma.Multiaddr {
	if h.Hidden() {
		return nil
	}
	addrs, own := h.mapped(), h.announce
	if len(own) == 0 {
		own = h.spell(h.swarm.ListenAddresses())
	}
	for _, a := range own {
		if !slices.ContainsFunc(addrs, a.Equal) {
			addrs = append(addrs, a)
		}
	}
	return outward(addrs)
}
