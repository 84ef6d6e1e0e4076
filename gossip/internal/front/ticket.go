package front

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"errors"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/frontpb"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

const maxTicketAddrs = 8

// A Ticket lets a host run through a front. The zero value names none.
type Ticket struct {
	key       ed25519.PublicKey
	front     peer.AddrInfo
	cert      []byte
	admission [32]byte
}

// NewTicket returns the ticket of the front that has key, and is at addrs.
func NewTicket(key ed25519.PrivateKey, addrs []ma.Multiaddr, cert []byte) Ticket {
	public := key.Public().(ed25519.PublicKey)
	id, _ := p2p.PeerID(public) // it has the right size
	return Ticket{public, peer.AddrInfo{ID: id, Addrs: addrs}, cert, admission(key)}
}

func admission(key ed25519.PrivateKey) [32]byte {
	mac := hmac.New(sha256.New, key.Seed())
	mac.Write([]byte("delaycast/1/front"))
	return [32]byte(mac.Sum(nil))
}

// DecodeTicket reverses [Ticket.Encode]. It passes over addresses that this version cannot dial.
func DecodeTicket(payload []byte) (Ticket, error) {
	var m frontpb.FrontTicket
	err := proto.Unmarshal(payload, &m)
	id, keyErr := p2p.PeerID(m.Key)
	if err != nil || keyErr != nil || len(m.Admission) != sha256.Size {
		return Ticket{}, errors.New("the ticket's contents make no sense")
	}
	t := Ticket{m.Key, peer.AddrInfo{ID: id}, m.Cert, [32]byte(m.Admission)}
	for _, b := range m.Addrs[:min(len(m.Addrs), maxTicketAddrs)] {
		if a, err := ma.NewMultiaddrBytes(b); err == nil && p2p.Supported(a) {
			t.front.Addrs = append(t.front.Addrs, a)
		}
	}
	if len(t.front.Addrs) == 0 {
		return Ticket{}, errors.New("the ticket has no address that this delaycast can dial")
	}
	return t, nil
}

// Encode returns the ticket's bytes, which are a secret.
func (t Ticket) Encode() []byte {
	b, _ := proto.Marshal(&frontpb.FrontTicket{Key: t.key, Addrs: p2p.Encode(t.front.Addrs), Admission: t.admission[:], Cert: t.cert}) // bytes cannot fail
	return b
}

// Cert returns the hash with which pages call the front, if they can.
func (t Ticket) Cert() []byte { return t.cert }

// ID returns the front's name, which is empty for the zero value.
func (t Ticket) ID() peer.ID { return t.front.ID }

// ways returns the addresses of a host behind the front.
func (t Ticket) ways() (addrs []ma.Multiaddr) {
	taken := map[int]int{} // by transport
	for _, a := range t.front.Addrs {
		if taken[a[1].Code()]++; taken[a[1].Code()] <= addrsPerTransport {
			addrs = append(addrs, p2p.Through(t.front.ID, a))
		}
	}
	return addrs
}
