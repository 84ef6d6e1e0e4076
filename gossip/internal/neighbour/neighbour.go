package neighbour

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/task"
)

// Traits are what is settled when a peer becomes a neighbour.
type Traits struct {
	Dialled bool // by us
	Player  bool
	Page    bool // it is a web page
	ViaHost bool // a hidden player reaches it through the host
	Hidden  bool // it must be told of no stranger to dial
	Crowded bool // it would like us to leave
	Shares  bool // heartbeats and pulses between the channels of a connection
	Strong  bool // it has one of the host's places for those with much uplink
	// LogHead is the number of its match log, if it said so.
	LogHead uint64
}

// A Neighbour is safe for concurrent use. Its exported fields never change.
type Neighbour struct {
	Traits
	ID         peer.ID
	Introducer bool
	Since      time.Time
	// AskPeers has the next news ask it for peers, and OwePeers has that name some.
	AskPeers, OwePeers atomic.Bool

	set      *Set
	line     *line.Line
	ctx      context.Context
	cancel   context.CancelFunc
	wake     task.Chore
	budget   *rate.Limiter
	busy     atomic.Int32
	served   atomic.Int32
	usefulAt atomic.Int64 // how long after Since
}

// A Conversation is one subject of the news that is exchanged with one neighbour. One
// goroutine calls Hear and another Tell.
type Conversation interface {
	// Hear takes in a message. An error is the neighbour's offence.
	Hear(*pb.News) error
	// Tell adds what the neighbour has not heard, and reports whether that is worth a
	// message. With sending, what it adds goes out in any case.
	Tell(news *pb.News, sending bool) (worth bool)
	// End is called after the last Hear.
	End()
}

// Context ends with the neighbour, as all its lanes must.
func (n *Neighbour) Context() context.Context { return n.ctx }

// Line returns the mesh lane.
func (n *Neighbour) Line() *line.Line { return n.line }

// Open opens another lane on the same connection.
func (n *Neighbour) Open(ctx context.Context, lane string) (*line.Line, error) {
	return n.set.Session.Open(ctx, n.line.Conn(), lane, n.set.Channel)
}

// Wake says that there may be something to tell it.
func (n *Neighbour) Wake() { n.wake.Ring() }

// Use keeps the neighbour from being dropped as idle, until done is called.
func (n *Neighbour) Use() (done func()) {
	n.busy.Add(1)
	return func() { n.busy.Add(-1) }
}

// Busy reports whether blocks or assets are flowing between us.
func (n *Neighbour) Busy() bool { return n.busy.Load() > 0 }

// Credit records that it has brought a key or a block first.
func (n *Neighbour) Credit(now time.Time) { n.usefulAt.Store(int64(now.Sub(n.Since))) }

// UsefulAt returns when it last did.
func (n *Neighbour) UsefulAt() time.Time { return n.Since.Add(time.Duration(n.usefulAt.Load())) }

// Admit counts a bulk transfer to the neighbour, or returns false if it has too many: one
// neighbour cannot take all of a node's places.
func (n *Neighbour) Admit() (leave func(), ok bool) {
	if n.served.Add(1) > maxTransfers {
		n.served.Add(-1)
		return nil, false
	}
	return func() { n.served.Add(-1) }, true
}

// Charge counts a request, and returns false if the neighbour has been punished for a flood.
func (n *Neighbour) Charge() bool { return n.charge(requestCost) }

// charge punishes a neighbour that has exceeded its budget, and then returns false.
func (n *Neighbour) charge(cost int) bool {
	ok := n.budget.AllowN(time.Now(), cost)
	if !ok {
		n.set.Session.Ledger.Punish(n.ID, ledger.Flood, ErrFlood)
	}
	return ok
}

// Converse exchanges news until either end gives up, and reports whether the other did.
// The caller then drops the neighbour.
func (n *Neighbour) Converse(subjects ...Conversation) (lost bool) {
	defer n.line.Abort()
	defer context.AfterFunc(n.ctx, n.line.Abort)()
	if n.Dialled && n.Shares && !n.Introducer {
		defer n.line.Tie().Choose()()
	}
	n.speak(subjects)
	n.listen(subjects)
	for _, c := range subjects {
		c.End()
	}
	return n.ctx.Err() == nil
}

func (n *Neighbour) listen(subjects []Conversation) {
	if n.line.SetPatience(Silence); n.Shares {
		n.line.ShareSilence()
	}
	for {
		var news pb.News
		if n.line.Receive(&news, line.MaxControl) != nil || !n.charge(1+len(news.Plays)/8+chatCost*len(news.Chat)) {
			return
		}
		for _, c := range subjects {
			if err := c.Hear(&news); err != nil {
				_ = n.line.Blame(err)
				return
			}
		}
	}
}

// speak queues nothing: each message is made from the present state, so a slow neighbour
// costs no memory.
func (n *Neighbour) speak(subjects []Conversation) {
	idleAt, tie := time.Now().Add(Heartbeat), n.line.Tie()
	n.wake.Start(n.ctx, n.set.Session.Tasks, func(now time.Time) time.Duration {
		var news pb.News
		sending := !now.Before(idleAt)
		for _, c := range subjects {
			sending = c.Tell(&news, sending) || sending
		}
		if !sending {
			return idleAt.Sub(now)
		}
		// Another channel's message does for a heartbeat. Anything else must go, since it counts as told.
		if !n.Shares || proto.Size(&news) > 0 {
			tie.Speak(time.Now())
		} else if wait := tie.Beat(time.Now(), Heartbeat); wait > 0 {
			idleAt = time.Now().Add(wait)
			return wait
		}
		if n.line.Send(&news) != nil {
			n.line.Abort()
		}
		idleAt = time.Now().Add(Heartbeat)
		return Heartbeat
	})
}
