package ticket

import (
	"crypto/ed25519"
	"crypto/rand"
	"strings"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

// A Kind is what a ticket lets its holder do.
type Kind string

// The kinds of ticket.
const (
	Watch  Kind = "watch"
	Player Kind = "player"
	Caster Kind = "caster"
	Relay  Kind = "relay"
)

// Named reports whether a ticket of the kind has a name and a key of its own.
func (k Kind) Named() bool { return k == Player || k == Caster }

// A Ticket lets its holder play in, cast, watch or relay one match, or all of a tournament.
type Ticket struct {
	Kind    Kind
	Host    gossip.Peer
	Terms   Terms
	Secret  keys.Secret
	Seat    string
	SeatKey ed25519.PrivateKey
	Relays  []gossip.Peer
	// Admission follows from Secret, which a relay's ticket lacks.
	Admission  [32]byte
	RelayToken []byte
	// Match is the one that a tournament's ticket points at, if any.
	Match string
	// whole is the ticket that this one was made from, by [Ticket.For].
	whole *Ticket
}

// Parse reads a ticket, or a file's bytes that hold one. Spaces, line breaks,
// quotes, letter case, a byte-order mark and UTF-16 do no harm.
func Parse(text string) (Ticket, error) {
	kind, payload, err := tickettext.Decode(text)
	if err != nil {
		return Ticket{}, fault.Invalid("%w", err)
	}
	t := Ticket{Kind: Kind(strings.TrimPrefix(kind, tournamentMark))}
	if t.Kind != Watch && !t.Kind.Named() && t.Kind != Relay {
		return Ticket{}, fault.Invalid("this delaycast does not know tickets of the kind %q: upgrade it", kind)
	}
	var m pb.Ticket
	if err = proto.Unmarshal(payload, &m); err == nil {
		t.Terms, err = DecodeTerms(m.Terms)
	}
	secret := m.Secret
	if t.Kind == Relay {
		secret = m.Admission
	}
	if t.Terms.IsTournament() && names.Check(m.Match) == nil {
		t.Match = m.Match
	}
	if err != nil || t.Terms.InTournament() || len(m.HostKey) != ed25519.PublicKeySize || len(secret) != len(t.Secret) ||
		t.Kind.Named() && (len(m.Seat.GetKey()) != ed25519.SeedSize || names.Check(m.Seat.Name) != nil) {
		return Ticket{}, fault.Invalid("the ticket's contents make no sense: ask the organiser for a new one")
	}
	if t.Host = decodePeer(m.HostKey, m.HostAddrs, m.Certs); t.Kind == Relay {
		t.Admission, t.RelayToken = [32]byte(secret), m.RelayToken
	} else {
		t.Secret = keys.Secret(secret)
		t.Admission = t.Secret.Admission()
	}
	for _, relay := range m.Relays {
		if len(relay.Key) == ed25519.PublicKeySize && len(t.Relays) < MaxRelays {
			t.Relays = append(t.Relays, decodePeer(relay.Key, relay.Addrs, relay.Certs))
		}
	}
	if t.Kind.Named() {
		t.Seat, t.SeatKey = m.Seat.Name, ed25519.NewKeyFromSeed(m.Seat.Key)
	}
	return t, nil
}

func decodePeer(key []byte, addrs, certs [][]byte) gossip.Peer {
	p := gossip.Peer{Key: key, Certs: certs}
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

// String returns the ticket itself, which is a secret.
func (t Ticket) String() string {
	t = t.Whole()
	m := &pb.Ticket{HostKey: t.Host.Key, HostAddrs: encodeAddrs(t.Host), Terms: t.Terms.Encode(), Secret: t.Secret[:], Match: t.Match}
	certsOf := func(p gossip.Peer) [][]byte {
		if t.Kind == Player || t.Kind == Relay { // no page takes those
			return nil
		}
		return p.Certs
	}
	m.Certs = certsOf(t.Host)
	for _, relay := range t.Relays {
		m.Relays = append(m.Relays, &pb.Relay{Key: relay.Key, Addrs: encodeAddrs(relay), Certs: certsOf(relay)})
	}
	if t.Kind == Relay {
		m.Secret, m.Admission, m.RelayToken = nil, t.Admission[:], t.RelayToken
	}
	if t.Kind.Named() {
		m.Seat = &pb.Seat{Name: t.Seat, Key: t.SeatKey.Seed()}
	}
	kind := string(t.Kind)
	if t.Terms.IsTournament() {
		kind = tournamentMark + kind
	}
	return tickettext.Encode(kind, pb.Marshal(m))
}

// Delay returns how far behind the players spectators are or, for a caster's
// ticket, that caster is.
func (t Ticket) Delay() time.Duration {
	if t.Kind == Caster {
		return t.Terms.CasterDelay()
	}
	return t.Terms.Delay
}

// Require checks that the ticket is of the kind that an action needs.
func (t Ticket) Require(kind Kind, action string) error {
	switch t.Kind {
	case kind:
		return nil
	case "":
		return fault.Invalid("there is no ticket: ask the organiser for a %s ticket", kind)
	}
	return fault.Invalid("that is a %s ticket, which cannot %s: ask the organiser for a %s ticket", t.Kind, action, kind)
}

// MatchConfig describes the holder's part in the match.
func (t Ticket) MatchConfig(role gossip.Role) gossip.MatchConfig {
	return gossip.MatchConfig{
		ID: t.Terms.ID, Admission: t.Admission, Role: role, Host: t.Host, Relays: t.Relays,
		Shield: t.Terms.Shield && role == gossip.Player, Direct: t.Terms.Direct, SeatKey: t.SeatKey, InTournament: t.Terms.InTournament(),
	}
}

// Join starts the holder's part in the ticket's match.
func (t Ticket) Join(n *gossip.Node, role gossip.Role) (*gossip.Match, error) {
	m, err := n.Join(t.MatchConfig(role))
	if err != nil {
		return nil, err
	}
	return m, m.Start()
}

// NewSecret returns 32 random bytes.
func NewSecret() []byte {
	b := make([]byte, 32)
	rand.Read(b)
	return b
}

// UnknownSeat returns the error for a seat that is not among seats.
func UnknownSeat(seat string, seats []string) error {
	return fault.Invalid("there is no seat %q: choose one of %s", seat, strings.Join(seats, ", "))
}
