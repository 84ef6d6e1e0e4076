package player

import (
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// matches are those of its host that a player is in. It leaves each when no play needs it, so
// that the match can sleep.
type matches struct {
	node *gossip.Node
	host gossip.Peer // with the newest addresses

	mu     sync.Mutex
	joined map[[16]byte]*membership
}

type membership struct {
	net   *gossip.Match
	users int
}

// join returns the player's part in a ticket's match, until leave.
func (m *matches) join(t ticket.Ticket) (_ *gossip.Match, leave func(), _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	in := m.joined[t.Terms.ID]
	if in == nil {
		t.Host = m.host
		net, err := t.Join(m.node, gossip.Player)
		if err != nil {
			return nil, nil, err
		}
		in = &membership{net: net}
		m.joined[t.Terms.ID] = in
	}
	in.users++
	return in.net, func() {
		m.mu.Lock()
		in.users--
		last := in.users == 0
		if last {
			delete(m.joined, t.Terms.ID)
		}
		m.mu.Unlock()
		if last {
			in.net.Close()
		}
	}, nil
}
