package world

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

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
	cuts  atomic.Int32

	// The world's lock guards the rest.
	uplink, downlink queue
	received, sent   int64
	sentTo           map[netip.Addr]bool
	sockets          map[uint16]*socket
	nextPort         uint16
}

// NewMachine adds a machine, by default with a public address.
func (w *World) NewMachine(link Link) *Machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	link.Up, link.Down = cmp.Or(link.Up, 20e6), cmp.Or(link.Down, 100e6)
	link.Latency = cmp.Or(link.Latency, AnyLatency(w.random))
	n := len(w.machines) + 1
	m := &Machine{
		Clock: newClock(), world: w, link: link, sockets: map[uint16]*socket{}, nextPort: 40000,
		uplink: queue{bitsPerSecond: link.Up}, downlink: queue{bitsPerSecond: link.Down}, sentTo: map[netip.Addr]bool{},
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

// Latency returns how long a packet takes to another machine, if it need not wait.
func (m *Machine) Latency(to *Machine) time.Duration { return m.link.Latency + to.link.Latency }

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
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	for _, s := range m.sockets {
		s.dead = true
	}
	clear(m.sockets)
}

// Traffic returns the bytes that the machine has received and sent, with headers.
func (m *Machine) Traffic() (down, up int64) {
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	return m.received, m.sent
}

// IP returns the machine's address as it stands in a multiaddr, after its protocol's code.
func (m *Machine) IP() []byte { return append([]byte{4}, m.ip.AsSlice()...) }

// Met reports whether either machine has ever sent the other a packet.
func (m *Machine) Met(other *Machine) bool {
	m.world.mu.Lock()
	defer m.world.mu.Unlock()
	return m.sentTo[other.ip] || other.sentTo[m.ip]
}
