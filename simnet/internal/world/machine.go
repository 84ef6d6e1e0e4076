package world

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/marcopolo/simnet"
)

// headerBytes are IPv4's and UDP's, which count as traffic.
const headerBytes = 28

// A Link is a machine's connection to the network. A zero field has its default.
type Link struct {
	// Up and Down are in bits a second: by default 20 and 100 million.
	Up, Down int
	// Latency is one way, to the middle of the network. By default it is between 5
	// and 35 ms, so that two machines are 10 to 70 ms apart.
	Latency time.Duration
	// Firewalled drops packets from whoever the machine has not sent to, so that it
	// cannot be dialled.
	Firewalled bool
	// Private gives it an address of a local network, though all can reach it.
	Private bool
}

// AnyLatency draws a link's default latency.
func AnyLatency(random *rand.Rand) time.Duration {
	return 5*time.Millisecond + time.Duration(random.Int64N(int64(30*time.Millisecond)))
}

// A Machine has an address, a link and two clocks. Its methods are safe for
// concurrent use.
type Machine struct {
	*Clock
	world *World
	ip    netip.Addr
	link  Link

	cuts         atomic.Int32
	down, upload atomic.Int64
	sentTo       sync.Map // of netip.Addr

	mu       sync.Mutex
	sockets  map[int]*socket
	nextPort int
}

// NewMachine adds a machine, by default with a public address.
func (w *World) NewMachine(link Link) *Machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	link.Up, link.Down = cmp.Or(link.Up, 20e6), cmp.Or(link.Down, 100e6)
	link.Latency = cmp.Or(link.Latency, AnyLatency(w.random))
	n := len(w.machines) + 1
	m := &Machine{
		Clock: newClock(), world: w, link: link, sockets: map[int]*socket{}, nextPort: 40000,
		ip: netip.AddrFrom4([4]byte{198, 18 + byte(n>>16), byte(n >> 8), byte(n)}), // RFC 2544's range for tests
	}
	if link.Private {
		m.ip = netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
	}
	w.machines[m.ip] = m
	return m
}

// Addr returns the multiaddr of a port on the machine; 0 is any free one.
func (m *Machine) Addr(port int) string { return fmt.Sprintf("/ip4/%s/udp/%d/quic-v1", m.ip, port) }

// Cut silently drops every packet to and from the machine until mend is called.
func (m *Machine) Cut() (mend func()) {
	m.cuts.Add(1)
	return sync.OnceFunc(func() { m.cuts.Add(-1) })
}

// Suspend is a closed lid: the machine is cut off and its monotonic clock stands
// still. On waking, that clock makes up the time if counted is true, as it does on
// some systems and for a process that was merely stopped.
func (m *Machine) Suspend(counted bool) (wake func()) {
	mend, thaw := m.Cut(), m.freeze(counted)
	return func() {
		thaw()
		mend()
	}
}

// Unplug silences the sockets that are open now for good, and frees their ports.
// A process that is then closed says no goodbye, as if it had been killed.
func (m *Machine) Unplug() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.sockets {
		s.dead.Store(true)
	}
	clear(m.sockets)
}

// Traffic returns the bytes that the machine has received and sent, with headers.
func (m *Machine) Traffic() (down, up int64) { return m.down.Load(), m.upload.Load() }

// IP returns the machine's address as it stands in a multiaddr, after its protocol's code.
func (m *Machine) IP() []byte { return append([]byte{4}, m.ip.AsSlice()...) }

// Met reports whether either machine has ever sent the other a packet.
func (m *Machine) Met(other *Machine) bool {
	_, sent := m.sentTo.Load(other.ip)
	_, got := other.sentTo.Load(m.ip)
	return sent || got
}

// ListenUDP opens a socket at the machine's address.
func (m *Machine) ListenUDP(addr *net.UDPAddr) (net.PacketConn, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	port := addr.Port
	if port == 0 {
		m.nextPort++
		port = m.nextPort
	}
	if m.sockets[port] != nil {
		return nil, errors.New("address already in use")
	}
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	s := &socket{machine: m, port: port, SimConn: m.world.wires.NewEndpoint(
		&net.UDPAddr{IP: m.ip.AsSlice(), Port: port},
		simnet.NodeBiDiLinkSettings{ // one queue each way, as in a plain home router
			Uplink:   simnet.LinkSettings{BitsPerSecond: m.link.Up, FlowBucketCount: 1},
			Downlink: simnet.LinkSettings{BitsPerSecond: m.link.Down, FlowBucketCount: 1},
		})}
	m.sockets[port] = s
	return s, nil
}

type socket struct {
	*simnet.SimConn
	machine *Machine
	port    int
	dead    atomic.Bool
	called  sync.Map // of netip.AddrPort, if the machine is firewalled
}

func (s *socket) silent() bool { return s.dead.Load() || s.machine.cuts.Load() > 0 }

func (s *socket) WriteTo(p []byte, addr net.Addr) (int, error) {
	if s.silent() {
		return len(p), nil
	}
	m, to := s.machine, addrPort(addr)
	m.upload.Add(int64(len(p) + headerBytes))
	if _, known := m.sentTo.Load(to.Addr()); !known {
		m.sentTo.Store(to.Addr(), true)
	}
	if m.link.Firewalled {
		s.called.LoadOrStore(to, true)
	}
	for range m.world.copies(m, to.Addr()) {
		if _, err := s.SimConn.WriteTo(p, net.UDPAddrFromAddrPort(to)); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (s *socket) ReadFrom(p []byte) (int, net.Addr, error) {
	for {
		n, from, err := s.SimConn.ReadFrom(p)
		if err != nil {
			return 0, nil, err
		}
		if s.silent() {
			continue
		}
		s.machine.down.Add(int64(n + headerBytes))
		if _, called := s.called.Load(addrPort(from)); called || !s.machine.link.Firewalled {
			return n, from, nil
		}
	}
}

func (s *socket) Close() error {
	s.machine.mu.Lock()
	defer s.machine.mu.Unlock()
	if s.machine.sockets[s.port] == s {
		delete(s.machine.sockets, s.port)
	}
	return s.SimConn.Close()
}

func addrPort(addr net.Addr) netip.AddrPort {
	udp, ok := addr.(*net.UDPAddr)
	if !ok {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(udp.AddrPort().Addr().Unmap(), uint16(udp.Port))
}
