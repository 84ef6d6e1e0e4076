package node

import (
	"crypto/ed25519"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

// A TicketKind is what a ticket lets its holder do.
type TicketKind string

// The kinds of ticket.
const (
	// WatchTicket lets anybody watch, after the delay. It can be published.
	WatchTicket TicketKind = "watch"
	// PlayerTicket lets its holder record as one seat. It must stay private.
	PlayerTicket TicketKind = "player"
	// CasterTicket lets its holder watch on the casters' shorter delay. It must stay private.
	CasterTicket TicketKind = "caster"
	// RelayTicket lets its holder carry the match, but not read it.
	RelayTicket TicketKind = "relay"
)

// named reports whether a ticket of the kind has a name and a key of its own.
func (k TicketKind) named() bool { return k == PlayerTicket || k == CasterTicket }

// A Ticket lets its holder play in, cast, watch or relay one match.
type Ticket struct {
	kind    TicketKind
	host    gossip.Peer
	terms   terms
	secret  keys.Secret
	seat    string
	seatKey ed25519.PrivateKey
	relays  []gossip.Peer
	// admission follows from secret, which a relay's ticket lacks.
	admission  [32]byte
	relayToken []byte
}

// ParseTicket reads a ticket, or a file's bytes that hold one. Spaces, line breaks,
// quotes, letter case, a byte-order mark and UTF-16 do no harm.
func ParseTicket(text string) (Ticket, error) {
	kind, payload, err := tickettext.Decode(text)
	if err != nil {
		return Ticket{}, invalid("%w", err)
	}
	t := Ticket{kind: TicketKind(kind)}
	if t.kind != WatchTicket && !t.kind.named() && t.kind != RelayTicket {
		return Ticket{}, invalid("this delaycast does not know tickets of the kind %q: upgrade it", kind)
	}
	var m pb.Ticket
	if err = proto.Unmarshal(payload, &m); err == nil {
		t.terms, err = decodeTerms(m.Terms)
	}
	secret := m.Secret
	if t.kind == RelayTicket {
		secret = m.Admission
	}
	if err != nil || len(m.HostKey) != ed25519.PublicKeySize || len(secret) != len(t.secret) ||
		t.kind.named() && (len(m.Seat.GetKey()) != ed25519.SeedSize || names.Check(m.Seat.Name) != nil) {
		return Ticket{}, invalid("the ticket's contents make no sense: ask the organiser for a new one")
	}
	if t.host = decodePeer(m.HostKey, m.HostAddrs); t.kind == RelayTicket {
		t.admission, t.relayToken = [32]byte(secret), m.RelayToken
	} else {
		t.secret = keys.Secret(secret)
		t.admission = t.secret.Admission()
	}
	for _, relay := range m.Relays {
		if len(relay.Key) == ed25519.PublicKeySize && len(t.relays) < maxRelays {
			t.relays = append(t.relays, decodePeer(relay.Key, relay.Addrs))
		}
	}
	if t.kind.named() {
		t.seat, t.seatKey = m.Seat.Name, ed25519.NewKeyFromSeed(m.Seat.Key)
	}
	return t, nil
}

func decodePeer(key []byte, addrs [][]byte) gossip.Peer {
	p := gossip.Peer{Key: key}
	for _, b := range addrs {
		if a, err := ma.NewMultiaddrBytes(b); err == nil { // a later version may know more kinds
			p.Addrs = append(p.Addrs, a.String())
		}
	}
	return p
}

func encodeAddrs(p gossip.Peer) (addrs [][]byte) {
	for _, text := range p.Addrs {
		if a, err := ma.NewMultiaddr(text); err == nil {
			addrs = append(addrs, a.Bytes())
		}
	}
	return addrs
}

// LooksLikeTicket reports whether text starts like a ticket, whole or not. It tells
// a damaged ticket from, say, a mistyped file name.
func LooksLikeTicket(text string) bool { return tickettext.HasPrefix(text) }

// String returns the ticket itself, which is a secret.
func (t Ticket) String() string {
	m := &pb.Ticket{HostKey: t.host.Key, HostAddrs: encodeAddrs(t.host), Terms: t.terms.encode(), Secret: t.secret[:]}
	for _, relay := range t.relays {
		m.Relays = append(m.Relays, &pb.Relay{Key: relay.Key, Addrs: encodeAddrs(relay)})
	}
	if t.kind == RelayTicket {
		m.Secret, m.Admission, m.RelayToken = nil, t.admission[:], t.relayToken
	}
	if t.kind.named() {
		m.Seat = &pb.Seat{Name: t.seat, Key: t.seatKey.Seed()}
	}
	return tickettext.Encode(string(t.kind), marshal(m))
}

// Kind returns what the ticket is for.
func (t Ticket) Kind() TicketKind { return t.kind }

// MatchID returns what tells the match from any other of the same name.
func (t Ticket) MatchID() [16]byte { return t.terms.id }

// Match returns the match's name.
func (t Ticket) Match() string { return t.terms.name }

// Seat returns the name on a player's or a caster's ticket.
func (t Ticket) Seat() string { return t.seat }

// Game returns the match's [Settings.Game].
func (t Ticket) Game() string { return t.terms.game }

// SameGame returns the match's [Settings.SameGame].
func (t Ticket) SameGame() bool { return t.terms.sameGame }

// Delay returns how far behind the players spectators are or, for a caster's
// ticket, that caster is.
func (t Ticket) Delay() time.Duration {
	if t.kind == CasterTicket {
		return t.terms.casterDelay()
	}
	return t.terms.delay
}

// VideoDelay returns how long a caster must delay its own video, so that its
// audience is no further ahead than spectators. It is 0 for any other ticket.
func (t Ticket) VideoDelay() time.Duration { return t.terms.delay - t.Delay() }

// require checks that the ticket is of the kind that an action needs.
func (t Ticket) require(kind TicketKind, action string) error {
	switch t.kind {
	case kind:
		return nil
	case "":
		return invalid("there is no ticket: ask the organiser for a %s ticket", kind)
	}
	return invalid("that is a %s ticket, which cannot %s: ask the organiser for a %s ticket", t.kind, action, kind)
}

func (t Ticket) matchConfig(role gossip.Role) gossip.MatchConfig {
	return gossip.MatchConfig{
		ID: t.terms.id, Admission: t.admission, Role: role, Host: t.host, Relays: t.relays,
		Shield: t.terms.shield && role == gossip.Player, Direct: t.terms.direct, SeatKey: t.seatKey,
	}
}

// join starts the holder's part in the ticket's match.
func (t Ticket) join(n *gossip.Node, role gossip.Role) (*gossip.Match, error) {
	m, err := n.Join(t.matchConfig(role))
	if err != nil {
		return nil, err
	}
	return m, m.Start()
}

// marshal encodes a message whose strings are known to be UTF-8, which is the only
// thing that encoding can refuse.
func marshal(m proto.Message) []byte {
	b, _ := proto.Marshal(m)
	return b
}
