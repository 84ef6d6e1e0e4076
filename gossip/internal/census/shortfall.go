package census

import (
	"math"
	"sync"
	"time"
)

// shortfallMemory is about how long a block counts.
const shortfallMemory = 10 * time.Second

// A Shortfall is the rate at which an introducer sends blocks because spectators could not. It
// is safe for concurrent use.
type Shortfall struct {
	mu   sync.Mutex
	rate float64
	at   time.Time
}

// Add counts some bytes.
func (s *Shortfall) Add(bytes int, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rate, s.at = s.fade(now)+float64(bytes)/shortfallMemory.Seconds(), now
}

// Rate returns bytes a second.
func (s *Shortfall) Rate(now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int(s.fade(now))
}

func (s *Shortfall) fade(now time.Time) float64 {
	return s.rate * math.Exp(-float64(now.Sub(s.at))/float64(shortfallMemory))
}
