package gossip

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/task"
)

// ErrAddress reports an address that is not a multiaddr of TCP or QUIC.
var ErrAddress = errors.New("write it as /ip4/0.0.0.0/udp/7347/quic-v1 or /ip4/0.0.0.0/tcp/7347")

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
	// ListenUDP, if set, replaces the machine's network. There is then no TCP.
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	// Now is the wall clock that an introducer tells its visitors; time.Now if nil.
	Now func() time.Time
}

// A Node is one libp2p peer. Its methods are safe for concurrent use.
type Node struct {
	cfg       Config
	listen    []ma.Multiaddr
	host      *p2p.Host
	budget    *upload.Budget
	now       func() time.Time
	conns     *connections
	ledger    ledger
	fetches   chan struct{} // one token for each bulk stream that we read
	dialable  atomic.Bool   // a neighbour has dialled us
	closing   atomic.Bool
	tasks     *task.Group
	topics    sync.Map // the names of those that our matches have
	absent    absentMatches
	firstJoin sync.Once

	mu      sync.Mutex
	matches map[[16]byte]*Match
	pubsub  *pubsub.PubSub // started with the first topic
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
	if cfg.Key == nil {
		if _, cfg.Key, err = ed25519.GenerateKey(rand.Reader); err != nil {
			return nil, err
		}
	}
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	circuits := p2p.NoCircuits
	if cfg.Role == Relay && cfg.MaxUpload == 0 {
		circuits = p2p.FullCircuits
	} else if cfg.Role.introduces() {
		circuits = p2p.PunchCircuits
	}
	host, err := p2p.New(p2p.Config{Key: cfg.Key, Announce: announce, ListenUDP: cfg.ListenUDP, Circuits: circuits, UPnP: cfg.MapPorts})
	if err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, listen: listen, host: host, budget: upload.New(cfg.MaxUpload), now: cfg.Now, conns: newConnections(host.Network()),
		fetches: make(chan struct{}, fetchStreams), tasks: task.NewGroup(context.Background()),
		matches: map[[16]byte]*Match{},
	}
	n.tasks.TryGo(n.conns.reap)
	// Every version of every lane is answered, so that one we do not speak can be
	// refused in words.
	host.SetStreamHandlerMatch(laneID(laneMesh), func(id protocol.ID) bool {
		return strings.HasPrefix(string(id), protocolPrefix)
	}, func(s network.Stream) {
		if !n.tasks.TryGo(func(ctx context.Context) { n.answer(ctx, s) }) {
			_ = s.Reset() // the node is closing
		}
	})
	return n, nil
}

// Listen opens the node's ports. A host calls it once its matches have started, so
// that no early caller is told that there is no such match.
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
				_ = n.host.Network().Listen(ma.StringCast("/ip6/::" + fmt.Sprintf(form, cfg.Port)))
			}
		}
	}
	for _, a := range addrs {
		if err := n.host.Network().Listen(a); err != nil {
			cause := err.Error() // libp2p flattens the error to text
			cause = strings.TrimSuffix(cause[strings.LastIndex(cause, ": ")+1:], "]")
			return fmt.Errorf("cannot listen on %s: %s; stop whatever uses that port, or listen on another address",
				a, strings.TrimSpace(cause))
		}
	}
	if cfg.MapPorts {
		n.host.MapPorts()
	}
	if cfg.LAN {
		if err := n.host.Discover(); err != nil {
			return fmt.Errorf("cannot look for peers on the local network: %w; do without that", err)
		}
	}
	return nil
}

// AwaitMapping reports whether the router forwards a port, waiting some seconds for
// it. Until then [Node.Addrs] lacks that port.
func (n *Node) AwaitMapping() bool { return n.host.AwaitMapping() }

func parseAddrs(texts []string) ([]ma.Multiaddr, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		a, err := ma.NewMultiaddr(strings.TrimSpace(text))
		if err != nil || !p2p.Supported(a) {
			return nil, fmt.Errorf("%q is not an address: %w", text, ErrAddress)
		}
		addrs = append(addrs, a)
	}
	return addrs, nil
}

// Addrs returns the multiaddrs that others should dial.
func (n *Node) Addrs() []string { return addrStrings(n.addrs()) }

// Listening returns the multiaddrs that the node listens on, with the ports it got.
func (n *Node) Listening() []string {
	return addrStrings(slices.DeleteFunc(n.host.Network().ListenAddresses(), func(a ma.Multiaddr) bool { return !p2p.Supported(a) }))
}

func (n *Node) addrs() []ma.Multiaddr { return n.host.Reachable() }

func addrStrings(addrs []ma.Multiaddr) []string {
	texts := make([]string, len(addrs))
	for i, a := range addrs {
		texts[i] = a.String()
	}
	return texts
}

// Close leaves every match and waits for the node's goroutines.
func (n *Node) Close() error {
	n.closing.Store(true)
	n.mu.Lock()
	matches := make([]*Match, 0, len(n.matches))
	for _, m := range n.matches {
		matches = append(matches, m)
	}
	n.mu.Unlock()
	for _, m := range matches {
		m.Close()
	}
	n.tasks.Stop()
	return n.host.Close()
}

// A Peer is a node whose key and addresses are known from a ticket or the log.
type Peer struct {
	Key   ed25519.PublicKey
	Addrs []string
}

// info ignores the addresses that this version cannot dial.
func (p Peer) info() (peer.AddrInfo, error) {
	id, err := p2p.PeerID(p.Key)
	info := peer.AddrInfo{ID: id}
	for _, text := range p.Addrs {
		if addrs, err := parseAddrs([]string{text}); err == nil {
			info.Addrs = append(info.Addrs, addrs...)
		}
	}
	return info, err
}
