package springnet

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/delaycast/delaycast/node"
)

// Resolve looks up an address that the user gave.
func Resolve(address string) (netip.AddrPort, error) {
	a, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return netip.AddrPort{}, fmt.Errorf("%w: the game's address %q: %w", node.ErrInvalid, address, err)
	}
	// The engine listens on IPv4 loopback unless told otherwise, and so does a bare port here.
	if a.IP == nil {
		a.IP = net.IPv4(127, 0, 0, 1)
	}
	return unmap(a.AddrPort()), nil
}

func unmap(a netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(a.Addr().Unmap(), a.Port()) }

// A Socket is a UDP socket. It is never connected, so it outlives a change of the
// machine's address and a peer that is not there yet.
type Socket struct{ *net.UDPConn }

// Listen opens the socket that a game connects to.
func Listen(address string) (Socket, error) {
	a, err := Resolve(address)
	if err != nil {
		return Socket{}, err
	}
	return listen("udp", a)
}

// Towards opens a socket from which to talk to a server.
func Towards(server netip.AddrPort) (Socket, error) {
	switch {
	case server.Addr().IsLoopback():
		return listen("udp", netip.AddrPortFrom(server.Addr(), 0))
	case server.Addr().Is4():
		return listen("udp4", netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
	}
	return listen("udp6", netip.AddrPortFrom(netip.IPv6Unspecified(), 0))
}

func listen(network string, a netip.AddrPort) (Socket, error) {
	conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(a))
	if err != nil {
		return Socket{}, fmt.Errorf("opening a port for the game: %w", err)
	}
	_ = conn.SetReadBuffer(1 << 20) // a smaller one only costs resends
	return Socket{conn}, nil
}

// Send treats a failure as the loss of a datagram, which the protocol mends.
func (s Socket) Send(b []byte, to netip.AddrPort) { _, _ = s.WriteToUDPAddrPort(b, to) }

// Shut closes the socket, which ends [Socket.Each].
func (s Socket) Shut() { _ = s.Close() }

// Each passes on every datagram until the socket is shut. b is valid during the call.
func (s Socket) Each(take func(b []byte, from netip.AddrPort)) {
	buffer := make([]byte, maxDatagram)
	for {
		n, from, err := s.ReadFromUDPAddrPort(buffer)
		switch {
		case err == nil:
			take(buffer[:n], unmap(from))
		case errors.Is(err, net.ErrClosed):
			return
		default:
			// Some systems report here that an earlier datagram found nobody.
			time.Sleep(time.Millisecond)
		}
	}
}

// An Arrival is a datagram and its sender.
type Arrival struct {
	Data []byte
	From netip.AddrPort
}

// Arrivals reads the socket until it is shut, and drops what the caller has no time for.
func (s Socket) Arrivals() <-chan Arrival {
	arrivals := make(chan Arrival, 1024)
	go s.Each(func(b []byte, from netip.AddrPort) {
		select {
		case arrivals <- Arrival{bytes.Clone(b), from}:
		default:
		}
	})
	return arrivals
}
