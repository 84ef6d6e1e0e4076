package session

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

const relayPrefix = "relay/"

// A Peer is a node whose key and addresses are known from a ticket or the log.
type Peer struct {
	Key   ed25519.PublicKey
	Addrs []string
	// Certs are the hashes with which pages call over webrtc-direct: the peer's own, and then
	// those of its fronts, in the order of Addrs. Any may be empty.
	Certs [][]byte
}

// info ignores the addresses that this version cannot dial.
func (p Peer) info() (peer.AddrInfo, error) { return p.parse(p2p.Parse) }

func (p Peer) parse(address func(string) (ma.Multiaddr, bool)) (peer.AddrInfo, error) {
	id, err := p2p.PeerID(p.Key)
	info := peer.AddrInfo{ID: id}
	for _, text := range p.Addrs {
		if a, ok := address(text); ok {
			info.Addrs = append(info.Addrs, a)
		}
	}
	return info, err
}

// RelayFact returns the fact that lists a relay, or with no address removes it.
func RelayFact(relay Peer) matchlog.Fact {
	f := matchlog.Fact{Key: relayPrefix + hex.EncodeToString(relay.Key)}
	if info, err := relay.info(); err == nil && len(info.Addrs) > 0 {
		f.Value, _ = proto.Marshal(&pb.Relay{Key: relay.Key, Addrs: p2p.Strings(info.Addrs), Certs: relay.Certs}) // a multiaddr that has been parsed is UTF-8
	}
	return f
}

// Introducers are a match's host and its relays. A node knows the relays from its ticket
// until it has the log, and from the log after that. It is safe for concurrent use.
type Introducers struct {
	Host    peer.AddrInfo
	HostKey ed25519.PublicKey
	self    peer.ID

	mu     sync.Mutex
	relays []Peer
	others []peer.AddrInfo // the relays but ourselves
	logged map[string]Peer // by the fact's key; nil until the log has come
}

// NewIntroducers returns those that a ticket names to the node self.
func NewIntroducers(self peer.ID, host Peer, relays []Peer) (*Introducers, error) {
	info, err := host.parse(p2p.ParseHost)
	if err != nil {
		return nil, fmt.Errorf("the host's key: %w", err)
	}
	in := &Introducers{Host: info, HostKey: slices.Clone(host.Key), self: self}
	in.SetRelays(relays)
	return in, nil
}

// Relays returns the relays, in order of key.
func (in *Introducers) Relays() []Peer {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.relays)
}

// SetRelays replaces the relays.
func (in *Introducers) SetRelays(relays []Peer) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.set(relays)
}

// ReadRelays takes in the facts that an entry of the log has changed.
func (in *Introducers) ReadRelays(changed []matchlog.Fact) {
	in.mu.Lock()
	defer in.mu.Unlock()
	stale := in.logged == nil
	if stale {
		in.logged = map[string]Peer{}
	}
	for _, f := range changed {
		if !strings.HasPrefix(f.Key, relayPrefix) {
			continue
		}
		stale = true
		delete(in.logged, f.Key)
		if listed := new(pb.Relay); proto.Unmarshal(f.Value, listed) == nil && len(listed.Key) == ed25519.PublicKeySize {
			in.logged[f.Key] = Peer{listed.Key, listed.Addrs, listed.Certs}
		}
	}
	if stale {
		in.set(slices.SortedFunc(maps.Values(in.logged), func(a, b Peer) int { return bytes.Compare(a.Key, b.Key) }))
	}
}

func (in *Introducers) set(relays []Peer) {
	in.relays, in.others = relays, nil
	for _, relay := range relays {
		if info, err := relay.info(); err == nil && info.ID != in.self {
			in.others = append(in.others, info)
		}
	}
}

func (in *Introducers) otherRelays() []peer.AddrInfo {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.others)
}

// Introducer returns the addresses of the host or of another relay.
func (in *Introducers) Introducer(id peer.ID) (peer.AddrInfo, bool) {
	if id == in.Host.ID {
		return in.Host, true
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if i := slices.IndexFunc(in.others, func(info peer.AddrInfo) bool { return info.ID == id }); i >= 0 {
		return in.others[i], true
	}
	return peer.AddrInfo{}, false
}

// IsIntroducer reports whether a peer is the host or another relay.
func (in *Introducers) IsIntroducer(id peer.ID) bool {
	_, ok := in.Introducer(id)
	return ok
}
