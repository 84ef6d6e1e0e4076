package p2p

import (
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/p2p/transport/tcpreuse"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/delaycast/delaycast/gossip/task"
)

// dialTimeout is short because callers retry, and a fresh attempt gets through
// sooner after an outage than an old one's next retransmission.
const dialTimeout = 3 * time.Second

// Config describes a host.
type Config struct {
	Key ed25519.PrivateKey
	// Announce, if not empty, replaces the addresses that the host listens on in
	// what it tells others.
	Announce []ma.Multiaddr
	// ListenUDP, if set, replaces the machine's network. There is then no TCP.
	ListenUDP func(*net.UDPAddr) (net.PacketConn, error)
	// Gathers lets packets wait for the beat while many come.
	Gathers  bool
	Circuits Circuits
	// Optional says that callers have others to turn to, so that a thin uplink may refuse them.
	Optional bool
	// UPnP asks the router to forward the host's ports.
	UPnP bool
	// Fronts are those that the host runs through, and IsFront says that it is one itself.
	Fronts  []peer.ID
	IsFront bool
	// Browsers, if set, lets pages call.
	Browsers Browsers
}

// A Host is a libp2p host and the parts that must be closed with it.
type Host struct {
	*basichost.BasicHost
	traversal
	Handshakes Handshakes
	// Beat is kept while packets wait for it.
	Beat       task.Beat
	swarm      *swarm.Swarm
	store      vettedStore
	spares     spares
	circuits   circuitTransport
	announce   []ma.Multiaddr
	interfaces interfaces
	upnp       basichost.NATManager
	pmp        portMap
	lan        lanPeers
	browsers   bool
	parts      []io.Closer // in order of creation
}

// New starts a host that does not listen yet.
func New(cfg Config) (*Host, error) {
	h := &Host{announce: cfg.Announce, browsers: cfg.Browsers != nil}
	h.store.fronts = cfg.Fronts
	h.allowed, h.lan.peers = map[peer.ID]int{}, map[peer.ID]peer.AddrInfo{}
	if err := h.build(cfg); err != nil {
		return nil, errors.Join(fmt.Errorf("starting libp2p: %w", err), h.Close())
	}
	return h, nil
}

func (h *Host) build(cfg Config) error {
	key, err := crypto.UnmarshalEd25519PrivateKey(cfg.Key)
	if err != nil {
		return err
	}
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return err
	}
	store, err := pstoremem.NewPeerstore()
	if err != nil {
		return err
	}
	h.store.Peerstore, h.parts = store, append(h.parts, store)
	if err := errors.Join(store.AddPrivKey(id, key), store.AddPubKey(id, key.GetPublic())); err != nil {
		return err
	}
	resources, err := newResourceManager(cfg)
	if err != nil {
		return err
	}
	h.parts = append(h.parts, resources)
	sockets, err := h.newSockets(cfg, resources)
	if err != nil {
		return err
	}
	h.parts = append(h.parts, sockets)
	if h.Fronted() { // each tunnel is a stream of the connection that we dial
		sockets.ClientConfig().MaxIncomingStreams += MaxTunnels
	}

	bus := eventbus.NewBus()
	sw, err := h.newSwarm(id, bus, resources)
	if err != nil {
		return err
	}
	h.swarm, h.parts = sw, append(h.parts, sw, &h.spares)

	opts := &basichost.HostOpts{EventBus: bus, UserAgent: "delaycast", DisableSignedPeerRecord: true}
	// These go to whoever connects, in identify, and to whoever reserves a circuit.
	opts.AddrsFactory = func(addrs []ma.Multiaddr) []ma.Multiaddr {
		if len(cfg.Announce) > 0 {
			addrs = cfg.Announce
		}
		return h.store.admit(addrs)
	}
	if cfg.UPnP {
		opts.NATManager = func(n network.Network) basichost.NATManager {
			h.upnp = basichost.NewNATManager(n)
			return h.upnp
		}
	}
	if h.BasicHost, err = basichost.NewHost(sw, opts); err != nil {
		return err
	}
	h.parts = append(h.parts, h.BasicHost)
	h.Start()
	if err := h.addTransports(key, sockets, cfg); err != nil {
		return err
	}
	return h.startCircuits(cfg.Circuits)
}

func (h *Host) newSwarm(id peer.ID, bus event.Bus, resources network.ResourceManager) (*swarm.Swarm, error) {
	// Black-hole detection would read a run of undialable spectators as a broken
	// network, and stop dialling.
	return swarm.NewSwarm(id, &h.store, bus, swarm.WithResourceManager(resources), swarm.WithDialRanker(ipv4First),
		swarm.WithDialTimeout(dialTimeout), swarm.WithDialTimeoutLocal(dialTimeout),
		swarm.WithUDPBlackHoleSuccessCounter(nil), swarm.WithIPv6BlackHoleSuccessCounter(nil))
}

func (h *Host) addTransports(key crypto.PrivKey, sockets *quicreuse.ConnManager, cfg Config) error {
	sw := h.swarm
	overQUIC, err := libp2pquic.NewTransport(key, sockets, nil, nil, sw.ResourceManager())
	if err != nil {
		return err
	}
	if err := sw.AddTransport(overQUIC); err != nil {
		return err
	}
	h.spares.transports = append(h.spares.transports, overQUIC)
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	security, err := libp2ptls.New(libp2ptls.ID, key, muxers)
	if err != nil {
		return err
	}
	securities := []sec.SecureTransport{security}
	if h.browsers { // pages have no TLS of their own
		noise, err := cfg.Browsers.Security(key, muxers)
		if err != nil {
			return err
		}
		securities = append(securities, noise)
	}
	up, err := upgrader.New(securities, muxers, nil, sw.ResourceManager(), nil)
	if err != nil {
		return err
	}
	if err := h.circuits.start(h, up); err != nil || cfg.ListenUDP != nil {
		return err
	}
	// With port reuse, a second host could bind the first one's port unnoticed.
	ports, transports := Ports{Key: key, Resources: sw.ResourceManager(), Upgrader: up, UDP: sockets}, []transport.Transport{}
	if h.browsers {
		ports.TCP = tcpreuse.NewConnMgr(false, up)
		if transports, err = cfg.Browsers.Open(ports); err != nil {
			return err
		}
	}
	overTCP, err := tcp.NewTCPTransport(up, sw.ResourceManager(), ports.TCP, tcp.DisableReuseport())
	if err != nil {
		return err
	}
	h.spares.transports = append(h.spares.transports, overTCP)
	for _, t := range append(transports, overTCP) {
		err = errors.Join(err, sw.AddTransport(t))
	}
	return err
}

// newSockets returns the manager of QUIC's sockets. Its keys come from the host's,
// so that a restarted host resets its old connections at their first packet.
func (h *Host) newSockets(cfg Config, resources network.ResourceManager) (*quicreuse.ConnManager, error) {
	derived, err := hkdf.Key(sha256.New, cfg.Key.Seed(), nil, "delaycast/1/quic", 64)
	if err != nil {
		return nil, err
	}
	opts := []quicreuse.Option{
		quicreuse.VerifySourceAddress(resources.VerifySourceAddress),
		// A handshake counts against the limits from its first packet.
		quicreuse.ConnContext(func(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
			if cfg.Optional && !h.Handshakes.answer(time.Now()) {
				return ctx, errBusy
			}
			addr, err := quicreuse.ToQuicMultiaddr(client.RemoteAddr, quic.Version1)
			if err != nil {
				return ctx, err
			}
			scope, err := resources.OpenConnection(network.DirInbound, false, addr)
			if err != nil {
				return ctx, err
			}
			context.AfterFunc(ctx, scope.Done)
			return network.WithConnManagementScope(ctx, scope), nil
		}),
	}
	if cfg.ListenUDP != nil {
		source := &soleSource{}
		opts = append(opts,
			quicreuse.OverrideListenUDP(func(_ string, addr *net.UDPAddr) (net.PacketConn, error) {
				source.ip.CompareAndSwap(nil, &addr.IP)
				return cfg.ListenUDP(addr)
			}),
			quicreuse.OverrideSourceIPSelector(func() (quicreuse.SourceIPSelector, error) { return source, nil }))
	} else if cfg.Gathers {
		opts = append(opts, quicreuse.OverrideListenUDP(h.listenGathering))
	}
	return quicreuse.NewConnManager(quic.StatelessResetKey(derived[:32]), quic.TokenGeneratorKey(derived[32:]), opts...)
}

// soleSource stands in for the machine's routing table where that does not apply, so
// that calls go out from the socket that listens. A punched hole leads to no other.
type soleSource struct{ ip atomic.Pointer[net.IP] }

func (s *soleSource) PreferredSourceIPForDestination(*net.UDPAddr) (net.IP, error) {
	if ip := s.ip.Load(); ip != nil {
		return *ip, nil
	}
	return net.IPv4zero, nil
}

// Dial returns a connection to a peer, without libp2p's back-off, which starts at five
// seconds: every caller has its own. Forcing a direct dial would skip it too, but
// panics in v0.54 if the host is closed at that moment.
func (h *Host) Dial(ctx context.Context, to peer.ID) (network.Conn, error) {
	h.swarm.Backoff().Clear(to)
	began := time.Now()
	conn, err := h.swarm.DialPeer(ctx, to)
	if err == nil && !conn.Stat().Opened.Before(began) {
		go func() { // it ends with the connection at the latest
			if <-h.IDService().IdentifyWait(conn); !conn.IsClosed() {
				h.Handshakes.greeted(time.Since(began))
			}
		}()
	}
	return conn, err
}

// Close stops the host and waits for its goroutines.
func (h *Host) Close() error {
	errs := []error{h.stopPunching()}
	for _, part := range slices.Backward(h.parts) {
		errs = append(errs, part.Close())
	}
	return errors.Join(errs...)
}

// PeerID returns the libp2p name of a key.
func PeerID(key ed25519.PublicKey) (peer.ID, error) {
	public, err := crypto.UnmarshalEd25519PublicKey(key)
	if err != nil {
		return "", err
	}
	return peer.IDFromPublicKey(public)
}
