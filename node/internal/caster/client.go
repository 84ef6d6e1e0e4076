package caster

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Client keeps a line to the host, and fills a programme and its supplies from it.
type Client struct {
	net       *gossip.Match
	ticket    ticket.Ticket
	logger    *slog.Logger
	programme *programme.Programme
	// wanted is raised when there is something else to ask for.
	wanted task.Signal
	known  map[string]bool // the keys of the programme's facts; it belongs to receive

	mu         sync.Mutex
	supplies   map[uint64]*supply
	lastNumber uint64
	lastErr    error // why there is no line
	audience   int
}

// New returns a client that has not called yet, and will apply the host's facts to p.
func New(net *gossip.Match, t ticket.Ticket, p *programme.Programme, logger *slog.Logger) *Client {
	return &Client{net: net, ticket: t, logger: logger, programme: p, supplies: map[uint64]*supply{}}
}

// Start returns once the host has given the programme. From then on one of tasks keeps a line
// to it, and calls refused if the ticket is withdrawn. After an error it may be called again.
func (c *Client) Start(ctx context.Context, tasks *task.Group, refused func(error)) error {
	first, greeted := make(chan error, 1), false
	running, cancel := context.WithCancel(tasks.Context())
	detach := context.AfterFunc(ctx, cancel)
	tasks.Go(func(context.Context) {
		defer cancel()
		for began := time.Now(); ; began = time.Now() {
			err := c.receive(running, func() {
				if !greeted {
					greeted = true
					first <- nil
				}
			})
			if !greeted {
				first <- err
				return
			}
			if running.Err() != nil || !c.shouldRedial(err, refused) || !task.Pause(running, lane.RedialEvery-time.Since(began), nil) {
				return
			}
		}
	})
	if err := <-first; detach() || err != nil {
		return err
	}
	return ctx.Err()
}

// shouldRedial takes note of a broken line.
func (c *Client) shouldRedial(err error, refused func(error)) bool {
	c.mu.Lock()
	warned := c.lastErr != nil
	c.lastErr = err
	c.mu.Unlock()
	switch refusal, ok := errors.AsType[*gossip.Refusal](err); {
	case ok && refusal.Deleted:
		return false // [Client.Contact] tells of it
	case ok && refusal.Final:
		refused(lane.TicketRefused(err))
		return false
	case !warned:
		c.logger.Warn("The host is out of touch, and a caster depends on it. Trying again.", "reason", err)
	}
	return true
}

// receive is one line to the host. It calls applied after each change of the programme.
func (c *Client) receive(ctx context.Context, applied func()) error {
	l, senders, err := lane.Call(ctx, c.net, lane.Cast)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	if err := l.Send(&pb.CasterWants{Proof: &pb.CasterProof{Name: c.ticket.Seat, Signature: lane.Proof(l, c.ticket)}}); err != nil {
		return err
	}
	senders.Go(func(ctx context.Context) {
		for wanted := c.wanted.Next(); l.Send(c.wants()) == nil && task.Pause(ctx, lane.Heartbeat, wanted); {
			wanted = c.wanted.Next()
		}
	})
	var facts []gossip.Fact
	for first := true; ; {
		var cast pb.HostCast
		if err := l.Receive(&cast, blocks.MaxBlock+lane.MaxMessage); err != nil {
			return err
		}
		for _, f := range cast.Facts {
			facts = append(facts, gossip.Fact{Key: f.Key, Value: f.Value, Received: time.UnixMilli(f.HostUnixMs)})
		}
		if cast.FactsDone {
			c.apply(facts, first)
			facts, first = nil, false
			applied()
		}
		if err := c.take(l, &cast); err != nil {
			return err
		}
	}
}

// apply amends the programme. A line's first facts replace all that was known.
func (c *Client) apply(facts []gossip.Fact, first bool) {
	var removed []gossip.Fact
	if first {
		for key := range c.known {
			removed = append(removed, gossip.Fact{Key: key})
		}
		c.known = map[string]bool{}
	}
	for _, f := range facts {
		c.known[f.Key] = true
	}
	c.programme.Apply(append(removed, facts...))
}

// take handles a heartbeat or a block.
func (c *Client) take(l *gossip.Line, cast *pb.HostCast) error {
	c.mu.Lock()
	s := c.supplies[cast.Copy]
	if c.lastErr = nil; len(cast.Block) == 0 && len(cast.Facts) == 0 {
		c.audience = int(cast.Audience)
		for number, s := range c.supplies {
			s.setPaused(slices.Contains(cast.Paused, number))
		}
	}
	c.mu.Unlock()
	if s == nil {
		return nil
	}
	b, err := s.play.Verify(cast.Block)
	if err != nil || len(cast.Key) != len(keys.Key{}) {
		return l.Blame(errors.New("a caster's block that is not of its play, or has no key"))
	}
	return s.put(b, keys.Key(cast.Key))
}

func (c *Client) wants() *pb.CasterWants {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message pb.CasterWants
	for _, number := range slices.Sorted(maps.Keys(c.supplies)) {
		if want := c.supplies[number].want(); want != nil && len(message.Wants) < lane.MaxWants {
			message.Wants = append(message.Wants, want)
		}
	}
	return &message
}

// Supply starts to receive a play's newest blocks into an empty store.
func (c *Client) Supply(play *blocks.Play, store blocks.Cache) view.Supply {
	defer c.wanted.Raise()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastNumber++
	s := &supply{client: c, number: c.lastNumber, play: play, store: store, keys: map[uint64]keys.Key{}, floor: math.MaxUint64, ceiling: math.MaxUint64}
	c.supplies[s.number] = s
	return s
}

func (c *Client) remove(s *supply) {
	defer c.wanted.Raise()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.supplies, s.number)
}

// Contact returns why there is no line to the host, or nil.
func (c *Client) Contact() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastErr
}

// Audience returns how many are watching, as the host last said.
func (c *Client) Audience() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.audience
}
