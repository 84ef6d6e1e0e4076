package feed

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// An honest neighbour's keys take one hash each, or a whole chain's once.
const (
	hashesPerSecond = 20_000
	hashBurst       = 2 << 20
)

// A partner is a neighbour, as all the feeds of a set see it.
type partner struct {
	*neighbour.Neighbour
	set    *Set
	hashes *rate.Limiter

	mu sync.Mutex
	// pending may have news for it. So a message costs nothing for a play that is at rest.
	pending map[*Feed]struct{}
	bulkBar choice.Bar
	// secondsPerByte is how its last answer on the bulk lane went; 0 before the first.
	secondsPerByte float64
}

// Greet starts the exchange of news of plays with a neighbour.
func (s *Set) Greet(n *neighbour.Neighbour) neighbour.Conversation {
	p := &partner{Neighbour: n, set: s, hashes: rate.NewLimiter(hashesPerSecond, hashBurst), pending: map[*Feed]struct{}{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partners[p] = struct{}{}
	for _, f := range s.feeds {
		f.news.greet(p)
	}
	return p
}

func (p *partner) End() {
	s := p.set
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.partners, p)
	for _, f := range s.feeds {
		f.forget(p)
	}
}

func (p *partner) Hear(news *pb.News) error {
	for _, play := range news.Plays {
		if f := p.set.find(play.Play); f != nil {
			if err := f.hear(p, play); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partner) Tell(news *pb.News, _ bool) bool {
	for _, f := range p.takePending() {
		if play := f.news.tell(p); play != nil && f.ctx.Err() == nil {
			news.Plays = append(news.Plays, play)
		}
	}
	return len(news.Plays) > 0
}

// pulls reports whether its news says that it takes offers.
func (p *partner) pulls(news *pb.PlayNews) bool {
	return news.BlockSize > 0 && !p.Player && p.ID != p.set.session.Host.ID
}

// notify says that a feed may have news for the partner.
func (p *partner) notify(f *Feed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending[f] = struct{}{}
	p.Wake()
}

// takePending returns as many as fit in a message.
func (p *partner) takePending() (feeds []*Feed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for f := range p.pending {
		if len(feeds) == maxPlays {
			p.Wake()
			return feeds
		}
		feeds = append(feeds, f)
		delete(p.pending, f)
	}
	if len(feeds) > 8 { // a walk takes as long as the map has ever been
		p.pending = map[*Feed]struct{}{}
	}
	return feeds
}

// bulkRecord returns how the partner has served on the bulk lane.
func (p *partner) bulkRecord(now time.Time) (secondsPerByte float64, barred bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.secondsPerByte, p.bulkBar.Holds(now)
}

func (p *partner) bulkServed(secondsPerByte float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bulkBar, p.secondsPerByte = choice.Bar{}, secondsPerByte
}

func (p *partner) bulkBusy(now time.Time, d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bulkBar.Rest(now, d)
}

func (p *partner) bulkFailed(now time.Time, first, most time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bulkBar.Fail(now, first, most)
}
