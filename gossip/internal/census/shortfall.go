package census

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/meter"
)

// shortfallMemory is about how long a block counts.
const shortfallMemory = 10 * time.Second

// A Shortfall is the rate at which an introducer sends blocks because spectators could not. It
// is safe for concurrent use.
type Shortfall struct {
	mu   sync.Mutex
	rate meter.Rate
}

// Add counts some bytes.
func (s *Shortfall) Add(bytes int, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rate.Add(float64(bytes), now)
}

// Rate returns bytes a second.
func (s *Shortfall) Rate(now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int(s.rate.At(now))
}
