package gossip

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/front"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/topics"
	"github.com/delaycast/delaycast/gossip/task"
)

// ErrAddress reports an address that is not a multiaddr of TCP or QUIC.
var ErrAddress = errors.New("write it as /ip4/0.0.0.0/udp/7347/quic-v1 or /ip4/0.0.0.0/tcp/7347")

// Browsers are the transports of package browsers.
type Browsers = p2p.Browsers

// Config describes a [Node].
type Config struct {
	// Key is the node's identity. If it is nil, the node gets a new one.
	Key ed25519.PrivateKey
	// Listen holds multiaddrs. If it is empty, the node listens with QUIC and TCP
	// on every interface, at Port.
	Listen []string
	// Port is the port of the default addresses; 0 is any free one.
	Port int
	// Announce holds the multiaddrs that others should dial, if not those above.
	Announce []string
	// MaxUpload caps the blocks that the node serves, in bytes a second; 0 is no cap.
	MaxUpload int64
	// Role is the part that the node will take in its matches. It decides what the
	// node carries for spectators who cannot be dialled: the host, enough to punch a
	// hole; a relay without a cap, whatever they send.
	Role Role
	// MapPorts asks the router, with UPnP or NAT-PMP, to forward the node's ports.
	MapPorts bool
	// LAN announces the node on the local network with mDNS, and finds others there.
	LAN bool
	// Via names the fronts that a host runs through. It then dials nobody else, and its
	// addresses are those through them, beside any that it announces.
	Via []FrontTicket
	// OnFront hears when one of them begins to carry the host, and why when it stops. It
	// must be set with Via.
	OnFront func(addr string, trouble error)
	// Browsers, if set, lets web pages call a host, a relay or a front on the real network.
	Browsers Browsers
	// ListenUDP, if set, replaces the machine's network. There is then no TCP.
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	// Now is the wall clock that an introducer tells its visitors; time.Now if nil.
	Now func() time.Time
}

// A Node is one libp2p peer. Its methods are safe for concurrent use.
type Node struct {
	cfg     Config
	listen  []ma.Multiaddr
	end     *line.Endpoint
	common  session.Common
	tasks   *task.Group
	router  *topics.Router
	matches *directory
	places  *front.Places
	front   *front.Server  // nil unless the node is one
	through []ma.Multiaddr // its addresses, if it has places
	// firstJoin settles whether a player hides.
	firstJoin sync.Once
}

// NewNode starts a node that does not listen yet.
func NewNode(cfg Config) (*Node, error) {
	listen, err := parseAddrs(cfg.Listen)
	if err != nil {
		return nil, err
	}
	announce, err := parseAddrs(cfg.Announce)
	if err != nil {
		return nil, err
	}
	fronts, err := cfg.frontIDs()
	if err != nil {
		return nil, err
	}
	if cfg.Key == nil {
		if _, cfg.Key, err = ed25519.GenerateKey(rand.Reader); err != nil {
			return nil, err
		}
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if cfg.ListenUDP != nil || !cfg.Role.Introduces() && cfg.Role != Front {
		cfg.Browsers = nil
	}
	circuits := p2p.NoCircuits
	if cfg.Role == Relay && cfg.MaxUpload == 0 {
		circuits = p2p.FullCircuits
	} else if cfg.Role.Introduces() {
		circuits = p2p.PunchCircuits
	}
	host, err := p2p.New(p2p.Config{
		Key: cfg.Key, Announce: announce, ListenUDP: cfg.ListenUDP, Circuits: circuits, UPnP: cfg.MapPorts,
		Fronts: fronts, IsFront: cfg.Role == Front, Browsers: cfg.Browsers, Gathers: cfg.Role == Host, Optional: cfg.Role == Spectator,
	})
	if err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, listen: listen, end: line.NewEndpoint(host, cfg.Key, cfg.MaxUpload, cfg.Now),
		tasks: task.NewGroup(host.Beat.Context()), matches: newDirectory(),
	}
	n.router = topics.NewRouter(n.end, n.tasks, cfg.Role, n.matches.knows)
	host.TunnelWith(front.Tunneller(n.tasks.Context(), n.end))
	if n.places = front.NewPlaces(n.tasks, n.end, slices.Clone(cfg.Via), cfg.OnFront); host.Fronted() {
		n.through = append(n.places.Addrs(), announce...)
	}
	if cfg.Role == Front {
		n.front = front.NewServer(n.tasks.Context(), n.end)
	}
	n.end.Serve(n.tasks, n.answer)
	return n, nil
}

// Listen opens the node's ports. A host calls it once its matches have started, so
// that no early caller is told that there is no such match. A player or a caster
// calls it after its first [Node.Join], which settles whether it hides.
func (n *Node) Listen() error {
	addrs, cfg := n.listen, n.cfg
	if len(addrs) == 0 {
		forms := []string{"/udp/%d/quic-v1", "/tcp/%d"}
		if cfg.ListenUDP != nil {
			forms = forms[:1]
		}
		for _, form := range forms {
			addrs = append(addrs, ma.StringCast("/ip4/0.0.0.0"+fmt.Sprintf(form, cfg.Port)))
			if cfg.ListenUDP == nil { // a machine need not have IPv6
				_ = n.end.P2P.Listen(ma.StringCast("/ip6/::" + fmt.Sprintf(form, cfg.Port)))
			}
		}
	}
	for _, a := range addrs {
		if err := n.end.P2P.Listen(a); err != nil {
			cause := err.Error() // libp2p flattens the error to text
			cause = strings.TrimSuffix(cause[strings.LastIndex(cause, ": ")+1:], "]")
			return fmt.Errorf("cannot listen on %s: %s; stop whatever uses that port, or listen on another address",
				a, strings.TrimSpace(cause))
		}
	}
	if err := n.end.P2P.ListenForPages(); err != nil {
		return fmt.Errorf("cannot share the ports with browsers: %w", err)
	}
	n.places.Keep()
	if cfg.MapPorts {
		n.end.P2P.MapPorts()
	}
	if cfg.LAN {
		if err := n.end.P2P.Discover(); err != nil {
			return fmt.Errorf("cannot look for peers on the local network: %w; do without that", err)
		}
	}
	return nil
}

// AwaitMapping reports whether the router forwards a port, waiting some seconds for
// it. Until then [Node.Addrs] lacks that port.
func (n *Node) AwaitMapping() bool { return n.end.P2P.AwaitMapping() }

func parseAddrs(texts []string) ([]ma.Multiaddr, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		a, ok := p2p.Parse(text)
		if !ok {
			return nil, fmt.Errorf("%q is not an address: %w", text, ErrAddress)
		}
		addrs = append(addrs, a)
	}
	return addrs, nil
}

// Addrs returns the multiaddrs that others should dial.
func (n *Node) Addrs() []string {
	if n.through != nil {
		return p2p.Strings(n.through)
	}
	return p2p.Strings(n.end.P2P.Reachable())
}

// Certs returns what pages need beside [Node.Addrs], as [Peer.Certs].
func (n *Node) Certs() [][]byte {
	certs := [][]byte{n.end.P2P.Cert()}
	for _, via := range n.cfg.Via {
		certs = append(certs, via.Cert())
	}
	if !slices.ContainsFunc(certs, func(cert []byte) bool { return len(cert) > 0 }) {
		return nil
	}
	return certs
}

// AcceptPage takes the WebSocket of a page at from, which has come in at another port. It closes
// conn in the end, unless it returns false.
func (n *Node) AcceptPage(conn net.Conn, from netip.Addr) bool {
	return n.end.P2P.AcceptPage(n.tasks.Context(), conn, from)
}

// Listening returns the multiaddrs that the node listens on, with the ports it got.
func (n *Node) Listening() []string {
	return p2p.Strings(slices.DeleteFunc(n.end.P2P.Network().ListenAddresses(), func(a ma.Multiaddr) bool { return !p2p.Supported(a) }))
}

// Linger waits, for at most ten seconds, while peers are catching up from the node.
func (n *Node) Linger(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for n.end.Budget.Serving(time.Second) {
		if !task.Sleep(ctx, 100*time.Millisecond) {
			return
		}
	}
}

// Beat returns what the node's waits follow while it is crowded.
func (n *Node) Beat() *task.Beat { return &n.end.P2P.Beat }

// Stats returns the node's counters.
func (n *Node) Stats() Stats { return n.end.Ledger.Stats() }

// Sleep stands in for a match that is not started. When a peer asks for it and proves that it
// holds a ticket, the node calls wake, with no lock held, and then looks for the match again.
// Calls of wake may overlap. It must not join the match while an earlier [Match.Close] is under way.
func (n *Node) Sleep(id [16]byte, admission [32]byte, wake func()) {
	n.matches.setAbsent(id, absence{admission: admission, wake: wake})
}

// Bury has the node tell whoever holds a ticket of a match that it has been deleted.
// The noun is what they know it as.
func (n *Node) Bury(id [16]byte, admission [32]byte, noun string) {
	n.matches.setAbsent(id, absence{admission: admission, noun: noun})
}

// Close leaves every match and waits for the node's goroutines.
func (n *Node) Close() error {
	for _, m := range n.matches.close() {
		m.Close()
	}
	n.tasks.Stop()
	return n.end.P2P.Close()
}
