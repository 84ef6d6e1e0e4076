package baseline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/simnet/internal/bare"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// dials is how many peers each member connects to. It is the size of GossipSub's
// mesh, so that even a member which cannot be dialled can fill its own.
const dials = 6

// GossipSub is the [trial.System] of go-libp2p-pubsub as it comes: default
// parameters, signed messages. Each seat has a topic, on which its player publishes
// each block a lead before its key. The host is an ordinary member of them all.
type GossipSub struct {
	fleet
	random *rand.Rand
	// dialable holds, for each seat, the members of its topic that can be dialled.
	dialable [][]*bare.Host
	topics   []*pubsub.Topic // the players'
	routers  []*pubsub.PubSub
}

// Start implements [trial.System].
func (g *GossipSub) Start(t *trial.Trial) (trial.Machines, error) {
	m, err := g.start(t)
	if err != nil {
		return m, err
	}
	g.random = rand.New(rand.NewPCG(t.Seed, 2))
	for _, player := range g.players {
		g.dialable = append(g.dialable, []*bare.Host{g.host, player})
	}
	// Routers run from the start, since those who come early dial those who come late.
	for i, s := range t.Spectators {
		router, err := pubsub.NewGossipSub(g.ctx, g.spectators[i])
		if err != nil {
			return m, err
		}
		if g.routers = append(g.routers, router); !s.Firewalled {
			for _, seat := range s.Seats {
				g.dialable[seat] = append(g.dialable[seat], g.spectators[i])
			}
		}
	}
	hostRouter, err := pubsub.NewGossipSub(g.ctx, g.host)
	if err != nil {
		return m, err
	}
	for seat, player := range g.players {
		router, err := pubsub.NewGossipSub(g.ctx, player)
		if err != nil {
			return m, err
		}
		topic, err := g.relay(player, router, seat)
		if err != nil {
			return m, err
		}
		g.topics = append(g.topics, topic)
		if _, err := g.relay(g.host, hostRouter, seat); err != nil {
			return m, err
		}
	}
	return m, nil
}

// enter joins a seat's topic, and dials some of its members at random.
func (g *GossipSub) enter(h *bare.Host, router *pubsub.PubSub, seat int) (*pubsub.Topic, error) {
	left := dials
	for _, i := range g.random.Perm(len(g.dialable[seat])) {
		if other := g.dialable[seat][i]; other != h && left > 0 {
			left--
			g.tasks.Go(func() { g.connect(h, other) })
		}
	}
	return router.Join(fmt.Sprint(seat))
}

// relay is enter for a member that passes messages on.
func (g *GossipSub) relay(h *bare.Host, router *pubsub.PubSub, seat int) (*pubsub.Topic, error) {
	topic, err := g.enter(h, router, seat)
	if err == nil {
		_, err = topic.Relay()
	}
	return topic, err
}

// Join implements [trial.System].
func (g *GossipSub) Join(i int) error {
	for _, seat := range g.Spectators[i].Seats {
		if err := g.follow(i, seat); err != nil {
			return err
		}
	}
	return nil
}

// follow has a spectator read a seat's messages as they are validated, since a free
// rider then tells its router to ignore them.
func (g *GossipSub) follow(i, seat int) error {
	messages, verdict := make(chan []byte), pubsub.ValidationAccept
	if g.Spectators[i].FreeRides {
		verdict = pubsub.ValidationIgnore
	}
	g.run(func() error {
		return g.watch(i, seat, func() ([]byte, error) {
			select {
			case message := <-messages:
				return message, nil
			case <-g.ctx.Done():
				return nil, g.ctx.Err()
			}
		})
	})
	err := g.routers[i].RegisterTopicValidator(fmt.Sprint(seat), func(_ context.Context, _ peer.ID, m *pubsub.Message) pubsub.ValidationResult {
		select {
		case messages <- m.Data:
		case <-g.ctx.Done():
		}
		return verdict
	}, pubsub.WithValidatorInline(true))
	if err == nil {
		_, err = g.relay(g.spectators[i], g.routers[i], seat)
	}
	return err
}

// Play implements [trial.System].
func (g *GossipSub) Play() error {
	for seat, play := range g.plays {
		// Keys go a moment ahead of the blocks that are due with them, not behind.
		g.run(func() error { return g.publish(seat, play.keys, g.Delay) })
		g.run(func() error { return g.publish(seat, play.blocks, g.Hold(g.Plan)+time.Millisecond) })
	}
	return nil
}

func (g *GossipSub) publish(seat int, messages [][]byte, hold time.Duration) error {
	for i := 0; i < len(messages) && g.sleep(sealedAt(i)+hold); i++ {
		if err := g.topics[seat].Publish(g.ctx, messages[i]); err != nil {
			return err
		}
	}
	return nil
}

// Hold implements [trial.System].
func (*GossipSub) Hold(p *trial.Plan) time.Duration { return p.Delay - p.Lead }
