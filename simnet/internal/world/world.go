package world

import (
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"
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
	began time.Time
	alarm *time.Timer
	stop  chan struct{}

	mu       sync.Mutex
	random   *rand.Rand
	weather  Weather
	machines map[netip.Addr]*Machine
	parted   map[[2]*Machine]bool
	open     map[*socket]bool
	closed   bool

	flight         flight
	launched       uint64
	spare          *packet
	grain, alarmAt time.Duration
}

// New starts a world. The seed fixes latencies and chances, but goroutines still
// race, so two runs are never the same bit for bit.
func New(seed uint64, weather Weather) *World {
	w := &World{
		random: rand.New(rand.NewPCG(seed, 0)), weather: weather,
		machines: map[netip.Addr]*Machine{}, parted: map[[2]*Machine]bool{},
		open: map[*socket]bool{}, began: time.Now(), alarm: time.NewTimer(0), stop: make(chan struct{}), grain: 1,
	}
	go w.run()
	return w
}

func (w *World) run() {
	for {
		select {
		case <-w.stop:
			return
		case <-w.alarm.C:
			w.mu.Lock()
			w.land()
			w.mu.Unlock()
		}
	}
}

// Close stops the network. It is harmless to repeat.
func (w *World) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return
	}
	w.closed = true
	close(w.stop)
	for s := range w.open {
		s.changed.Broadcast()
	}
}

// SetGrain has packets wait to be handed over at the next multiple of d, as a network
// card gathers its interrupts. Machines can then work side by side, on several cores.
func (w *World) SetGrain(d time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.grain = max(d, 1)
}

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

func (w *World) latency(from, to *Machine) time.Duration {
	return from.Latency(to) + time.Duration(w.random.Int64N(int64(w.weather.Jitter)+1))
}

// copies returns how many times a packet arrives.
func (w *World) copies(from, to *Machine) int {
	switch chance := w.random.Float64(); {
	case w.parted[[2]*Machine{from, to}] || chance < w.weather.Loss:
		return 0
	case chance < w.weather.Loss+w.weather.Duplicates:
		return 2
	}
	return 1
}
