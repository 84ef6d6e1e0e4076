package bound

import (
	"net"
	"net/netip"
	"sync"
)

// Listener allows total connections at once, and each from one address. It hangs up
// on the rest, where a queue would let one visitor keep the others waiting. Loopback
// may use them all, since that is where a reverse proxy calls from.
func Listener(inner net.Listener, total, each int) net.Listener {
	return &listener{Listener: inner, total: total, each: each, from: map[netip.Prefix]int{}}
}

type listener struct {
	net.Listener
	total, each int

	mu   sync.Mutex
	open int
	from map[netip.Prefix]int
}

func (l *listener) Accept() (net.Conn, error) {
	for {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if visitor := visitorAt(c.RemoteAddr()); l.admit(visitor) {
			return conn{c, sync.OnceFunc(func() { l.release(visitor) })}, nil
		}
		_ = c.Close()
	}
}

// visitorAt counts an IPv6 /64 as one, since that is what one customer is given.
func visitorAt(addr net.Addr) netip.Prefix {
	at, _ := netip.ParseAddrPort(addr.String())
	ip := at.Addr().Unmap()
	bits := ip.BitLen()
	if !ip.IsLoopback() {
		bits = min(bits, 64)
	}
	visitor, _ := ip.Prefix(bits)
	return visitor
}

func (l *listener) admit(visitor netip.Prefix) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open >= l.total || l.from[visitor] >= l.each && !visitor.Addr().IsLoopback() {
		return false
	}
	l.open++
	l.from[visitor]++
	return true
}

func (l *listener) release(visitor netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open--
	if l.from[visitor]--; l.from[visitor] == 0 {
		delete(l.from, visitor)
	}
}

type conn struct {
	net.Conn
	release func()
}

func (c conn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
