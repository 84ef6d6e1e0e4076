package bare

import (
	"crypto/rand"
	"errors"
	"net"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A Host listens on a free port of its machine.
type Host struct {
	*basichost.BasicHost
	sockets *quicreuse.ConnManager
}

// New starts a host. After an error the bubble is not fit to go on.
func New(m *world.Machine) (*Host, error) {
	key, _, keyErr := crypto.GenerateEd25519Key(rand.Reader)
	store, storeErr := pstoremem.NewPeerstore()
	sockets, socketsErr := quicreuse.NewConnManager(quic.StatelessResetKey{}, quic.TokenGeneratorKey{},
		quicreuse.OverrideListenUDP(func(_ string, addr *net.UDPAddr) (net.PacketConn, error) { return m.ListenUDP(addr) }),
		quicreuse.OverrideSourceIPSelector(func() (quicreuse.SourceIPSelector, error) { return nil, errors.ErrUnsupported }))
	if err := errors.Join(keyErr, storeErr, socketsErr); err != nil {
		return nil, err
	}
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	bus := eventbus.NewBus()
	sw, swarmErr := swarm.NewSwarm(id, store, bus, swarm.WithUDPBlackHoleSuccessCounter(nil))
	transport, transportErr := libp2pquic.NewTransport(key, sockets, nil, nil, nil)
	if err := errors.Join(swarmErr, transportErr, store.AddPrivKey(id, key), store.AddPubKey(id, key.GetPublic())); err != nil {
		return nil, err
	}
	h, err := basichost.NewHost(sw, &basichost.HostOpts{EventBus: bus})
	if err != nil {
		return nil, err
	}
	h.Start()
	return &Host{h, sockets}, errors.Join(sw.AddTransport(transport), sw.Listen(ma.StringCast(m.Addr(0))))
}

// TakeCircuits lets peers reach the host through a relay that it is connected to.
func (h *Host) TakeCircuits() error {
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: yamux.DefaultTransport}}
	security, err := libp2ptls.New(libp2ptls.ID, h.Peerstore().PrivKey(h.ID()), muxers)
	if err != nil {
		return err
	}
	up, err := upgrader.New([]sec.SecureTransport{security}, muxers, nil, nil, nil)
	if err != nil {
		return err
	}
	return client.AddTransport(h, up)
}

// Info returns how to dial the host.
func (h *Host) Info() peer.AddrInfo {
	return peer.AddrInfo{ID: h.ID(), Addrs: h.Addrs()}
}

// Close stops the host.
func (h *Host) Close() error { return errors.Join(h.BasicHost.Close(), h.sockets.Close()) }
