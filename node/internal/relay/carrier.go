package relay

import (
	"context"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/view"
)

const (
	// idleTime is how long a play stays open once it is whole and nobody asks for it.
	idleTime = 30 * time.Minute
	// reviewEvery is how often idle plays are looked for, and one that did not open is tried again.
	reviewEvery = 5 * time.Second
)

// A shortID is the start of a play's id, by which peers ask for it.
type shortID = [8]byte

// A carrier keeps each play open until it is off the air and nobody asks for it. It visits only
// those that are open, on the air or asked for. It belongs to one goroutine.
type carrier struct {
	session   *session.Session
	programme *programme.Programme
	open      map[string]*carried // by opening
	// past has the plays that were off the air at the cursor.
	past   map[shortID]programme.Listing
	cursor uint64
}

type carried struct {
	*view.Play
	release func()
	wholeAt time.Time // zero while it is not
}

func newCarrier(s *session.Session) *carrier {
	return &carrier{session: s, programme: s.Match.Programme, open: map[string]*carried{}, past: map[shortID]programme.Listing{}}
}

func (c *carrier) run(ctx context.Context, asked <-chan shortID) {
	defer func() {
		for _, p := range c.open {
			p.release()
		}
	}()
	ticker := time.NewTicker(reviewEvery)
	defer ticker.Stop()
	for {
		changed, seats := c.programme.Changed(), c.programme.Seats()
		for _, channel := range c.session.Match.Terms.Channels(seats) {
			c.session.JoinSeat(channel)
		}
		for _, l := range c.programme.OnAir() {
			c.carry(l, seats)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-ticker.C:
			c.releaseIdle()
		case id := <-asked:
			if l, ok := c.findPast(id); ok && len(c.open) < lane.MaxIdlePlays+len(seats) {
				c.carry(l, seats)
			}
		}
	}
}

func (c *carrier) carry(l programme.Listing, seats []string) {
	if len(l.Opening) == 0 || c.open[string(l.Opening)] != nil || !slices.Contains(seats, l.Seat) {
		return
	}
	play, release, err := c.session.Plays.Open(l, view.FromFirst)
	if err != nil {
		c.session.Match.Logger.Error("A round cannot be carried.", "seat", l.Seat, "round", l.Number, "error", err)
		return
	}
	c.open[string(l.Opening)] = &carried{Play: play, release: release}
}

// findPast returns a play that is off the air. An id takes a signature check to learn, so
// that waits until somebody asks.
func (c *carrier) findPast(id shortID) (programme.Listing, bool) {
	var changed []programme.Listing
	changed, c.cursor = c.programme.Listings(c.cursor)
	for _, l := range changed {
		if l.End == nil {
			continue
		}
		if play, err := blocks.ParsePlay(l.Opening); err == nil {
			c.past[shortID(play.ID[:8])] = l
		}
	}
	l, ok := c.past[id]
	if !ok {
		return l, false
	}
	return c.programme.Refresh(l)
}

// releaseIdle closes none while the host is out of touch: a play's last key is in memory
// only, and could not be had again.
func (c *carrier) releaseIdle() {
	inTouch := c.session.Match.Contact() == nil
	for opening, p := range c.open {
		switch end, state := p.Listing().End, p.Supply().State(); {
		case end == nil || !inTouch || !programme.Stored(end).Minus(state.Have).Empty():
			p.wholeAt = time.Time{}
		case p.wholeAt.IsZero():
			p.wholeAt = time.Now()
		case time.Since(p.wholeAt) > idleTime && time.Since(state.Asked) > idleTime:
			p.release()
			delete(c.open, opening)
		}
	}
}
