package chatroom

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/chat"
	"github.com/delaycast/delaycast/node/internal/chatpb"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// Config is what a [Client] needs of its node's part in a match.
type Config struct {
	Node      config.Config
	Ticket    ticket.Ticket
	Net       *gossip.Match
	Programme *programme.Programme
	// Tasks runs the client's goroutines, and closes it by stopping.
	Tasks *task.Group
}

// A Client is the chat of a spectator, a caster or a relay. It is safe for concurrent use.
type Client struct {
	cfg       Config
	listeners *Listeners
	channel   channel
	// connect has messages come. A node that never listens or joins does not pay for that.
	connect       func()
	lines, typing throttle
}

// A channel is the spectators' or the casters'.
type channel interface {
	// join calls connect, unless it refuses the name first.
	join(ctx context.Context, name string, connect func()) error
	// name is what the node has joined as, or "".
	name() string
	send(said *chatpb.Said) error
	muted(name string) bool
	typing() []string
	rules() (slow time.Duration, closed bool)
}

// NewClient opens the spectators' room. It runs findNeighbours when chat is first wanted.
func NewClient(cfg Config, findNeighbours func(context.Context)) (*Client, error) {
	listeners := NewListeners(cfg.Node.Machine.Now)
	room, err := Open(cfg.Net, cfg.Programme, cfg.Ticket.Terms, cfg.Node.Machine, listeners)
	if err != nil {
		return nil, err
	}
	cfg.Tasks.Go(room.checkClock)
	return newClient(cfg, listeners, &member{Config: cfg, room: room, joining: make(chan struct{}, 1)}, findNeighbours), nil
}

// NewCasterClient returns a client that calls the host when chat is first wanted.
func NewCasterClient(cfg Config) *Client {
	line := &casterLine{Config: cfg, listeners: NewListeners(cfg.Node.Machine.Now)}
	return newClient(cfg, line.listeners, line, line.run)
}

func newClient(cfg Config, listeners *Listeners, ch channel, connect func(context.Context)) *Client {
	cfg.Tasks.Go(func(ctx context.Context) {
		<-ctx.Done()
		listeners.Close()
	})
	return &Client{
		cfg: cfg, listeners: listeners, channel: ch, connect: sync.OnceFunc(func() { cfg.Tasks.TryGo(connect) }),
		lines: throttle{gap: chat.LineGap}, typing: throttle{gap: chat.TypingGap},
	}
}

// Listeners returns where the channel's messages come, and sees that they do.
func (c *Client) Listeners() *Listeners {
	c.connect()
	return c.listeners
}

// Join makes the node a member until it is closed. A caster has its ticket's name, whatever
// is given. ctx bounds this call only.
func (c *Client) Join(ctx context.Context, name string) error {
	return c.channel.join(ctx, name, c.connect)
}

// Say sends a message to whoever is listening now.
func (c *Client) Say(m Message) error {
	said := m.Said()
	if said.Text == "" && said.Marker == nil && !said.Typing {
		return fault.Invalid("there is nothing to say: give a text or a marker")
	}
	if err := chat.Check(said); err != nil {
		return fault.Invalid("%w", err)
	}
	now, send := c.cfg.Node.Machine.Uptime(), func() error { return c.channel.send(said) }
	switch said.From = c.channel.name(); {
	case c.cfg.Tasks.Context().Err() != nil:
		return fault.ErrClosed
	case said.From == "":
		return fault.Invalid("only members of the chat can speak: join it first")
	case c.channel.muted(said.From):
		return fault.Invalid("the host has muted %s: ask the organiser to lift that", said.From)
	case said.Typing:
		_ = c.typing.do(now, send) // nobody would repeat it
		return nil
	}
	if slow, _ := c.channel.rules(); slow > 0 {
		return send() // which tells the whole wait
	}
	return c.lines.do(now, send)
}

// Status returns the node's part in the chat.
func (c *Client) Status() *status.Chat {
	s := c.listeners.Status()
	s.Name = c.channel.name()
	s.Muted = c.channel.muted(s.Name)
	s.Typing = slices.DeleteFunc(c.channel.typing(), func(name string) bool { return name == s.Name })
	slow, closed := c.channel.rules()
	s.SlowSeconds, s.Closed = slow.Seconds(), closed
	return s
}

// trying returns the context for a first call to the host, which also ends if the node is closed.
func (cfg Config) trying(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, lane.FirstContact)
	stop := context.AfterFunc(cfg.Tasks.Context(), cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// A throttle lets one message through in each gap. One that is not sent does not count.
type throttle struct {
	gap  time.Duration
	next atomic.Int64 // the uptime before which nothing is sent
}

func (t *throttle) do(now time.Duration, send func() error) error {
	before, after := t.next.Load(), int64(now+t.gap)
	if int64(now) < before || !t.next.CompareAndSwap(before, after) {
		return fault.Invalid("%w", chat.ErrTooFast)
	}
	err := send()
	if err != nil {
		t.next.CompareAndSwap(after, before)
	}
	return err
}
