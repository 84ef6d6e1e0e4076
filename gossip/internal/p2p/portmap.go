package p2p

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-netroute"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// UPnP is libp2p's. NAT-PMP is asked for here, because libp2p v0.54 cannot find the
// gateway for it: it asks go-netroute for a route to 0.0.0.0, which that refuses.

const (
	// mappingWait is how long a router is given to map a port. Looking for one that
	// speaks UPnP takes ten seconds.
	mappingWait = 15 * time.Second
	pmpLease    = 10 * time.Minute
	pmpTimeout  = 2 * time.Second
)

// A portMap keeps a host's ports mapped with NAT-PMP, until it is closed.
type portMap struct {
	stop context.CancelFunc
	done chan struct{}

	mu      sync.Mutex
	outside []ma.Multiaddr
}

// MapPorts starts to map the ports that the host listens on.
func (h *Host) MapPorts() {
	ctx, stop := context.WithCancel(context.Background())
	p := &h.pmp
	p.stop, p.done = stop, make(chan struct{})
	h.parts = append(h.parts, p)
	go func() {
		defer close(p.done)
		for ctx.Err() == nil {
			outside := askNATPMP(h.listening4())
			p.mu.Lock()
			p.outside = outside
			p.mu.Unlock()
			select {
			case <-ctx.Done():
			case <-time.After(pmpLease / 3):
			}
		}
	}()
}

// Close lets the mappings run out.
func (p *portMap) Close() error {
	p.stop()
	<-p.done
	return nil
}

// askNATPMP asks for the same ports outside, so that tickets outlast a restart.
func askNATPMP(listening []ma.Multiaddr) (outside []ma.Multiaddr) {
	routes, err := netroute.New()
	if err != nil {
		return nil
	}
	_, gateway, _, err := routes.Route(net.IPv4(192, 0, 2, 1)) // any outside address; nothing is sent to it
	if err != nil || gateway == nil {
		return nil
	}
	router := natpmp.NewClientWithTimeout(gateway, pmpTimeout)
	public, err := router.GetExternalAddress()
	if err != nil {
		return nil
	}
	ip := net.IP(public.ExternalIPAddress[:])
	for _, a := range listening {
		port := int(a[1].RawValue()[0])<<8 | int(a[1].RawValue()[1])
		mapping, err := router.AddPortMapping(a[1].Protocol().Name, port, port, int(pmpLease.Seconds()))
		if err != nil {
			continue
		}
		var addr net.Addr = &net.TCPAddr{IP: ip, Port: int(mapping.MappedExternalPort)}
		if a[1].Code() == ma.P_UDP {
			addr = &net.UDPAddr{IP: ip, Port: int(mapping.MappedExternalPort)}
		}
		if mapped, err := manet.FromNetAddr(addr); err == nil && ip.IsGlobalUnicast() {
			outside = append(outside, append(mapped, a[2:]...))
		}
	}
	return outside
}

func (h *Host) listening4() []ma.Multiaddr {
	return slices.DeleteFunc(h.Network().ListenAddresses(), func(a ma.Multiaddr) bool {
		return !Supported(a) || !IP(a).Is4() || IP(a).IsLoopback()
	})
}

// mapped asks the mappers themselves: libp2p's list follows only every few seconds.
func (h *Host) mapped() []ma.Multiaddr {
	h.pmp.mu.Lock()
	addrs := slices.Clone(h.pmp.outside)
	h.pmp.mu.Unlock()
	if h.upnp != nil && len(addrs) == 0 {
		for _, a := range h.listening4() {
			if outside := h.upnp.GetMapping(a); outside != nil && IP(outside).IsGlobalUnicast() {
				addrs = append(addrs, outside)
			}
		}
	}
	slices.SortFunc(addrs, ma.Multiaddr.Compare)
	return addrs
}

// AwaitMapping reports whether the router maps a port in time.
func (h *Host) AwaitMapping() bool {
	for deadline := time.Now().Add(mappingWait); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if len(h.mapped()) > 0 {
			time.Sleep(200 * time.Millisecond) // for the other transport's
			return true
		}
	}
	return false
}
