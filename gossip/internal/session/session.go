package session

import (
	"context"
	"crypto/ed25519"
	"math/rand/v2"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Role is what a node does in a match.
type Role int

// The roles.
const (
	// Spectator takes blocks and keys, and passes them on.
	Spectator Role = iota
	// Player is a source that serves live blocks to two spectators, and nothing else.
	Player
	// Host is the source of last resort, introduces peers and writes the log.
	Host
	// Relay is a spectator with room for many, which also introduces peers.
	Relay
	// Caster talks to the host alone, and serves nothing.
	Caster
	// Front is in no match. It carries connections to hosts that cannot be dialled.
	Front
)

// Originates reports whether blocks and keys start at such a node.
func (r Role) Originates() bool { return r == Player || r == Host }

// Hides reports whether it stays out of the spectators' sight.
func (r Role) Hides() bool { return r == Player || r == Caster }

// Introduces reports whether newcomers call on it.
func (r Role) Introduces() bool { return r == Host || r == Relay }

// A Session is a node's part in one match. Its fields never change.
type Session struct {
	*line.Endpoint
	*Common
	line.Pass
	*Introducers
	Role Role
	// Shield keeps a player from dialling any but the host and the relays.
	Shield bool
	// Direct lets a player dial strangers. Without it, it signs with SeatKey for circuits to them.
	Direct  bool
	SeatKey ed25519.PrivateKey
	// Tasks ends when the match is left.
	Tasks   *task.Group
	Contact Contact
}

// Open opens a line of the match, which is reset when ctx ends.
func (s *Session) Open(ctx context.Context, conn network.Conn, lane, channel string) (*line.Line, error) {
	return s.Endpoint.Open(ctx, s.Pass, conn, lane, channel)
}

// Call is [Session.Open] for a peer to which there may be no connection yet.
func (s *Session) Call(ctx context.Context, to peer.AddrInfo, lane, channel string) (*line.Line, error) {
	conn, err := s.Connect(ctx, to)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, conn, lane, channel)
}

// CallOrder returns the other relays in random order, and then the host. A caster calls the
// host alone.
func (s *Session) CallOrder() []peer.AddrInfo {
	var all []peer.AddrInfo
	if s.Role != Caster {
		all = s.otherRelays()
	}
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return append(all, s.Host)
}

// HostTime returns the time by the host's wall clock, as far as it is known.
func (s *Session) HostTime() time.Time { return s.Now().Add(s.Contact.clockSkew()) }
