package host

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// This file is the host's part in chat: who is a member, and who is muted.

const (
	// Each join is an entry of the log, which every spectator gets.
	maxChatMembers = 500
	joinsPerSecond = 1
	joinBurst      = 32
)

// A hostChat is the chat of one match on the host.
type hostChat struct {
	listeners *chatroom.Listeners
	room      *chatroom.Room
	hub       talkHub
	joins     *rate.Limiter
	// heardAt is when each member last called, by name. The match's mu guards it.
	heardAt map[string]time.Duration
}

func (m *Match) startChat() (err error) {
	c := &m.chat
	c.listeners, c.joins, c.heardAt = chatroom.NewListeners(m.host.cfg.Machine.Now), rate.NewLimiter(joinsPerSecond, joinBurst), map[string]time.Duration{}
	c.hub.lines, c.hub.talkers = chatroom.NewListeners(m.host.cfg.Machine.Now), map[string]*talker{}
	m.tasks.Go(func(ctx context.Context) {
		defer c.listeners.Close()
		for task.Pause(ctx, 5*time.Second, nil) {
			m.lapseMembers()
		}
	})
	c.room, err = chatroom.Open(m.net, m.programme, m.terms, m.host.cfg.Machine, c.listeners)
	return err
}

func (c *hostChat) status() *status.Chat {
	status := c.listeners.Status()
	status.Missed += c.hub.lines.Status().Missed
	return status
}

// Listeners returns where the messages of both channels come.
func (m *Match) Listeners(context.Context) *chatroom.Listeners { return m.chat.listeners }

// Mute silences a caster or a member of the chat, or lets it speak again. It holds for
// every name that the member takes from the same folder, and across restarts.
func (m *Match) Mute(name string, muted bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks.Context().Err() != nil {
		return fault.ErrClosed
	}
	for _, who := range m.programme.Members() {
		if names.Same(who.Name, strings.TrimSpace(name)) {
			name = who.Name
		}
	}
	target, ok := m.programme.Member(status.CasterMember, strings.TrimSpace(name))
	if !ok {
		target, ok = m.programme.Member(status.ChatMember, strings.TrimSpace(name))
	}
	if !ok {
		return fault.Invalid("the match has no caster or chat member %q: choose one from its roster", name)
	}
	var facts []gossip.Fact
	for _, who := range m.programme.Members() {
		same := who == target || target.Kind == string(status.ChatMember) && who.Kind == target.Kind && bytes.Equal(who.Key, target.Key)
		if same && who.Muted != muted {
			changed := proto.CloneOf(who.MemberFact)
			changed.Muted = muted
			facts = append(facts, programme.MemberFact(changed))
		}
	}
	if len(facts) == 0 {
		return nil
	}
	if err := m.publish(facts...); err != nil {
		return m.host.cfg.DiskError(err)
	}
	kind := "unmuted"
	if muted {
		kind = "muted"
	}
	m.happened(kind, target.Name, 0, "%s has been %s.", target.Name, kind)
	return nil
}

// serveMember answers a spectator that joins the chat, is still in it, or leaves it.
// Only the host ever sees the request, so nobody else can repeat it.
func (m *Match) serveMember(_ context.Context, l *gossip.Line) {
	var call chatpb.MemberCall
	var request chatpb.MemberRequest
	if l.Receive(&call, chat.MaxSigned) != nil {
		return
	}
	key, err := chat.Joining.Open(call.Signed, m.terms.ID, &request)
	if err != nil {
		_ = l.Blame(err)
	} else if refusal := m.changeMember(&request, key); refusal != nil {
		l.Refuse(refusal.Final, refusal.Reason)
	} else {
		_ = l.Send(&chatpb.HostMember{UnixMs: m.net.HostTime().UnixMilli()}) // the caller asks again
	}
}

func (m *Match) changeMember(request *chatpb.MemberRequest, key ed25519.PublicKey) *gossip.Refusal {
	m.mu.Lock()
	defer m.mu.Unlock()
	var facts []gossip.Fact
	switch who := m.chat.room.Member(request.Name); {
	case request.Leave && programme.Present(who, key):
		facts = m.leave(departed(who))
	case !request.Leave && !programme.Present(who, key):
		var refusal *gossip.Refusal
		if facts, refusal = m.newMember(request.Name, key); refusal != nil {
			return refusal
		}
	}
	if len(facts) > 0 && !m.report(m.publish(facts...)) {
		return lane.Refuse(false, "it cannot write to its disk")
	}
	if !request.Leave {
		m.chat.heardAt[request.Name] = m.host.cfg.Machine.Uptime()
	}
	return nil
}

func departed(who *pb.MemberFact) *pb.MemberFact {
	who = proto.CloneOf(who)
	who.Left = true
	return who
}

// newMember returns the facts that list one. A name stays its owner's for as long as
// the roster remembers it. The caller holds m.mu.
func (m *Match) newMember(name string, key ed25519.PublicKey) (facts []gossip.Fact, refusal *gossip.Refusal) {
	if err := chat.CheckName(name); err != nil {
		return nil, lane.Refuse(true, "the name %v", err)
	}
	outline := chat.Outline(name)
	if taken, ok := m.officialNames()[outline]; ok {
		return nil, lane.Refuse(true, "the name could be taken for %q: choose another", taken)
	}
	joining, count := &pb.MemberFact{Kind: string(status.ChatMember), Name: name, Key: key}, 0
	for _, who := range m.programme.Members() {
		if who.Kind != joining.Kind {
			continue
		}
		if !who.Left {
			count++
		}
		own := bytes.Equal(who.Key, key)
		joining.Muted = joining.Muted || own && who.Muted
		switch {
		case chat.Outline(who.Name) != outline:
		case !own || !who.Left:
			return nil, lane.Refuse(true, "somebody has the name %q: choose another", who.Name)
		case who.Name != name:
			facts = append(facts, gossip.Fact{Key: programme.MemberFact(who.MemberFact).Key})
		}
	}
	if count >= maxChatMembers {
		return nil, lane.Refuse(true, "the chat has %d members, which is the limit: listen, or try again later", maxChatMembers)
	}
	// Last, so that whoever uses the turns up stands in the roster, and can be muted.
	if !m.chat.joins.Allow() {
		return nil, lane.Refuse(false, "too many are joining the chat at once")
	}
	return append(facts, programme.MemberFact(joining)), nil
}

// officialNames returns, by outline, the names that no spectator may pose as.
func (m *Match) officialNames() map[string]string {
	official := []string{"host", "delaycast"}
	for _, seat := range m.allSeats() {
		official = append(official, seat.Name)
	}
	taken := map[string]string{}
	for _, name := range official {
		taken[chat.Outline(name)] = name
	}
	return taken
}

// lapseMembers lists as left those that have vanished, and any whose name a new seat
// or caster has been given.
func (m *Match) lapseMembers() {
	m.mu.Lock()
	defer m.mu.Unlock()
	members := slices.DeleteFunc(slices.Clone(m.programme.Members()), func(who programme.Entry) bool { return who.Kind != string(status.ChatMember) || who.Left })
	if len(members) == 0 {
		clear(m.chat.heardAt)
		return
	}
	now, official, heardAt := m.host.cfg.Machine.Uptime(), m.officialNames(), map[string]time.Duration{}
	var gone []*pb.MemberFact
	for _, who := range members {
		at, ok := m.chat.heardAt[who.Name]
		if !ok { // it joined before the host started
			at = now
		}
		if heardAt[who.Name] = at; now-at > lane.MemberLease || official[chat.Outline(who.Name)] != "" {
			gone = append(gone, departed(who.MemberFact))
		}
	}
	if m.chat.heardAt = heardAt; len(gone) > 0 {
		m.report(m.publish(m.leave(gone...)...))
	}
}
