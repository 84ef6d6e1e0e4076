package p2p

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcpreuse"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Browsers are the parts of libp2p that only web pages need.
type Browsers interface {
	Security(crypto.PrivKey, []upgrader.StreamMuxer) (sec.SecureTransport, error)
	// Open returns the transports for webrtc-direct and WebSocket.
	Open(Ports) ([]transport.Transport, error)
}

// Ports are what those transports share with the host's own.
type Ports struct {
	Key       crypto.PrivKey
	Resources network.ResourceManager
	Upgrader  transport.Upgrader
	UDP       *quicreuse.ConnManager
	TCP       *tcpreuse.ConnMgr
}

var (
	directSuffix = ma.StringCast("/webrtc-direct")
	socketSuffix = ma.StringCast("/ws")
)

// ListenForPages shares each port that the host listens on, if it has [Browsers].
func (h *Host) ListenForPages() (err error) {
	for _, a := range h.swarm.ListenAddresses() {
		if !h.browsers || !Supported(a) {
			continue
		} else if a[1].Code() == ma.P_TCP {
			err = errors.Join(err, h.swarm.Listen(ma.Join(a, socketSuffix)))
		} else {
			err = errors.Join(err, h.swarm.Listen(ma.Join(a[:2:2], directSuffix)))
		}
	}
	return err
}

// Cert returns the multihash of the certificate that the host shows over webrtc-direct, or nil. It follows from the host's key.
func (h *Host) Cert() []byte {
	for _, a := range h.swarm.ListenAddresses() {
		if last := a[len(a)-1]; last.Code() == ma.P_CERTHASH {
			return last.RawValue()
		}
	}
	return nil
}

// AcceptPage takes a connection from a page at from, which has come in at some other port. It
// closes conn with the connection, unless it returns false.
func (h *Host) AcceptPage(ctx context.Context, conn net.Conn, from netip.Addr) bool {
	remote, err := manet.FromNetAddr(net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0)))
	return h.browsers && err == nil && h.circuits.arrivals.take(ctx, pipeConn{conn, tunnelsAddr, remote})
}
