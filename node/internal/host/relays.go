package host

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is the host's list of a match's relays.

// A relayPresence is what the host has heard from a relay since it started.
type relayPresence struct {
	heardAt  time.Duration
	audience int
}

// relayToken is in the relay ticket alone, so a spectator cannot pose as a relay.
func (m *Match) relayToken() []byte {
	mac := hmac.New(sha256.New, m.host.Key.Seed())
	mac.Write(slices.Concat([]byte("delaycast/1/relay"), m.terms.ID[:]))
	return mac.Sum(nil)[:16]
}

// RelayTicket returns the ticket for relays. Its holder cannot watch, but is
// trusted to introduce spectators to each other.
func (m *Match) RelayTicket() ticket.Ticket {
	t := m.WatchTicket()
	t.Kind, t.Secret, t.RelayToken = ticket.Relay, [32]byte{}, m.relayToken()
	return t
}

// serveRelay lists a relay, and hears its reports for as long as it sends them.
func (m *Match) serveRelay(ctx context.Context, l *gossip.Line) {
	var report pb.RelayReport
	if l.Receive(&report, lane.MaxMessage) != nil {
		return
	}
	relay := gossip.Peer{Key: l.RemoteKey(), Addrs: report.Addrs[:min(len(report.Addrs), 8)]}
	if !hmac.Equal(report.Token, m.relayToken()) || relay.Key == nil {
		l.Refuse(true, "that is not this match's relay ticket")
		return
	}
	if refusal := m.listRelay(relay); refusal != nil {
		l.Refuse(refusal.Final, refusal.Reason)
		return
	}
	for {
		m.mu.Lock()
		m.relays[string(relay.Key)] = relayPresence{m.host.cfg.Machine.Uptime(), int(min(report.Audience, 1<<20))}
		m.mu.Unlock()
		if l.Send(&pb.HostListed{}) != nil || !task.Pause(ctx, lane.Heartbeat, nil) || l.Receive(&report, lane.MaxMessage) != nil {
			return
		}
	}
}

func (m *Match) listRelay(relay gossip.Peer) *gossip.Refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	listed, fact := m.net.Relays(), gossip.RelayFact(relay)
	i := slices.IndexFunc(listed, func(p gossip.Peer) bool { return p.Key.Equal(relay.Key) })
	switch {
	case len(fact.Value) == 0 || len(fact.Value) > 1024:
		return lane.Refuse(true, "the relay has no address that others could dial; announce one")
	case i >= 0 && slices.Equal(listed[i].Addrs, relay.Addrs):
		return nil
	case i < 0 && len(listed) >= ticket.MaxRelays:
		return lane.Refuse(false, "the match has %d relays, which is the limit", ticket.MaxRelays)
	}
	m.relays[string(relay.Key)] = relayPresence{heardAt: m.host.cfg.Machine.Uptime()}
	if !m.report(m.publish(fact, programme.MemberFact(relayMember(relay, false)))) {
		return lane.Refuse(false, "it cannot write to its disk")
	}
	m.logger.Info("A relay has joined, and the tickets now name it.", "addrs", strings.Join(relay.Addrs, " "))
	m.happened("relay_joined", relayName(relay), 0, "The relay %s has joined, at %s.", relayName(relay), names.Line(strings.Join(relay.Addrs, " ")))
	m.report(m.writeTickets())
	return nil
}

// dropAbsentRelays unlists those that have not reported for long. The caller holds m.mu.
func (m *Match) dropAbsentRelays() {
	now := m.host.cfg.Machine.Uptime()
	for _, relay := range m.net.Relays() {
		presence, ok := m.relays[string(relay.Key)]
		if !ok { // it was listed before the host started
			m.relays[string(relay.Key)] = relayPresence{heardAt: now}
		} else if now-presence.heardAt > relayAbsence && m.report(m.publish(append(m.leave(relayMember(relay, true)), gossip.RelayFact(gossip.Peer{Key: relay.Key}))...)) {
			delete(m.relays, string(relay.Key))
			m.logger.Warn("A relay has been away for long, and is no longer named.", "addrs", strings.Join(relay.Addrs, " "))
			m.happened("relay_left", relayName(relay), 0, "The relay %s has been away for long, and is no longer named.", relayName(relay))
			m.report(m.writeTickets())
		}
	}
}

func relayName(relay gossip.Peer) string { return hex.EncodeToString(relay.Key[:4]) }

func relayMember(relay gossip.Peer, left bool) *pb.MemberFact {
	return &pb.MemberFact{Kind: string(status.RelayMember), Name: relayName(relay), Left: left}
}

// audience is the head count. Old relays give only a number, which is added as it is.
// The caller holds m.mu.
func (m *Match) audience() int {
	count := m.net.Audience()
	for key, presence := range m.relays {
		if m.host.cfg.Machine.Uptime()-presence.heardAt < 4*lane.Heartbeat && !m.net.Counts([]byte(key)) {
			count += presence.audience
		}
	}
	return count
}
