package spectator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Relay lends a well-connected machine to a match. It carries every round,
// introduces newcomers, and keeps the match joinable while the host is down. Its
// ticket holds no secret that opens a block. Its methods are safe for concurrent use.
type Relay struct {
	// A relay receives as a spectator does, without ever reading.
	spectator *Spectator
	identity  *config.Identity
	// asked holds the plays, off the air, that spectators have asked for.
	asked   chan [8]byte
	deleted chan struct{}
}

// NewRelay joins a ticket's match as a relay. If nobody answers within 30 seconds
// it fails with [ErrUnreachable]; after that it goes on until [Relay.Deleted]. ctx bounds this
// call only.
func NewRelay(ctx context.Context, t ticket.Ticket, cfg config.Config) (*Relay, error) {
	if err := t.Require(ticket.Relay, "relay"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	r := &Relay{spectator: newSpectator(t, cfg), asked: make(chan [8]byte, lane.MaxIdlePlays), deleted: make(chan struct{})}
	// The identity lasts, since tickets name it.
	if r.identity, err = config.OpenIdentity(cfg, fmt.Sprintf("relay-%x", t.Terms.ID[:4]), "relay of this match", true); err != nil {
		return nil, err
	}
	if err := r.start(ctx); err != nil {
		_ = r.Close() // the first error is the one to report
		return nil, err
	}
	return r, nil
}

func (r *Relay) start(ctx context.Context) (err error) {
	s := r.spectator
	if s.node, err = r.identity.NewNode(gossip.Relay, config.RelayPort); err != nil {
		return err
	}
	match := s.ticket.MatchConfig(gossip.Relay)
	match.Load = func(_ string, play [8]byte) {
		select {
		case r.asked <- play:
		default: // whoever asked can turn to the host
		}
	}
	if s.net, err = s.node.Join(match); err != nil {
		return err
	}
	if err := s.net.Start(); err != nil {
		return err
	}
	if err := r.identity.Listen(s.node); err != nil {
		return err
	}
	if err := s.start(ctx); err != nil {
		return err
	}
	s.tasks.Go(r.serve)
	return nil
}

// A carried play is one that the relay has open.
type carried struct {
	*following
	finishedAt time.Time
}

// carry keeps every round open until it is off the air and nobody asks for it.
func (r *Relay) carry(ctx context.Context) {
	s := r.spectator
	plays, parsed := map[string]*carried{}, map[string][32]byte{}
	defer func() {
		for _, c := range plays {
			c.leave()
		}
	}()
	var asked [][8]byte
	for ticker := time.NewTicker(5 * time.Second); ; {
		changed, p := s.programme.Changed(), s.programme
		for _, seat := range s.ticket.Terms.Channels(p.Seats()) {
			r.joinSeat(seat)
		}
		listings, _ := p.Listings(0)
		for _, l := range listings {
			if len(l.Opening) == 0 {
				continue
			}
			key := string(l.Opening)
			if _, ok := parsed[key]; !ok && len(asked) > 0 {
				if play, err := blocks.ParsePlay(l.Opening); err == nil {
					parsed[key] = play.ID
				}
			}
			id := parsed[key]
			wanted := l.End == nil || slices.Contains(asked, [8]byte(id[:8])) && len(plays) < lane.MaxIdlePlays+len(p.Seats())
			switch c := plays[key]; {
			case c == nil && wanted && slices.Contains(p.Seats(), l.Seat):
				if f, err := s.follow(l, false, false); err != nil {
					s.cfg.Logger.Error("A round cannot be carried.", "seat", l.Seat, "round", l.Number, "error", err)
				} else {
					plays[key] = &carried{following: f}
				}
			case c != nil && c.spent(l):
				c.leave()
				delete(plays, key)
				s.expireCache()
			}
		}
		asked = asked[:0]
		select {
		case <-ctx.Done():
			ticker.Stop()
			return
		case play := <-r.asked:
			asked = append(asked, play)
			for len(r.asked) > 0 && len(asked) < lane.MaxIdlePlays {
				asked = append(asked, <-r.asked)
			}
		case <-changed:
		case <-ticker.C:
		}
	}
}

// carryAssets fetches the match's assets once they are listed. They are then served
// in every swarm.
func (r *Relay) carryAssets(ctx context.Context) {
	s := r.spectator
	for changed := s.programme.Changed(); len(s.Assets()) == 0; changed = s.programme.Changed() {
		if !task.Pause(ctx, time.Hour, changed) {
			return
		}
	}
	for rest := time.Minute; ; rest = min(2*rest, time.Hour) {
		err := s.FetchAssets(ctx, "")
		if err == nil || ctx.Err() != nil {
			return
		}
		s.cfg.Logger.Warn("Some assets are not carried, and will be tried again.", "error", err)
		task.Pause(ctx, rest, nil)
	}
}

func (r *Relay) joinSeat(seat string) {
	s := r.spectator
	s.mu.Lock()
	defer s.mu.Unlock()
	s.swarms[seat] = s.net.Swarm(seat)
}

// spent reports whether a play can be put away. While the host is out of touch it
// stays open: its last key is in memory only, and could not be had again.
func (c *carried) spent(l programme.Listing) bool {
	state := c.feed.State()
	if l.End == nil || c.spectator.net.Contact() != nil || !programme.Stored(l.End).Minus(state.Have).Empty() {
		c.finishedAt = time.Time{}
		return false
	}
	if c.finishedAt.IsZero() {
		c.finishedAt = time.Now()
	}
	return time.Since(c.finishedAt) > relayKeep && time.Since(state.Asked) > relayKeep
}

// enlist keeps the host informed of the relay, so that it is in the log and the tickets.
func (r *Relay) enlist(ctx context.Context) {
	logger := r.spectator.cfg.Logger
	for inTouch := true; ; {
		began := time.Now()
		err := r.report(ctx, func() {
			if !inTouch {
				logger.Info("The host is back in touch.")
			}
			inTouch = true
		})
		if refusal, ok := errors.AsType[*gossip.Refusal](err); ok && refusal.Deleted {
			r.spectator.programme.Disown()
			return
		}
		if err != nil && inTouch && ctx.Err() == nil {
			logger.Warn("The host does not list this relay now. It goes on serving those who know it.", "reason", err)
			inTouch = false
		}
		if !task.Pause(ctx, 3*lane.RedialEvery-time.Since(began), nil) {
			return
		}
	}
}

// report returns nil once the relay has moved: the host reads addresses only at the start of a line.
func (r *Relay) report(ctx context.Context, answered func()) error {
	s := r.spectator
	l, err := s.net.CallHost(ctx, lane.Relay)
	if err != nil {
		return err
	}
	defer l.Close()
	addrs := s.node.Addrs()
	report := &pb.RelayReport{Token: s.ticket.RelayToken, Addrs: addrs}
	for !lane.Moved(addrs, s.node.Addrs()) {
		report.Audience = uint32(s.net.Introduced())
		if err := errors.Join(l.Send(report), l.Receive(&pb.HostListed{}, lane.MaxMessage)); err != nil {
			return err
		}
		if answered(); !task.Pause(ctx, 2*lane.Heartbeat, nil) {
			return ctx.Err()
		}
		report = &pb.RelayReport{}
	}
	return nil
}

// Status returns what the relay is doing. Like a spectator's, it gives nothing away.
func (r *Relay) Status() status.Node {
	status, _ := r.spectator.Status(0)
	status.Role = "relay"
	return status
}

// Close stops the relay.
func (r *Relay) Close() error {
	var err error
	if r.spectator.node != nil {
		err = r.spectator.Close()
	}
	return errors.Join(err, r.identity.Close())
}

const (
	relayKeep = 30 * time.Minute
)
