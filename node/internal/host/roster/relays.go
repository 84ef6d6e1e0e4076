package roster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// relayAbsence is how long a relay is still named after its last report.
const relayAbsence = 10 * time.Minute

// Relays is the host's end of the relay lane. It is safe for concurrent use.
type Relays struct {
	match *base.Match
	// changed is called when the list has.
	changed func()

	mu    sync.Mutex
	heard map[string]relayReport // by key, since the host started
}

type relayReport struct {
	at       time.Duration
	audience int
}

// NewRelays returns a match's relays.
func NewRelays(m *base.Match, changed func()) *Relays {
	return &Relays{match: m, changed: changed, heard: map[string]relayReport{}}
}

// RelayToken is in the relay ticket alone, so a spectator cannot pose as a relay.
func RelayToken(host ed25519.PrivateKey, match [16]byte) []byte {
	return base.Derive(host, "relay", match)[:16]
}

// Serve lists a relay, and hears its reports for as long as it sends them.
func (r *Relays) Serve(ctx context.Context, l *gossip.Line) {
	var report pb.RelayReport
	if l.Receive(&report, lane.MaxMessage) != nil {
		return
	}
	relay := gossip.Peer{Key: l.RemoteKey(), Addrs: report.Addrs[:min(len(report.Addrs), 8)], Certs: report.Certs[:min(len(report.Certs), 1)]}
	if !hmac.Equal(report.Token, RelayToken(r.match.Key, r.match.Terms.Scope())) || relay.Key == nil {
		l.Refuse(true, "that is not this match's relay ticket")
		return
	}
	if err := r.list(relay); err != nil {
		Refuse(l, err)
		return
	}
	for {
		r.mu.Lock()
		r.heard[string(relay.Key)] = relayReport{r.match.Uptime(), int(min(report.Audience, 1<<20))}
		r.mu.Unlock()
		if l.Send(&pb.HostListed{}) != nil || !task.Pause(ctx, lane.Heartbeat, nil) || l.Receive(&report, lane.MaxMessage) != nil {
			return
		}
	}
}

func (r *Relays) list(relay gossip.Peer) error {
	m, news := r.match, false
	err := m.Writer.Update(func(b *store.Batch) error {
		listed, fact := m.Net.Relays(), gossip.RelayFact(relay)
		switch i := slices.IndexFunc(listed, func(p gossip.Peer) bool { return p.Key.Equal(relay.Key) }); {
		case len(fact.Value) == 0 || len(fact.Value) > 1024:
			return lane.Refuse(true, "the relay has no address that others could dial; announce one")
		case i < 0 && len(listed) >= ticket.MaxRelays:
			return lane.Refuse(false, "the match has %d relays, which is the limit", ticket.MaxRelays)
		case i < 0 || !slices.Equal(listed[i].Addrs, relay.Addrs) || !slices.EqualFunc(listed[i].Certs, relay.Certs, bytes.Equal):
			news = true
			b.Publish(fact, programme.MemberFact(relayMember(relay, false)))
		}
		return nil
	})
	if addrs := strings.Join(relay.Addrs, " "); err == nil && news {
		m.Logger.Info("A relay has joined, and the tickets now name it.", "addrs", addrs)
		m.Events.Private("relay_joined", relayName(relay), 0, "The relay %s has joined, at %s.", relayName(relay), names.Line(addrs))
		r.changed()
	}
	return err
}

// DropAbsent unlists those that have not reported for long.
func (r *Relays) DropAbsent() {
	m := r.match
	for _, relay := range m.Net.Relays() {
		if !r.absent(relay) || m.Writer.Update(func(b *store.Batch) error {
			b.Publish(append(Leave(m.Programme, relayMember(relay, true)), gossip.RelayFact(gossip.Peer{Key: relay.Key}))...)
			return nil
		}) != nil {
			continue
		}
		r.mu.Lock()
		delete(r.heard, string(relay.Key))
		r.mu.Unlock()
		m.Logger.Warn("A relay has been away for long, and is no longer named.", "addrs", strings.Join(relay.Addrs, " "))
		m.Events.Private("relay_left", relayName(relay), 0, "The relay %s has been away for long, and is no longer named.", relayName(relay))
		r.changed()
	}
}

func (r *Relays) absent(relay gossip.Peer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, ok := r.heard[string(relay.Key)]; !ok { // it was listed before the host started
		r.heard[string(relay.Key)] = relayReport{at: r.match.Uptime()}
	}
	return r.match.Uptime()-r.heard[string(relay.Key)].at > relayAbsence
}

// Audience is the head count. Old relays give only a number, which is added as it is.
func (r *Relays) Audience() int {
	r.mu.Lock()
	heard := maps.Clone(r.heard)
	r.mu.Unlock()
	count := r.match.Net.Audience()
	for key, report := range heard {
		if r.match.Uptime()-report.at < 4*lane.Heartbeat && !r.match.Net.Counts([]byte(key)) {
			count += report.audience
		}
	}
	return count
}

func relayName(relay gossip.Peer) string { return hex.EncodeToString(relay.Key[:4]) }

func relayMember(relay gossip.Peer, left bool) *pb.MemberFact {
	return &pb.MemberFact{Kind: string(status.RelayMember), Name: relayName(relay), Left: left}
}
