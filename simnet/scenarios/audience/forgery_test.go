package audience

import (
	"crypto/ed25519"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// foreignBlock returns a well-formed block 1 of some other play.
func foreignBlock(s scene) []byte {
	seat := ed25519.NewKeyFromSeed(make([]byte, 32))
	play, err := blocks.NewPlay(blocks.Opening{Seat: "alice", Interval: 10 * time.Second}, seat, [32]byte{1})
	s.Must(err)
	chain, err := play.HolderChain([32]byte{1})
	s.Must(err)
	reader, err := blocks.NewReader(play)
	s.Must(err)
	writer, err := blocks.NewWriter(reader, seat, chain, keys.Secret{})
	s.Must(err)
	b, _ := writer.Cut(func() time.Duration { return 0 })
	return b.Bytes()
}

func TestBadMessagesAreDroppedAndCounted(t *testing.T) {
	type attack struct {
		// block is sent to whoever asks for any, given a genuine one that they have.
		block func(s scene, genuine []byte) []byte
		// news is told of the play, whose highest block is top.
		news    func(play rogue.Message, top uint64) rogue.Message
		repeats int
		counter func(gossip.Stats) uint64
	}
	boast := func(play rogue.Message, top uint64) rogue.Message { return play.Span(2, 1, top+5).Int(7, 1) }
	for name, a := range map[string]attack{
		"forged block": {news: boast, counter: func(s gossip.Stats) uint64 { return s.ForgedBlocks }, block: func(_ scene, genuine []byte) []byte {
			forged := append([]byte{}, genuine...)
			forged[len(forged)/2] ^= 1
			return forged
		}},
		"foreign block": {news: boast, counter: func(s gossip.Stats) uint64 { return s.ForgedBlocks },
			block: func(s scene, _ []byte) []byte { return foreignBlock(s) }},
		"replayed block": {news: boast, counter: func(s gossip.Stats) uint64 { return s.ReplayedBlocks },
			block: func(_ scene, genuine []byte) []byte { return genuine }},
		"oversized block": {news: boast, counter: func(s gossip.Stats) uint64 { return s.Oversized },
			block: func(scene, []byte) []byte { return make([]byte, blocks.MaxBlock+1) }},
		"forged key": {counter: func(s gossip.Stats) uint64 { return s.ForgedKeys },
			news: func(play rogue.Message, top uint64) rogue.Message { return play.Int(3, top).Bytes(4, make([]byte, 32)) }},
		"oversized key": {counter: func(s gossip.Stats) uint64 { return s.Malformed },
			news: func(play rogue.Message, top uint64) rogue.Message { return play.Int(3, top).Bytes(4, make([]byte, 33)) }},
		"replayed key": {counter: func(s gossip.Stats) uint64 { return s.DuplicateKeys / 500 }, repeats: 50,
			news: func(play rogue.Message, _ uint64) rogue.Message { return play.Bytes(4, make([]byte, 32)) }},
		"flood": {counter: func(s gossip.Stats) uint64 { return s.Floods }, repeats: 3000,
			news: func(play rogue.Message, _ uint64) rogue.Message { return play.Int(8, 1) }},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
				site, p := s.Player("alice")
				viewers := s.Audience(2, node.Pick{})
				game := s.Record(site, p, s.Noise(40*time.Second))

				s.At(harness.Delay - harness.Lead + 15*time.Second)
				var genuine atomic.Pointer[rogue.Message]
				r, err := s.Site("rogue").NewRogue(rogue.Config{Channel: "alice", Serve: func(_ *rogue.Rogue, _ rogue.Message, l *rogue.Line) {
					l.Send(a.block(s, *genuine.Load()))
				}})
				s.Must(err)
				r.Roam(10)
				time.Sleep(5 * time.Second)
				for tag := range r.Tops() {
					block := r.Ask(r.Host.ID, "bulk/1", rogue.Message{}.Fixed(1, tag).Span(2, 1, 1), time.Second).Payload
					genuine.Store(&block)
					r.Every(time.Second, func() {
						for range max(a.repeats, 1) {
							r.Tell([]rogue.Message{a.news(rogue.Message{}.Fixed(1, tag), r.Tops()[tag])})
						}
					})
				}

				s.OnTime(game, harness.Slack, viewers...)
				for _, w := range viewers {
					if stats := w.Spectator.Load().Status().Traffic; a.counter(stats) == 0 {
						t.Errorf("%s did not count it: %+v", w.Site.Name, stats)
					}
				}
			})
		})
	}
}

func TestVersionSkew(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		s.Record(site, p, s.Noise(time.Minute))
		r, err := s.Site("newer").NewRogue(rogue.Config{Channel: "alice", Extra: rogue.Message{}.Bytes(1000, []byte("from a later version")).Int(1001, 7)})
		s.Must(err)
		r.Roam(10)
		s.At(15 * time.Second)

		served := 0
		for tag := range r.Tops() {
			for _, id := range r.Neighbours() {
				if f := r.Ask(id, "bulk/1", rogue.Message{}.Fixed(1, tag).Span(2, 3, 3), time.Second); !f.Refusal && f.Payload.Get(1).Uint(1) == 3 {
					served++
				}
			}
		}
		if offences := viewer.Spectator.Load().Status().Traffic.Offences; served != 2 || len(offences) > 0 {
			t.Errorf("a peer with unknown fields was served by %d of the host and the spectator: %v", served, offences)
		}
		f := r.Ask(r.Host.ID, "mesh/7", rogue.Message{}, time.Second)
		if reason := string(f.Payload.Get(2)); !f.Refusal || !strings.Contains(reason, "version 7") || !strings.Contains(reason, "version 1") {
			t.Errorf("a later version was answered with %q", f.Payload)
		}
		r.Admission[0] ^= 1
		if f := r.Ask(r.Host.ID, "log/1", rogue.Message{}, time.Second); !f.Refusal {
			t.Errorf("a peer without a ticket was answered with %q", f.Payload)
		}
	})
}
