package chatroom

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A casterLine is a caster's [channel]: a line to the host, which passes messages between casters.
type casterLine struct {
	Config
	listeners *Listeners
	joined    atomic.Bool
	// changed is raised when a line opens or ends.
	changed task.Signal

	mu sync.Mutex
	// outbox belongs to the present line, and is nil without one: nothing waits to be said later.
	outbox      chan *chatpb.Said
	lastErr     error
	typingUntil map[string]time.Duration
}

// run keeps a line to the host until ctx ends or the ticket is withdrawn.
func (c *casterLine) run(ctx context.Context) {
	for {
		began := time.Now()
		err := c.receive(ctx)
		refusal, refused := errors.AsType[*gossip.Refusal](err)
		if refused = refused && refusal.Final; refused {
			err = lane.TicketRefused(err)
		}
		c.set(nil, err)
		if refused || !task.Pause(ctx, lane.RedialEvery-time.Since(began), nil) {
			return
		}
	}
}

func (c *casterLine) set(outbox chan *chatpb.Said, err error) {
	defer c.changed.Raise()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outbox, c.lastErr, c.typingUntil = outbox, err, map[string]time.Duration{}
}

// receive is one line to the host.
func (c *casterLine) receive(ctx context.Context) error {
	l, senders, err := lane.Call(ctx, c.Net, lane.Talk)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	if err := l.Send(&pb.CasterProof{Name: c.Ticket.Seat, Signature: lane.Proof(l, c.Ticket)}); err != nil {
		return err
	}
	outbox := make(chan *chatpb.Said, chat.MemberBurst)
	senders.Go(func(ctx context.Context) {
		for {
			var talk chatpb.Talk
			select {
			case <-ctx.Done():
				return
			case talk.Said = <-outbox:
			case <-time.After(lane.Heartbeat):
			}
			if l.Send(&talk) != nil {
				return
			}
		}
	})
	for first := true; ; first = false {
		var talk chatpb.Talk
		if err := l.Receive(&talk, chat.MaxSigned); err != nil {
			return err
		}
		if first {
			c.set(outbox, nil)
		}
		if said := talk.Said; said != nil {
			if err := errors.Join(chat.Check(said), names.Check(said.From)); err != nil {
				return l.Blame(errors.New("a caster's message that is out of bounds"))
			}
			c.noteTyping(said)
			c.listeners.Tell(said, CastersChannel)
		}
	}
}

func (c *casterLine) noteTyping(said *chatpb.Said) {
	now := c.Node.Machine.Uptime()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.typingUntil, func(name string, until time.Duration) bool { return name == said.From || until <= now })
	if said.Typing && len(c.typingUntil) < ticket.MaxSeats {
		c.typingUntil[said.From] = now + chat.TypingTime
	}
}

// state returns the outbox of the present line, or why there is none.
func (c *casterLine) state() (chan<- *chatpb.Said, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.outbox != nil || errors.Is(c.lastErr, fault.ErrInvalid):
		return c.outbox, c.lastErr
	case c.lastErr == nil:
		return nil, fault.Unreachable("the host has not answered yet: try again in a moment")
	}
	return nil, fault.Unreachable("the casters' chat goes through the host, which is out of touch (%w): try again later", c.lastErr)
}

// join waits for the line.
func (c *casterLine) join(ctx context.Context, _ string, connect func()) error {
	connect()
	trying, cancel := c.trying(ctx)
	defer cancel()
	for {
		changed := c.changed.Next()
		switch _, err := c.state(); {
		case err == nil:
			c.joined.Store(true)
			return nil
		case errors.Is(err, fault.ErrInvalid):
			return err
		case !task.Pause(trying, lane.FirstContact, changed):
			return cmp.Or(ctx.Err(), err)
		}
	}
}

func (c *casterLine) name() string {
	if c.joined.Load() {
		return c.Ticket.Seat
	}
	return ""
}

func (c *casterLine) send(said *chatpb.Said) error {
	outbox, err := c.state()
	if err != nil {
		return err
	}
	select {
	case outbox <- said:
		return nil
	default:
		return fault.Unreachable("the host has not taken the earlier lines yet: say it again in a moment")
	}
}

func (c *casterLine) muted(name string) bool {
	who, _ := c.Programme.Member(status.CasterMember, name)
	return who.GetMuted()
}

func (c *casterLine) typing() []string {
	now := c.Node.Machine.Uptime()
	c.mu.Lock()
	until := maps.Clone(c.typingUntil)
	c.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(until)), func(name string) bool { return until[name] <= now || c.muted(name) })
}

// rules returns none: the organiser chose the casters.
func (*casterLine) rules() (time.Duration, bool) { return 0, false }
