package neighbour

import (
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
)

// Shared keeps one value for all the channels in which a peer is a neighbour over one connection.
// The zero value is empty. It is safe for concurrent use, but does not guard the values.
type Shared[T any] struct {
	mu  sync.Mutex
	all map[network.Conn]*share[T]
}

type share[T any] struct {
	value T
	users int
}

// Join returns a neighbour's value, which is kept until all who have it have left.
func (s *Shared[T]) Join(n *Neighbour) (value *T, leave func()) {
	if !n.Shares {
		return new(T), func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	conn := n.line.Conn()
	if s.all == nil {
		s.all = map[network.Conn]*share[T]{}
	}
	if s.all[conn] == nil {
		s.all[conn] = &share[T]{}
	}
	held := s.all[conn]
	held.users++
	return &held.value, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if held.users--; held.users == 0 {
			delete(s.all, conn)
		}
	}
}
