package world

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
)

// headerBytes are IPv4's and UDP's, which count as traffic.
const headerBytes = 28

// A socket is a [net.PacketConn]. The world's lock guards it.
type socket struct {
	machine *Machine
	addr    netip.AddrPort
	local   *net.UDPAddr
	called  map[netip.AddrPort]bool // if the machine is firewalled

	changed      sync.Cond
	first, last  *packet // the inbox
	dead, closed bool
	deadline     time.Time // of reads; a write never waits
	timeout      *time.Timer
}

// ListenUDP opens a socket at the machine's address.
func (m *Machine) ListenUDP(addr *net.UDPAddr) (net.PacketConn, error) {
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	port := uint16(addr.Port)
	if port == 0 {
		m.nextPort++
		port = m.nextPort
	}
	if m.sockets[port] != nil {
		return nil, errors.New("address already in use")
	}
	s := &socket{machine: m, addr: netip.AddrPortFrom(m.ip, port), called: map[netip.AddrPort]bool{}}
	s.local, s.changed.L = net.UDPAddrFromAddrPort(s.addr), &m.world.mu
	m.sockets[port], m.world.open[s] = s, true
	return s, nil
}

func (s *socket) silent() bool { return s.dead || s.machine.cuts.Load() > 0 }

func (s *socket) WriteTo(data []byte, addr net.Addr) (int, error) {
	m := s.machine
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	udp, ok := addr.(*net.UDPAddr)
	switch {
	case s.closed:
		return 0, net.ErrClosed
	case !ok:
		return 0, errors.New("not a UDP address")
	case s.silent():
		return len(data), nil
	}
	to := netip.AddrPortFrom(udp.AddrPort().Addr().Unmap(), uint16(udp.Port))
	m.sent += int64(len(data) + headerBytes)
	m.sentTo[to.Addr()] = true
	if m.link.Firewalled {
		s.called[to] = true
	}
	m.world.send(s, to, data)
	return len(data), nil
}

// take puts a packet in the inbox, unless it is stopped here.
func (s *socket) take(p *packet) bool {
	if s.silent() {
		return false
	}
	s.machine.received += int64(len(p.data) + headerBytes)
	if s.machine.link.Firewalled && !s.called[p.from.addr] {
		return false
	}
	if s.first == nil {
		s.first = p
	} else {
		s.last.next = p
	}
	s.last = p
	s.changed.Signal()
	return true
}

func (s *socket) ReadFrom(data []byte) (int, net.Addr, error) {
	w := s.machine.world
	w.mu.Lock()
	defer w.mu.Unlock()
	for ; ; s.changed.Wait() {
		switch p := s.first; {
		case s.closed || w.closed:
			return 0, nil, net.ErrClosed
		case !s.deadline.IsZero() && !time.Now().Before(s.deadline):
			return 0, nil, os.ErrDeadlineExceeded
		case p != nil:
			s.first = p.next
			w.recycle(p)
			return copy(data, p.data), p.from.local, nil
		}
	}
}

func (s *socket) SetReadDeadline(t time.Time) error {
	w := s.machine.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if s.deadline = t; s.timeout != nil {
		s.timeout.Stop()
	}
	if !t.IsZero() {
		s.timeout = time.AfterFunc(time.Until(t), func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			s.changed.Broadcast()
		})
	}
	return nil
}

func (s *socket) SetDeadline(t time.Time) error  { return s.SetReadDeadline(t) }
func (*socket) SetWriteDeadline(time.Time) error { return nil }
func (s *socket) LocalAddr() net.Addr            { return s.local }

// SetReadBuffer and SetWriteBuffer keep quic-go from warning that it cannot set them.
func (*socket) SetReadBuffer(int) error  { return nil }
func (*socket) SetWriteBuffer(int) error { return nil }

func (s *socket) Close() error {
	m := s.machine
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	if m.sockets[s.addr.Port()] == s {
		delete(m.sockets, s.addr.Port())
	}
	delete(m.world.open, s)
	s.closed = true
	s.changed.Broadcast()
	return nil
}
