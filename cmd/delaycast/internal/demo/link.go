package demo

import (
	"net"
	"sync/atomic"
)

// A link is one node's network cable. While it is down, packets vanish both ways
// and nobody is told.
type link struct{ down atomic.Bool }

func (l *link) listen(addr *net.UDPAddr) (net.PacketConn, error) {
	// A node may ask for a socket on every interface to dial from.
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port})
	if err != nil {
		return nil, err
	}
	return socket{conn, conn, l}, nil
}

// A socket embeds only the plain interface: given the real thing's other methods,
// QUIC would send past ReadFrom and WriteTo.
type socket struct {
	net.PacketConn
	udp  *net.UDPConn
	link *link
}

func (s socket) ReadFrom(p []byte) (int, net.Addr, error) {
	for {
		n, from, err := s.udp.ReadFrom(p)
		if err != nil || !s.link.down.Load() {
			return n, from, err
		}
	}
}

func (s socket) WriteTo(p []byte, to net.Addr) (int, error) {
	if s.link.down.Load() {
		return len(p), nil
	}
	return s.udp.WriteTo(p, to)
}

func (s socket) SetReadBuffer(size int) error  { return s.udp.SetReadBuffer(size) }
func (s socket) SetWriteBuffer(size int) error { return s.udp.SetWriteBuffer(size) }
