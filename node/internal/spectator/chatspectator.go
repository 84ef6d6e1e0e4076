package spectator

import (
	"context"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/status"
)

// clockRecheck is the least time between two looks at the host's clock for chat's sake.
const clockRecheck = 30 * time.Second

// A spectatorChat is a spectator's part in chat.
type spectatorChat struct {
	listeners *chatroom.Listeners
	// A spectator or a relay has a room, and a caster a booth.
	room  *chatroom.Room
	booth *booth
	// joining has a token while JoinChat runs.
	joining chan struct{}
	wanted  sync.Once

	// mu guards what follows, and is held while a message is sent.
	mu   sync.Mutex
	name string
	key  ed25519.PrivateKey
	// By the monotonic clock, nothing more of each kind is sent before these.
	nextLine, nextTyping time.Duration
}

func (s *Spectator) startChat() (err error) {
	c := &s.chat
	c.listeners, c.joining = chatroom.NewListeners(s.cfg.Machine.Now), make(chan struct{}, 1)
	s.tasks.Go(func(ctx context.Context) {
		<-ctx.Done()
		c.listeners.Close()
	})
	if s.caster != nil {
		c.booth = &booth{spectator: s}
		return nil
	}
	if c.room, err = chatroom.Open(s.net, s.programme, s.ticket.Terms, s.cfg.Machine, c.listeners); err == nil {
		s.tasks.Go(s.checkClock)
	}
	return err
}

// checkClock asks for the host's time when messages seem not to be live: its clock or
// ours may have been set. If the host's was, everybody doubts at once, so the calls are spread.
func (s *Spectator) checkClock(ctx context.Context) {
	for doubt := s.chat.room.Doubt.Next(); ; {
		select {
		case <-ctx.Done():
			return
		case <-doubt:
		}
		if task.Pause(ctx, rand.N(clockRecheck/6), nil) {
			_ = s.net.Log().Sync(ctx) // the next such message brings another try
		}
		doubt = s.chat.room.Doubt.Next()
		task.Pause(ctx, clockRecheck, nil)
	}
}

// Listeners returns where the messages of the spectator's channel come, and sees that they do.
func (s *Spectator) Listeners() *chatroom.Listeners {
	s.wantChat()
	return s.chat.listeners
}

// wantChat opens a caster's line, or gets neighbours for a spectator that chats without
// watching anything.
func (s *Spectator) wantChat() {
	s.chat.wanted.Do(func() {
		if s.chat.booth != nil {
			s.whileOpen(s.chat.booth.run)
			return
		}
		s.whileOpen(func(ctx context.Context) {
			channels := s.ticket.Terms.Channels(s.programme.Seats())
			if len(channels) == 0 || len(channels) > 1 && !task.Pause(ctx, time.Second, nil) { // it may be about to pick a seat
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			if len(s.swarms) == 0 {
				s.swarms[channels[0]] = s.net.Swarm(channels[0])
			}
		})
	})
}

// whileOpen starts f, unless the spectator has been closed.
func (s *Spectator) whileOpen(f func(context.Context)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.tasks.Go(f)
	}
	return !s.closed
}

// Say sends a line or a marker, at most one a second, to whoever is listening now. Nobody
// confirms that it arrived. It may be told of typing at every key: it passes that on only
// now and then. The error is [ErrUnreachable] if the spectator has no peer, and
// [ErrInvalid] if the message is refused.
func (s *Spectator) Say(m chatroom.Message) error {
	said, err := m.Encode()
	if err != nil {
		return err
	}
	c := &s.chat
	c.mu.Lock()
	defer c.mu.Unlock()
	next, gap, now := &c.nextLine, chat.LineGap, s.cfg.Machine.Uptime()
	if said.From = c.name; said.Typing {
		next, gap = &c.nextTyping, chat.TypingGap
	}
	switch {
	case s.tasks.Context().Err() != nil:
		return fault.ErrClosed
	case c.name == "":
		return fault.Invalid("only members of the chat can speak: join it first")
	case c.channel().Muted(c.name):
		return fault.Invalid("the host has muted %s: ask the organiser to lift that", c.name)
	case now < *next:
		err = fault.Invalid("%w", chat.ErrTooFast)
	case c.booth != nil:
		err = c.booth.say(said)
	default:
		err = c.room.Say(said, c.key)
	}
	if err == nil {
		*next = now + gap
	}
	if said.Typing {
		return nil // nobody would repeat it
	}
	return err
}

// A chatChannel is a room or a booth.
type chatChannel interface {
	Muted(name string) bool
	Typing() []string
}

func (c *spectatorChat) channel() chatChannel {
	if c.booth != nil {
		return c.booth
	}
	return c.room
}

func (s *Spectator) chatStatus() *status.Chat {
	c := &s.chat
	status := c.listeners.Status()
	c.mu.Lock()
	status.Name = c.name
	c.mu.Unlock()
	status.Muted = c.channel().Muted(status.Name)
	status.Typing = slices.DeleteFunc(c.channel().Typing(), func(name string) bool { return name == status.Name })
	return status
}
