package world

import (
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/marcopolo/simnet"
)

// Weather is what happens to every packet.
type Weather struct {
	// Loss and Duplicates are probabilities.
	Loss, Duplicates float64
	// Jitter is the most that is added to a packet's latency, which reorders packets.
	Jitter time.Duration
}

// A World is a network of machines. Its methods are safe for concurrent use.
type World struct {
	wires   simnet.Simnet
	closing sync.Once

	mu       sync.Mutex
	random   *rand.Rand
	weather  Weather
	machines map[netip.Addr]*Machine
	parted   map[[2]*Machine]bool
}

// New starts a world. The seed fixes latencies and chances, but goroutines still
// race, so two runs are never the same bit for bit.
func New(seed uint64, weather Weather) *World {
	w := &World{
		random: rand.New(rand.NewPCG(seed, 0)), weather: weather,
		machines: map[netip.Addr]*Machine{}, parted: map[[2]*Machine]bool{},
	}
	w.wires.LatencyFunc, w.wires.Logger = w.latency, slog.New(slog.DiscardHandler)
	w.wires.Start()
	return w
}

// Close stops the network. It is harmless to repeat.
func (w *World) Close() { w.closing.Do(w.wires.Close) }

// SetWeather changes what happens to packets from now on.
func (w *World) SetWeather(weather Weather) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.weather = weather
}

// Part drops every packet between two machines until mend is called.
func (w *World) Part(a, b *Machine) (mend func()) {
	set := func(parted bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.parted[[2]*Machine{a, b}], w.parted[[2]*Machine{b, a}] = parted, parted
	}
	set(true)
	return func() { set(false) }
}

func (w *World) latency(p *simnet.Packet) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	latency := time.Duration(w.random.Int64N(int64(w.weather.Jitter) + 1))
	for _, addr := range []netip.AddrPort{addrPort(p.From), addrPort(p.To)} {
		if m := w.machines[addr.Addr()]; m != nil {
			latency += m.link.Latency
		}
	}
	return latency
}

// copies returns how many times a packet arrives.
func (w *World) copies(from *Machine, to netip.Addr) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch chance := w.random.Float64(); {
	case w.parted[[2]*Machine{from, w.machines[to]}] || chance < w.weather.Loss:
		return 0
	case chance < w.weather.Loss+w.weather.Duplicates:
		return 2
	}
	return 1
}
