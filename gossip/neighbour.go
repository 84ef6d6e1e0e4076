package gossip

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/task"
)

// What a neighbour may cost us. An honest one sends a few messages for each block
// of each play, and its keys take one hash each, or a whole chain's once.
const (
	newsPerSecond   = 200
	newsBurst       = 2000
	hashesPerSecond = 20_000
	hashBurst       = 2 << 20
)

// A neighbour is a peer with which we keep a mesh lane. Apart from the first group,
// its fields are guarded by the swarm's lock.
type neighbour struct {
	id        peer.ID
	line      *Line
	ctx       context.Context // ends with the neighbour, and all its lanes with it
	cancel    context.CancelFunc
	wake      task.Bell // there may be something to tell it
	news      *rate.Limiter
	hashes    *rate.Limiter
	busy      atomic.Int32 // transfers from it that must not be interrupted
	served    atomic.Int32 // its requests on the bulk lane that are open
	toldCount uint32       // of the audience; only its speaker uses it

	contact    choice.Contact
	dialled    bool // by us
	introducer bool
	player     bool
	viaHost    bool // a hidden player reaches it through the host
	hidden     bool // it must be told of no stranger to dial
	crowded    bool // it would like us to leave
	since      time.Time
	usefulAt   time.Time // when it last brought a key or block first
	bulkBar    choice.Bar
	// secondsPerByte is how its last answer on the bulk lane went; 0 before the first.
	secondsPerByte float64

	logHead   uint64
	logHeadAt time.Time
	logBar    choice.Bar
	pulseMs   int64 // of the newest pulse that either has sent the other
	toldLog   uint64

	toldDialable bool
	askPeers     bool
	wantsPeers   bool
	referredAt   time.Time
}

func (s *Swarm) newNeighbour(ctx context.Context, l *Line, c choice.Contact, now time.Time) *neighbour {
	n := &neighbour{
		id: c.ID, line: l, wake: task.NewBell(), contact: c, introducer: s.match.isIntroducer(c.ID), since: now, usefulAt: now,
		news: rate.NewLimiter(newsPerSecond, newsBurst), hashes: rate.NewLimiter(hashesPerSecond, hashBurst),
	}
	n.ctx, n.cancel = context.WithCancel(ctx)
	return n
}

func (n *neighbour) conn() network.Conn { return n.line.stream.Conn() }

// converse exchanges news with n until either end gives up.
func (s *Swarm) converse(n *neighbour) {
	defer n.line.abort()
	defer context.AfterFunc(n.ctx, n.line.abort)()
	s.match.tasks.TryGo(func(context.Context) { s.speak(n) })
	s.listen(n)

	s.mu.Lock()
	defer s.mu.Unlock()
	if n.ctx.Err() == nil { // it was not our choice
		s.book.Rest(n.id, time.Now(), 2*time.Second)
		s.visits.orphaned = s.visits.orphaned || n.introducer
		if n.conn().IsClosed() {
			s.book.Gone(n.id)
		}
	}
	s.drop(n)
}

func (s *Swarm) listen(n *neighbour) {
	n.line.source.patience = silence
	for {
		var news pb.News
		if n.line.Receive(&news, maxControl) != nil {
			return
		}
		if !n.news.AllowN(time.Now(), 1+len(news.Plays)/8) {
			s.node.punish(n.id, &s.node.ledger.stats.Floods, errFlood)
			return
		}
		for _, play := range news.Plays {
			if f := s.feed(play.Play); f != nil {
				if err := f.heard(n, play); err != nil {
					_ = n.line.Blame(err)
					return
				}
			}
		}
		if news.Pulse != nil {
			if err := s.heardPulse(n, news.Pulse); err != nil {
				_ = n.line.Blame(err)
				return
			}
		}
		s.match.heardCount(&news, n.id, time.Now())
		s.heard(n, &news, time.Now())
	}
}

func (s *Swarm) heard(n *neighbour, news *pb.News, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n.contact.Dialable = n.contact.Dialable || news.Dialable; len(n.contact.Addrs) > 0 {
		s.book.Meet(n.contact, now, neighbourLease)
	}
	if news.LogHead > n.logHead {
		n.logHead, n.logHeadAt = news.LogHead, now
	}
	// A player names no peers: it would be naming its own neighbours.
	if news.AskPeers && !s.role.hides() && now.Sub(n.referredAt) >= time.Second {
		n.wantsPeers, n.referredAt = true, now
		n.wake.Ring()
	}
	s.hear(n.line, news.Peers, now)
}

// speak tells n whatever it has not heard. Nothing is queued: each message is
// made from the present state, so a slow neighbour costs no memory.
func (s *Swarm) speak(n *neighbour) {
	idle := time.NewTimer(heartbeat)
	defer idle.Stop()
	for {
		due := false
		select {
		case <-n.ctx.Done():
			return
		case <-n.wake:
		case <-idle.C:
			due = true
		}
		if news, worth := s.compose(n); worth || due {
			s.match.addCount(news, n, time.Now())
			if n.line.Send(news) != nil {
				n.line.abort()
				return
			}
			idle.Reset(heartbeat)
		}
	}
}

func (s *Swarm) compose(n *neighbour) (news *pb.News, worth bool) {
	head := s.match.log.number()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.neighbours[n.id] != n {
		return &pb.News{}, false
	}
	news = &pb.News{AskPeers: n.askPeers}
	if head > max(n.toldLog, n.logHead) && !n.player {
		news.LogHead, n.toldLog = head, head
	}
	if n.dialled && !n.toldDialable && s.node.dialable.Load() {
		news.Dialable, n.toldDialable = true, true
	}
	if pulse := s.pulse.latest; pulse.GetUnixMs() > n.pulseMs && !n.player && time.Since(s.pulse.latestAt) < heartbeat {
		news.Pulse, n.pulseMs = pulse, pulse.UnixMs
	}
	if n.wantsPeers {
		news.Peers = s.refer(n.line, n.hidden, time.Now())
	}
	n.askPeers, n.wantsPeers = false, false
	for _, f := range s.feeds {
		if len(news.Plays) == maxControl/512 {
			n.wake.Ring()
			break
		}
		if play := f.tell(n); play != nil {
			news.Plays = append(news.Plays, play)
		}
	}
	return news, news.Pulse != nil || news.Dialable || news.AskPeers || news.LogHead > 0 || len(news.Peers)+len(news.Plays) > 0
}
