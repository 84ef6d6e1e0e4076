package audience

import (
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// manyKeys has many keys in a short time, so that a percentile means something.
var manyKeys = node.Settings{Delay: 4 * time.Second, Interval: 200 * time.Millisecond}

// A fifo is a home router's queue: it drops nothing until it holds a second.
type fifo struct {
	bitsPerSecond int
	packets       chan queued

	mu     sync.Mutex
	freeAt time.Time
}

type queued struct {
	data []byte
	addr net.Addr
	due  time.Time
}

func (q *fifo) push(p []byte, addr net.Addr) {
	q.mu.Lock()
	defer q.mu.Unlock()
	wait := max(time.Until(q.freeAt), 0)
	if wait < time.Second && len(q.packets) < cap(q.packets) {
		q.freeAt = time.Now().Add(wait + time.Duration(8*(len(p)+28))*time.Second/time.Duration(q.bitsPerSecond))
		q.packets <- queued{slices.Clone(p), addr, q.freeAt}
	}
}

func (q *fifo) pop(closed <-chan struct{}) (queued, bool) {
	select {
	case p := <-q.packets:
		time.Sleep(time.Until(p.due))
		return p, true
	case <-closed:
		return queued{}, false
	}
}

// A bloatedSocket has a fifo each way.
type bloatedSocket struct {
	net.PacketConn
	up, down *fifo
	closed   chan struct{}
}

func (b *bloatedSocket) WriteTo(p []byte, addr net.Addr) (int, error) {
	b.up.push(p, addr)
	return len(p), nil
}

func (b *bloatedSocket) ReadFrom(p []byte) (int, net.Addr, error) {
	if got, ok := b.down.pop(b.closed); ok {
		return copy(p, got.data), got.addr, nil
	}
	return 0, nil, net.ErrClosed
}

// home returns a site whose link has a CoDel queue each way or, if bloated, a deep fifo.
func (s scene) home(name string, up, down int, bloated bool) *stage.Site {
	if !bloated {
		return s.NewSite(name, world.Link{Up: up, Down: down})
	}
	site := s.NewSite(name, world.Link{Up: 1e9, Down: 1e9})
	listen := site.Config.Machine.ListenUDP
	site.Config.Machine.ListenUDP = func(addr *net.UDPAddr) (net.PacketConn, error) {
		inner, err := listen(addr)
		if err != nil {
			return nil, err
		}
		queue := func(rate int) *fifo { return &fifo{bitsPerSecond: rate, packets: make(chan queued, 8192)} }
		b := &bloatedSocket{inner, queue(up), queue(down), make(chan struct{})}
		go func() {
			for p, ok := b.up.pop(b.closed); ok; p, ok = b.up.pop(b.closed) {
				_, _ = inner.WriteTo(p.data, p.addr) // as good as lost
			}
		}()
		go func() {
			defer close(b.closed)
			for p := make([]byte, 2048); ; {
				n, from, err := inner.ReadFrom(p)
				if err != nil {
					return
				}
				b.down.push(p[:n], from)
			}
		}()
		return b, nil
	}
	return site
}

// lateness is how far past the delay some keys came.
type lateness []time.Duration

func (s scene) lateness(site *stage.Site, from, to time.Time) lateness {
	var l lateness
	for _, a := range s.Keys.Arrivals() {
		if due := a.At.Add(s.Settings.Delay - a.Age); a.Site == site && due.After(from) && due.Before(to) {
			l = append(l, a.Age-s.Settings.Delay)
		}
	}
	if len(l) == 0 {
		s.T.Fatalf("%s had no keys", site.Name)
	}
	slices.Sort(l)
	return l
}

func (l lateness) percentile(p int) time.Duration {
	return l[(len(l)-1)*p/100].Round(time.Millisecond)
}

func (l lateness) String() string {
	return fmt.Sprintf("p50 %v, p99 %v of %d keys", l.percentile(50), l.percentile(99), len(l))
}

// networks runs a measurement with and without loss, on both kinds of queue.
func networks(t *testing.T, settings node.Settings, test func(s scene, bloated bool)) {
	harness.Measurement(t)
	for _, weather := range []world.Weather{{}, harness.Lossy} {
		for i, queue := range []string{"codel", "fifo"} {
			t.Run(fmt.Sprintf("loss=%v,%s", weather.Loss, queue), func(t *testing.T) {
				harness.RunAlone(t, 1, settings, weather, func(s scene) { test(s, i == 1) })
			})
		}
	}
}

// ongoing records an endless game and lets spectators watch it.
func (s scene) ongoing(rate, spectators int) (*stage.Game, []*stage.Watcher) {
	site, p := s.Player("alice")
	watchers := s.Audience(spectators, node.Pick{})
	return s.Record(site, p, stage.Noise(1, rate, 200*time.Millisecond, time.Duration(12e6/rate)*time.Second)), watchers
}

// catchUp returns how long a new spectator takes to put out all that has been released.
func (s scene) catchUp(game *stage.Game, site *stage.Site) time.Duration {
	s.T.Helper()
	began, w := time.Now(), site.Watch(node.Pick{})
	for ; time.Since(began) < 5*time.Minute; time.Sleep(50 * time.Millisecond) {
		if wrote, ok := game.TimeOf(len(w.Bytes())); len(w.Bytes()) > 0 && (!ok || time.Since(wrote) < s.Settings.Delay+harness.Slack) {
			s.Must(w.Audit(&game.Timeline, s.Settings.Delay))
			return time.Since(began)
		}
	}
	s.T.Fatalf("%s has not caught up: %d bytes, %v", site.Name, len(w.Bytes()), w.Err)
	return 0
}

func uploads(watchers []*stage.Watcher) []int64 {
	sent := make([]int64, len(watchers))
	for i, w := range watchers {
		_, sent[i] = w.Site.Traffic()
	}
	return sent
}

// lateJoiner returns how long catching up took, and how many peers sent a tenth of it or more.
func (s scene) lateJoiner(game *stage.Game, peers []*stage.Watcher, bloated bool) (took time.Duration, suppliers int) {
	before, site := uploads(peers), s.home("late", 20e6, 20e6, bloated)
	took = s.catchUp(game, site)
	down, _ := site.Traffic()
	for i, sent := range uploads(peers) {
		if sent-before[i] > down/10 {
			suppliers++
		}
	}
	s.Must(site.Stop())
	return took, suppliers
}

func TestLateJoinerTakesFromSeveralPeers(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s scene) {
		game, peers := s.ongoing(100_000, 4)
		s.At(25 * time.Second)
		if took, suppliers := s.lateJoiner(game, peers, false); took > 5*time.Second || suppliers < 2 {
			t.Errorf("2 MB took %v, from %d peers", took, suppliers)
		}
	})
}

func TestLateJoinerAfterHalfAnHour(t *testing.T) {
	networks(t, node.Settings{Delay: 10 * time.Second}, func(s scene, bloated bool) {
		game, peers := s.ongoing(2300, 6)
		s.At(30*time.Minute + s.Settings.Delay)
		bare := time.Duration(30*60*2300*8) * time.Second / 20e6
		for range 5 {
			took, suppliers := s.lateJoiner(game, peers, bloated)
			s.T.Logf("at the live edge in %v, %.1f times the bare link's %v, from %d peers", took, float64(took)/float64(bare), bare, suppliers)
			time.Sleep(10 * time.Second)
		}
	})
}

// servingPeer has newcomers catch up from the one spectator, on its 2 Mbit/s uplink,
// and measures its keys and those of a neighbour who has them from nobody else.
func (s scene) servingPeer(bloated bool, length time.Duration) (idle, serving [2]lateness, rate float64) {
	player, p := s.Player("alice")
	peer, child := s.home("peer", 2e6, 20e6, bloated), s.Site("child")
	peer.Watch(node.Pick{})
	game := s.Record(player, p, stage.Noise(1, 10_000, 200*time.Millisecond, 2*length+5*time.Minute))
	child.Watch(node.Pick{})
	s.At(2 * time.Second)
	apart := func(site *stage.Site, others ...*stage.Site) {
		for _, other := range others {
			s.Part(site.Machine, other.Machine)
		}
	}
	apart(child, s.Server, player)
	s.At(20 * time.Second)
	began := time.Now()
	time.Sleep(length)
	busy := time.Now()
	_, before := peer.Traffic()
	for time.Since(busy) < length {
		site := s.Site("late")
		apart(site, child, player)
		s.catchUp(game, site)
		s.Must(site.Stop())
	}
	end := time.Now()
	_, after := peer.Traffic()
	time.Sleep(2 * time.Second)
	for i, site := range []*stage.Site{peer, child} {
		idle[i], serving[i] = s.lateness(site, began, busy), s.lateness(site, busy, end)
	}
	return idle, serving, 8 * float64(after-before) / end.Sub(busy).Seconds()
}

func TestServingBuildsNoQueue(t *testing.T) {
	harness.Run(t, manyKeys, world.Weather{}, func(s scene) {
		idle, serving, rate := s.servingPeer(true, 15*time.Second)
		if added := serving[1].percentile(95) - idle[1].percentile(95); added > 60*time.Millisecond || rate < 0.4e6 {
			t.Errorf("keys through a peer that serves %.0f bit/s: %v; when it is idle: %v", rate, serving[1], idle[1])
		}
	})
}

func TestKeysOfAServingPeer(t *testing.T) {
	networks(t, manyKeys, func(s scene, bloated bool) {
		idle, serving, rate := s.servingPeer(bloated, 4*time.Minute)
		for i, whose := range []string{"its own keys", "the keys that it passes on"} {
			s.T.Logf("%s: idle %v; serving %.2f Mbit/s %v", whose, idle[i], rate/1e6, serving[i])
			if added := serving[i].percentile(99) - idle[i].percentile(99); added >= 50*time.Millisecond {
				s.T.Errorf("serving adds %v at p99, and should add under 50 ms", added)
			}
		}
		if rate < 0.4e6 {
			s.T.Error("the peer served too little to show anything")
		}
	})
}

func TestBadBulkPeerIsReplaced(t *testing.T) {
	for name, trickles := range map[string]bool{"stuck": false, "trickling": true} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s scene) {
				game, _ := s.ongoing(1000, 1)
				var mu sync.Mutex
				var genuine []rogue.Message
				var askedAt time.Time
				r, err := s.Site("rogue").NewRogue(rogue.Config{Channel: "alice", Serve: func(_ *rogue.Rogue, request rogue.Message, l *rogue.Line) {
					// Only a request on the bulk lane has a set in this field.
					first := request.Uint(2)
					mu.Lock()
					held := genuine
					if len(request.Get(2)) < 2 || len(held) == 0 {
						mu.Unlock()
						return
					}
					if askedAt.IsZero() {
						askedAt = time.Now()
					}
					mu.Unlock()
					for _, block := range held[min(int(first), len(held)):min(int(request.Highest(2)), len(held))] {
						if trickles {
							l.Send(block)
							time.Sleep(400 * time.Millisecond)
						}
					}
				}})
				s.Must(err)
				r.Roam(10)
				s.At(70 * time.Second)
				for tag := range r.Tops() {
					var held []rogue.Message
					for n := range uint64(60) {
						held = append(held, r.Ask(r.Host.ID, "bulk/1", rogue.Message{}.Fixed(1, tag).Span(2, n+1, n+1), time.Second).Payload)
					}
					mu.Lock()
					genuine = held
					mu.Unlock()
					r.Every(50*time.Millisecond, func() { r.Tell([]rogue.Message{rogue.Message{}.Fixed(1, tag).Span(2, 1, 60)}) })
				}
				for range 10 {
					site := s.Site("late")
					s.catchUp(game, site)
					mu.Lock()
					asked := askedAt
					mu.Unlock()
					if !asked.IsZero() {
						// Up to two windows of 900 ms, if every other neighbour is busy at the
						// first, and then the fetch itself.
						if took := time.Since(asked); took > 2500*time.Millisecond {
							t.Errorf("caught up %v after asking the rogue", took)
						}
						return
					}
					s.Must(site.Stop())
				}
				t.Error("nobody asked the rogue")
			})
		})
	}
}
