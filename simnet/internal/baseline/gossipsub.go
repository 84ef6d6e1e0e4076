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

// GossipSub is the [trial.System] of go-libp2p-pubsub. Each seat has a topic, on which its
// player publishes each block a lead before its key. The host is an ordinary member of them all.
type GossipSub struct {
	fleet
	tuning
	random *rand.Rand
	// dialable holds, for each seat, the members of its topic that can be dialled.
	dialable [][]*bare.Host
	topics   [][]*pubsub.Topic // the players', one on each router
	routers  map[*bare.Host][]*pubsub.PubSub
}

// A tuning is one way to use GossipSub.
type tuning struct {
	// dials is how many peers a member connects to.
	dials int
	// options returns those of each of one member's routers.
	options func(*trial.Plan, *rand.Rand) [][]pubsub.Option
	series  func(*trial.Plan, *sealedPlay) []series
}

// A series is messages that are published in turn on one router.
type series struct {
	router   int
	messages [][]byte
	// times are how far into the play each is.
	times []time.Duration
}

// Stock returns GossipSub as it comes: default parameters, signed messages. A member dials as
// many as its mesh holds, so that even one which cannot be dialled can fill its own.
func Stock() *GossipSub {
	return &GossipSub{tuning: tuning{
		dials:   pubsub.GossipSubD,
		options: func(*trial.Plan, *rand.Rand) [][]pubsub.Option { return [][]pubsub.Option{nil} },
		series:  func(p *trial.Plan, play *sealedPlay) []series { return apart(p, play, 0) },
	}}
}

// apart publishes keys on the first router, a moment ahead of the blocks that are due with them.
func apart(p *trial.Plan, play *sealedPlay, blockRouter int) []series {
	return []series{{0, play.keys, play.after(p.Delay)}, {blockRouter, play.blocks, play.after(p.Delay - p.Lead + time.Millisecond)}}
}

// Start implements [trial.System].
func (g *GossipSub) Start(t *trial.Trial) (trial.Machines, error) {
	m, err := g.start(t)
	if err != nil {
		return m, err
	}
	g.random, g.routers = rand.New(rand.NewPCG(t.Seed, 2)), map[*bare.Host][]*pubsub.PubSub{}
	// Routers run from the start, since those who come early dial those who come late.
	for _, h := range g.hosts {
		for _, options := range g.options(t.Plan, g.random) {
			router, err := pubsub.NewGossipSub(g.ctx, h, options...)
			if err != nil {
				return m, err
			}
			g.routers[h] = append(g.routers[h], router)
		}
	}
	for _, player := range g.players {
		g.dialable = append(g.dialable, []*bare.Host{g.host, player})
	}
	for i, s := range t.Spectators {
		for _, seat := range s.Seats {
			if !s.Firewalled {
				g.dialable[seat] = append(g.dialable[seat], g.spectators[i])
			}
		}
	}
	for seat, player := range g.players {
		topics, err := g.enter(player, seat)
		if err != nil {
			return m, err
		}
		g.topics = append(g.topics, topics)
		if _, err := g.enter(g.host, seat); err != nil {
			return m, err
		}
	}
	return m, nil
}

// enter joins a seat's topic to pass its messages on, and dials some of its members at random.
func (g *GossipSub) enter(h *bare.Host, seat int) (topics []*pubsub.Topic, _ error) {
	left := g.dials
	for _, i := range g.random.Perm(len(g.dialable[seat])) {
		if other := g.dialable[seat][i]; other != h && left > 0 {
			left--
			g.tasks.Go(func() { g.connect(h, other) })
		}
	}
	for _, router := range g.routers[h] {
		topic, err := router.Join(fmt.Sprint(seat))
		if err == nil {
			_, err = topic.Relay()
		}
		if err != nil {
			return nil, err
		}
		topics = append(topics, topic)
	}
	return topics, nil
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
// rider then tells its router to ignore those with a block.
func (g *GossipSub) follow(i, seat int) error {
	messages := make(chan []byte)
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
	validate := func(_ context.Context, _ peer.ID, m *pubsub.Message) pubsub.ValidationResult {
		select {
		case messages <- m.Data:
		case <-g.ctx.Done():
		}
		if g.Spectators[i].FreeRides && m.Data[0] != keyMessage {
			return pubsub.ValidationIgnore
		}
		return pubsub.ValidationAccept
	}
	for _, router := range g.routers[g.spectators[i]] {
		if err := router.RegisterTopicValidator(fmt.Sprint(seat), validate, pubsub.WithValidatorInline(true)); err != nil {
			return err
		}
	}
	_, err := g.enter(g.spectators[i], seat)
	return err
}

// Play implements [trial.System].
func (g *GossipSub) Play() error {
	for seat, play := range g.plays {
		for _, s := range g.series(g.Plan, play) {
			g.run(func() error { return g.publish(g.topics[seat][s.router], s) })
		}
	}
	return nil
}

func (g *GossipSub) publish(topic *pubsub.Topic, s series) error {
	for i := 0; i < len(s.messages) && g.sleep(s.times[i]); i++ {
		if err := topic.Publish(g.ctx, s.messages[i]); err != nil {
			return err
		}
	}
	return nil
}

// Hold implements [trial.System].
func (*GossipSub) Hold(p *trial.Plan) time.Duration { return p.Delay - p.Lead }
