package spectator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A booth is a caster's end of the casters' channel. It takes the place of a [chatRoom].
type booth struct {
	spectator *Spectator
	// changed is raised when a line to the host opens or ends.
	changed task.Signal

	mu sync.Mutex
	// outbox belongs to the present line, and is nil without one: nothing waits to be said later.
	outbox      chan *chatpb.Said
	lastErr     error
	typingUntil map[string]time.Duration
}

// run keeps a line to the host until ctx ends or the ticket is withdrawn.
func (b *booth) run(ctx context.Context) {
	for {
		began := time.Now()
		err := b.converse(ctx)
		refusal, refused := errors.AsType[*gossip.Refusal](err)
		if refused = refused && refusal.Final; refused {
			err = fault.Invalid("the host refuses the ticket: %w", err)
		}
		b.set(nil, err)
		if refused || !task.Pause(ctx, lane.RedialEvery-time.Since(began), nil) {
			return
		}
	}
}

func (b *booth) set(outbox chan *chatpb.Said, err error) {
	defer b.changed.Raise()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outbox, b.lastErr, b.typingUntil = outbox, err, map[string]time.Duration{}
}

func (b *booth) converse(ctx context.Context) error {
	s := b.spectator
	l, senders, err := lane.Call(ctx, s.net, lane.Talk)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	if err := l.Send(&pb.CasterProof{Name: s.ticket.Seat, Signature: lane.Proof(l, s.ticket)}); err != nil {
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
			b.set(outbox, nil)
		}
		if said := talk.Said; said != nil {
			if err := errors.Join(chat.Check(said), names.Check(said.From)); err != nil {
				return l.Blame(errors.New("a caster's message that is out of bounds"))
			}
			b.heard(said)
		}
	}
}

func (b *booth) heard(said *chatpb.Said) {
	s, now := b.spectator, b.spectator.cfg.Machine.Uptime()
	b.mu.Lock()
	maps.DeleteFunc(b.typingUntil, func(name string, until time.Duration) bool { return name == said.From || until <= now })
	if said.Typing && len(b.typingUntil) < ticket.MaxSeats {
		b.typingUntil[said.From] = now + chat.TypingTime
	}
	b.mu.Unlock()
	s.chat.listeners.Tell(said, chatroom.CastersChannel)
}

// state returns the outbox of the present line, or why there is none.
func (b *booth) state() (chan<- *chatpb.Said, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.outbox != nil || errors.Is(b.lastErr, fault.ErrInvalid):
		return b.outbox, b.lastErr
	case b.lastErr == nil:
		return nil, fault.Unreachable("the host has not answered yet: try again in a moment")
	}
	return nil, fault.Unreachable("the casters' chat goes through the host, which is out of touch (%w): try again later", b.lastErr)
}

// join waits for the line.
func (b *booth) join(ctx context.Context) error {
	s := b.spectator
	s.wantChat()
	trying, cancel := context.WithTimeout(ctx, lane.FirstContact)
	defer cancel()
	defer context.AfterFunc(s.tasks.Context(), cancel)()
	for {
		changed := b.changed.Next()
		_, err := b.state()
		switch {
		case err == nil:
			s.chat.mu.Lock()
			defer s.chat.mu.Unlock()
			s.chat.name = s.ticket.Seat
			return nil
		case errors.Is(err, fault.ErrInvalid):
			return err
		case !task.Pause(trying, lane.FirstContact, changed):
			return cmp.Or(ctx.Err(), err)
		}
	}
}

func (b *booth) say(said *chatpb.Said) error {
	outbox, err := b.state()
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

func (b *booth) Muted(name string) bool {
	who, _ := b.spectator.programme.Member(status.CasterMember, name)
	return who.GetMuted()
}

func (b *booth) Typing() []string {
	now := b.spectator.cfg.Machine.Uptime()
	b.mu.Lock()
	until := maps.Clone(b.typingUntil)
	b.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(until)), func(name string) bool { return until[name] <= now || b.Muted(name) })
}
