package chathost

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

const (
	// Each join is an entry of the log, which every spectator gets.
	maxChatMembers = 500
	joinsPerSecond = 1
	joinBurst      = 32
)

// A Chat is that of one match on the host. It is safe for concurrent use.
type Chat struct {
	// Listeners hear both channels.
	Listeners *chatroom.Listeners

	match   *base.Match
	joins   *rate.Limiter
	hub     hub
	history history

	mu      sync.Mutex
	heardAt map[string]time.Duration // when each member last called, by name
}

// Open joins a match's chat, until the match stops.
func Open(m *base.Match) (*Chat, error) {
	c := &Chat{
		Listeners: chatroom.NewListeners(m.Now), match: m, joins: rate.NewLimiter(joinsPerSecond, joinBurst),
		hub: hub{lines: chatroom.NewListeners(m.Now), talkers: map[string]*talker{}}, heardAt: map[string]time.Duration{},
	}
	context.AfterFunc(m.Tasks.Context(), c.Listeners.Close)
	messages := chatroom.Listen(m.Tasks.Context(), c.Listeners, func(m chatroom.Message) chatroom.Message { return m })
	m.Tasks.Go(func(context.Context) { c.history.keep(messages) })
	_, err := chatroom.Open(m.Net, m.Programme, m.Terms, m.Machine, c.Listeners)
	return c, err
}

// Status returns the counts of both channels.
func (c *Chat) Status() *status.Chat {
	counts := c.Listeners.Status()
	counts.Missed += c.hub.lines.Status().Missed
	counts.Latest = c.history.latest()
	slow, closed := c.match.Programme.ChatRules()
	counts.SlowSeconds, counts.Closed = slow.Seconds(), closed
	return counts
}

// Mute silences a caster, or a member under all its names, or lets it speak again.
func (c *Chat) Mute(name string, muted bool) error {
	m, changed := c.match, ""
	err := m.Writer.Update(func(b *store.Batch) error {
		members := m.Programme.Members() // casters come first
		typed, namesake := strings.CutSuffix(strings.TrimSpace(name), chat.NamesakeMark)
		i := slices.IndexFunc(members, func(who programme.Entry) bool {
			return (who.Kind == string(status.CasterMember) && !namesake || who.Kind == string(status.ChatMember)) && names.Same(who.Name, typed)
		})
		if i < 0 {
			return fault.Invalid("the %s has no caster or chat member %q: choose one from its roster", m.Terms.Noun(), name)
		}
		for _, who := range members {
			same := who == members[i] || who.Kind == string(status.ChatMember) && bytes.Equal(who.Key, members[i].Key)
			if same && who.Muted != muted {
				fact := proto.CloneOf(who.MemberFact)
				fact.Muted, changed = muted, members[i].Name
				b.Publish(programme.MemberFact(fact))
			}
		}
		return nil
	})
	if kind := map[bool]string{true: "muted", false: "unmuted"}[muted]; err == nil && changed != "" {
		m.Events.Private(kind, changed, 0, "%s has been %s.", changed, kind)
	}
	return err
}

// ServeMember answers a spectator that joins the chat, is still in it, or leaves it.
// Only the host ever sees the request, so nobody else can repeat it.
func (c *Chat) ServeMember(_ context.Context, l *gossip.Line) {
	var call chatpb.MemberCall
	var request chatpb.MemberRequest
	if l.Receive(&call, chat.MaxSigned) != nil {
		return
	}
	key, err := chat.Joining.Open(call.Signed, c.match.Terms.ID, &request)
	if err != nil {
		_ = l.Blame(err)
	} else if err := c.match.Writer.Update(func(b *store.Batch) error { return c.changeMember(b, &request, key) }); err != nil {
		roster.Refuse(l, err)
	} else {
		_ = l.Send(&chatpb.HostMember{UnixMs: c.match.Net.HostTime().UnixMilli()}) // the caller asks again
	}
}

func (c *Chat) changeMember(b *store.Batch, request *chatpb.MemberRequest, key ed25519.PublicKey) error {
	who, _ := c.match.Programme.Member(status.ChatMember, request.Name)
	switch present := programme.Present(who.MemberFact, key); {
	case request.Leave && present:
		b.Publish(c.leave(departed(who.MemberFact))...)
	case !request.Leave && !present:
		facts, err := c.newMember(request.Name, key)
		if err != nil {
			return err
		}
		b.Publish(facts...)
	}
	if !request.Leave {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.heardAt[request.Name] = c.match.Uptime()
	}
	return nil
}

func departed(who *pb.MemberFact) *pb.MemberFact {
	who = proto.CloneOf(who)
	who.Left = true
	return who
}

// newMember returns the facts that list one. A name stays its owner's for as long as
// the roster remembers it.
func (c *Chat) newMember(name string, key ed25519.PublicKey) (facts []gossip.Fact, err error) {
	if err := chat.CheckName(name); err != nil {
		return nil, lane.Refuse(true, "the name %v", err)
	}
	if err := c.checkClosed(name, key); err != nil {
		return nil, err
	}
	outline := chat.Outline(name)
	before, _ := c.match.Programme.Member(status.ChatMember, name)
	if taken := chatroom.OfficialName(c.match.Programme, name); taken != "" && !bytes.Equal(before.GetKey(), key) {
		return nil, lane.Refuse(true, "the name could be taken for %q: choose another", taken)
	}
	joining, count := &pb.MemberFact{Kind: string(status.ChatMember), Name: name, Key: key}, 0
	for _, who := range c.match.Programme.Members() {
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
	if !c.joins.Allow() {
		return nil, lane.Refuse(false, "too many are joining the chat at once")
	}
	return append(facts, programme.MemberFact(joining)), nil
}

// DropAbsent lists as left those that have vanished.
func (c *Chat) DropAbsent() {
	m := c.match
	_ = m.Writer.Update(func(b *store.Batch) error { // the next call tries again
		members := slices.DeleteFunc(m.Programme.Members(), func(who programme.Entry) bool { return who.Kind != string(status.ChatMember) || who.Left })
		if gone := c.absent(members); len(gone) > 0 {
			b.Publish(c.leave(gone...)...)
		}
		return nil
	})
}

func (c *Chat) absent(members []programme.Entry) (gone []*pb.MemberFact) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, heardAt := c.match.Uptime(), map[string]time.Duration{}
	for _, who := range members {
		at, ok := c.heardAt[who.Name]
		if !ok { // it joined before the host started
			at = now
		}
		if heardAt[who.Name] = at; now-at > lane.MemberLease {
			gone = append(gone, departed(who.MemberFact))
		}
	}
	c.heardAt = heardAt
	return gone
}
