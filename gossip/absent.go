package gossip

import (
	"crypto/hmac"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// idleTime is how long a match has had no caller when it counts as idle.
const idleTime = 30 * time.Second

// An absentMatch is asleep, or without wake, deleted.
type absentMatch struct {
	admission [32]byte
	wake      func()
}

type absentMatches struct{ sync.Map }

// Sleep has the node call wake when a ticket's holder asks for a match that is not started.
func (n *Node) Sleep(id [16]byte, admission [32]byte, wake func()) {
	n.absent.Store(string(id[:]), absentMatch{admission, wake})
}

// Bury has the node tell whoever holds a ticket of a match that it has been deleted.
func (n *Node) Bury(id [16]byte, admission [32]byte) { n.Sleep(id, admission, nil) }

func (a *absentMatches) admit(hello *pb.CallerHello, caller, callee peer.ID) (absentMatch, bool) {
	v, _ := a.Load(string(hello.Match))
	m, ok := v.(absentMatch)
	return m, ok && hmac.Equal(hello.Proof, prove(m.admission, caller, callee))
}

func (m absentMatch) refusal(admitted bool) *pb.Refusal {
	if admitted && m.wake == nil {
		return &pb.Refusal{Final: true, NoMatch: true, Deleted: true, Reason: "the match has been deleted; ask the organiser for a new ticket"}
	}
	// It is not final, or a caller that knows no better would never come back.
	return &pb.Refusal{NoMatch: true, Reason: "it has no match for this ticket; check that the host runs on the right folder, or ask the organiser for a new ticket"}
}

// Idle reports whether no peer has had a line to the match for half a minute.
func (m *Match) Idle() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lines == 0 && time.Since(m.usedAt) >= idleTime
}

func (m *Match) use() (release func()) {
	add := func(n int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.lines, m.usedAt = m.lines+n, time.Now()
	}
	add(1)
	return func() { add(-1) }
}
