package gossip

import (
	"crypto/ed25519"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A match's introducers are its host and its relays. A node knows the relays from
// its ticket until it has the log, and from the log after that.

const relayPrefix = "relay/"

// RelayFact returns the fact that lists a relay, or with no address removes it.
func RelayFact(relay Peer) Fact {
	f := Fact{Key: relayPrefix + hex.EncodeToString(relay.Key)}
	if info, err := relay.info(); err == nil && len(info.Addrs) > 0 {
		listed := &pb.Relay{Key: relay.Key}
		for _, a := range info.Addrs {
			listed.Addrs = append(listed.Addrs, a.String())
		}
		f.Value, _ = proto.Marshal(listed) // a multiaddr that has been parsed is UTF-8
	}
	return f
}

// Relays returns the relays that the node knows of, in order of key.
func (m *Match) Relays() []Peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.relays)
}

// readRelays takes the relays from the log's facts, which are in order of key.
func (m *Match) readRelays(facts []*pb.Fact) {
	var relays []Peer
	for _, f := range facts {
		var listed pb.Relay
		if strings.HasPrefix(f.Key, relayPrefix) && proto.Unmarshal(f.Value, &listed) == nil && len(listed.Key) == ed25519.PublicKeySize {
			relays = append(relays, Peer{listed.Key, listed.Addrs})
		}
	}
	m.setRelays(relays)
}

// someRelays is what the host tells a player, whose ticket may be older than they are.
func (m *Match) someRelays() (listed []*pb.Relay) {
	relays := m.Relays()
	for _, relay := range relays[:min(len(relays), 2*playerNeighbours)] {
		listed = append(listed, &pb.Relay{Key: relay.Key, Addrs: relay.Addrs})
	}
	return listed
}

func (m *Match) hearRelays(listed []*pb.Relay) {
	var relays []Peer
	for _, relay := range listed[:min(len(listed), referrals)] {
		relays = append(relays, Peer{relay.Key, relay.Addrs})
	}
	m.setRelays(relays)
}

func (m *Match) setRelays(relays []Peer) {
	var infos []peer.AddrInfo
	for _, relay := range relays {
		if info, err := relay.info(); err == nil && info.ID != m.node.host.ID() {
			infos = append(infos, info)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.relays, m.relayInfos = relays, infos
}

// introducers returns the other relays in random order, and then the host.
func (m *Match) introducers() []peer.AddrInfo {
	if m.cfg.Role == Caster {
		return []peer.AddrInfo{m.host}
	}
	m.mu.Lock()
	all := slices.Clone(m.relayInfos)
	m.mu.Unlock()
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return append(all, m.host)
}

func (m *Match) introducer(id peer.ID) (peer.AddrInfo, bool) {
	if id == m.host.ID {
		return m.host, true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.relayInfos, func(info peer.AddrInfo) bool { return info.ID == id }); i >= 0 {
		return m.relayInfos[i], true
	}
	return peer.AddrInfo{}, false
}

func (m *Match) isIntroducer(id peer.ID) bool {
	_, ok := m.introducer(id)
	return ok
}
