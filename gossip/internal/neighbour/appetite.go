package neighbour

import "time"

const (
	// A node dials one more neighbour for each ratePerDial bytes a second of the plays that it pulls, up
	// to heavyDials: under loss each connection carries only so much, and the news costs little beside it.
	ratePerDial = 40e3
	heavyDials  = 3
	// It dials strainDials more while blocks are slow to come.
	strainDials = 2
	// Both are remembered for appetiteMemory.
	appetiteMemory = 20 * time.Second
	// roomyUse is the share of its uplink under which a node has room for more neighbours.
	roomyUse = 0.6
	// It has room for evenShare of them, or neighboursPerCopy for each copy that it can send.
	evenShare         = 6
	neighboursPerCopy = 2.5
	// strongCopies make a node a better first hop than most.
	strongCopies = 3
	// The host takes others beside up to mostWeak neighbours that cannot carry a play.
	mostWeak = 12
)

type appetite struct {
	rate               float64
	slow               bool
	rateAt, strainedAt time.Time
	weak               int
	weakAt             time.Time
}

// An Appetite is what a heavy play changes in a node's choice of neighbours.
type Appetite struct {
	// Dials and Room are how many to dial and to take in beyond the usual.
	Dials, Room int
	// Spare more are kept. With Seeks they are dialled, if they or we are Roomy.
	Spare int
	Seeks bool
	// Roomy says that much of the node's uplink is idle.
	Roomy bool
	// Strong says that blocks are slow to come, and would spread faster if they came to us first.
	Strong bool
}

// Feed says that a play of some bytes a second is being pulled, whether its blocks do not
// come at once, and whether they barely come in time.
func (s *Set) Feed(bytesPerSecond float64, slow, strained bool, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := &s.appetite
	if bytesPerSecond >= a.rate || now.Sub(a.rateAt) > appetiteMemory/2 {
		a.rate, a.rateAt = max(bytesPerSecond, 1), now
	}
	if a.slow = slow; strained {
		a.strainedAt = now
	}
}

// SetWeak says how many of the host's neighbours cannot pass on a play that they pull.
func (s *Set) SetWeak(count int, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if count = min(count, mostWeak); count > s.appetite.weak {
		s.Review.Ring()
	}
	s.appetite.weak, s.appetite.weakAt = count, now
}

// Weak returns how many neighbours take none of the host's places.
func (s *Set) Weak(now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.appetite.weakAt) > appetiteMemory {
		return 0
	}
	return s.appetite.weak
}

// Appetite returns the zero value unless a play is being pulled.
func (s *Set) Appetite(now time.Time) (wish Appetite) {
	s.mu.Lock()
	a := s.appetite
	s.mu.Unlock()
	if now.Sub(a.rateAt) > appetiteMemory {
		return wish
	}
	// One that can send many copies needs as many neighbours to send them to.
	uplink, spare := s.Session.Budget.Guess(), s.Session.Budget.Spare(a.rate)
	wish.Dials = min(int(a.rate/ratePerDial), heavyDials)
	wish.Room = 2*wish.Dials + int(min(2*uplink/a.rate, 24))
	all, _ := s.Spectators()
	idle := uplink == 0 || spare >= a.rate/2 && s.Session.Budget.Used() < roomyUse*spare
	wish.Roomy = idle && float64(all) < max(evenShare+2*float64(wish.Dials), neighboursPerCopy*uplink/a.rate)
	strained := now.Sub(a.strainedAt) < appetiteMemory
	wish.Strong = (strained || a.slow) && uplink >= strongCopies*a.rate
	if strained || a.slow {
		// The last to come have few neighbours, who all have too many.
		wish.Spare, wish.Seeks = strainDials, strained || idle && all < evenShare
	}
	return wish
}
