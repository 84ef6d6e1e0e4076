package chathost

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// This file is the host's end of the casters' channel. Casters are ahead of spectators,
// so what they say goes over their own lines and never near a topic.

// A hub joins the lines of a match's casters.
type hub struct {
	lines *chatroom.Listeners

	mu      sync.Mutex
	talkers map[string]*talker // by name, so no more than the match has had casters
}

// A talker is one caster, on however many lines.
type talker struct {
	lines           int
	sayings, typing *rate.Limiter
}

// enter returns nil if the caster has too many lines.
func (h *hub) enter(name string) (t *talker, leave func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t = h.talkers[name]; t == nil {
		t = &talker{sayings: rate.NewLimiter(rate.Every(chat.LineGap), chat.MemberBurst), typing: rate.NewLimiter(rate.Every(chat.TypingGap), 2)}
		h.talkers[name] = t
	}
	if t.lines == lane.MaxCastLines {
		return nil, nil
	}
	t.lines++
	return t, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		t.lines--
	}
}

// ServeTalk answers a caster's line.
func (c *Chat) ServeTalk(ctx context.Context, l *gossip.Line) {
	var proof pb.CasterProof
	if l.Receive(&proof, chat.MaxSigned) != nil {
		return
	}
	seat := c.match.Caller(l, true, proof.Name, proof.Signature)
	if seat == nil {
		return
	}
	t, leave := c.hub.enter(seat.Name)
	if t == nil {
		l.Refuse(false, "that caster's ticket is in use in too many places")
		return
	}
	defer leave()
	session := task.NewGroup(ctx)
	defer session.Stop()
	defer l.Close()
	messages := chatroom.Listen(session.Context(), c.hub.lines, chatroom.Message.Said)
	session.Go(func(context.Context) {
		defer session.Cancel()
		c.hearCaster(l, seat, t)
	})
	beat := time.NewTicker(lane.Heartbeat)
	defer beat.Stop()
	for talk := (&chatpb.Talk{}); c.match.StillSeated(seat); {
		if l.Send(talk) != nil {
			return
		}
		select {
		case message, open := <-messages:
			if !open {
				return
			}
			talk.Said = message
		case <-beat.C:
			talk.Said = nil
		}
	}
	l.Refuse(true, base.ErrNoCaster.Error())
}

// hearCaster passes on what comes on l, under the name that was proved there.
func (c *Chat) hearCaster(l *gossip.Line, seat *pb.Seat, t *talker) {
	for {
		var talk chatpb.Talk
		if l.Receive(&talk, chat.MaxSigned) != nil {
			return
		}
		said, budget := talk.Said, t.sayings
		if said == nil {
			continue
		}
		if err := chat.Check(said); err != nil {
			_ = l.Blame(err)
			return
		}
		if said.From = seat.Name; said.Typing {
			budget = t.typing
		}
		if who, _ := c.match.Programme.Member(status.CasterMember, seat.Name); !budget.Allow() || !c.match.StillSeated(seat) || who.GetMuted() {
			c.Listeners.Refuse()
			continue
		}
		c.Listeners.Tell(said, chatroom.CastersChannel)
		c.hub.lines.Tell(said, chatroom.CastersChannel)
	}
}
