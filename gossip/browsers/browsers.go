package browsers

import (
	"net"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	libp2pwebrtc "github.com/libp2p/go-libp2p/p2p/transport/webrtc"
	"github.com/libp2p/go-libp2p/p2p/transport/websocket"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

// Transports is the value for a node's Browsers.
var Transports gossip.Browsers = transports{}

type transports struct{}

func (transports) Security(key crypto.PrivKey, muxers []upgrader.StreamMuxer) (sec.SecureTransport, error) {
	return noise.New(noise.ID, key, muxers)
}

func (transports) Open(ports p2p.Ports) ([]transport.Transport, error) {
	direct, err := libp2pwebrtc.New(ports.Key, nil, nil, ports.Resources, func(network string, addr *net.UDPAddr) (net.PacketConn, error) {
		socket, err := ports.UDP.SharedNonQUICPacketConn(network, addr)
		if err != nil {
			return nil, err
		}
		return newMirror(socket), nil
	})
	if err != nil {
		return nil, err
	}
	sockets, err := websocket.New(ports.Upgrader, ports.Resources, ports.TCP)
	if err != nil {
		return nil, err
	}
	return []transport.Transport{listenOnly{direct}, listenOnly{sockets}}, nil
}

// Nodes have better ways to each other.
type listenOnly struct{ transport.Transport }

func (listenOnly) CanDial(ma.Multiaddr) bool { return false }
