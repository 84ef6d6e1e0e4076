package bound

import (
	"io"
	"net"
	"net/netip"
	"testing"
)

// A caller is a connection that only has an address.
type caller struct {
	net.Conn
	from   string
	closed bool
}

func (c *caller) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(c.from), 1))
}

func (c *caller) Close() error {
	c.closed = true
	return nil
}

// A door has at most one caller waiting.
type door struct {
	net.Listener
	waiting *caller
}

func (d *door) Accept() (net.Conn, error) {
	c := d.waiting
	if d.waiting = nil; c == nil {
		return nil, io.EOF
	}
	return c, nil
}

func TestLimits(t *testing.T) {
	d := &door{}
	l := Listener(d, 8, 2)
	var open []net.Conn
	knock := func(from string, want bool) {
		t.Helper()
		c := &caller{from: from}
		d.waiting = c
		admitted, err := l.Accept()
		if (err == nil) != want || c.closed == want {
			t.Fatalf("%s: admitted %t and hung up on %t, want admitted %t", from, err == nil, c.closed, want)
		}
		if want {
			open = append(open, admitted)
		}
	}
	knock("192.0.2.1", true)
	knock("::ffff:192.0.2.1", true)
	knock("192.0.2.1", false)
	knock("2001:db8::1", true)
	knock("2001:db8::2", true)
	knock("2001:db8::3", false)
	for range 4 {
		knock("::1", true)
	}
	knock("::1", false)
	knock("192.0.2.2", false)

	// Closing twice frees one place.
	_, _ = open[0].Close(), open[0].Close()
	knock("192.0.2.1", true)
	knock("192.0.2.2", false)
	for _, c := range open {
		_ = c.Close()
	}
	if left := l.(*listener).from; len(left) > 0 {
		t.Errorf("still counted: %v", left)
	}
}
