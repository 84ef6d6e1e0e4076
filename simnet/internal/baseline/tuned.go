package baseline

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pubsubpb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/simnet/internal/trial"
)

const (
	// fewDials is as many as a delaycast spectator makes. Each neighbour costs an IHAVE
	// for every heartbeat, and with two a fifth vanishing would cut off one in thirty.
	fewDials = 3
	// everyone is more than a member has neighbours.
	everyone = 1000
)

// Tuned returns the GossipSub that downloads least. Blocks have no mesh: they spend the lead
// being offered with IHAVE and fetched with IWANT. The library asks everyone who offers a
// message that is still on its way, so the slower the heartbeat, the fewer come twice. Keys
// cannot wait for that, and go over a small mesh. A router has one set of parameters, so
// each member runs two.
func Tuned() *GossipSub {
	return &GossipSub{tuning: tuning{
		dials: fewDials,
		options: func(p *trial.Plan, random *rand.Rand) [][]pubsub.Option {
			return [][]pubsub.Option{
				mesh{size: 3, most: everyone, heartbeat: time.Second}.options("/keys", random),
				mesh{gossip: everyone, heartbeat: p.Lead / 4}.options("/blocks", random),
			}
		},
		series: func(p *trial.Plan, play *sealedPlay) []series { return apart(p, play, 1) },
	}}
}

// TunedPush returns GossipSub as it is usually tuned: one small mesh, with each key riding on
// the block that leaves when it is due. Every message is then urgent, so quick gossip mends
// the mesh's gaps.
func TunedPush() *GossipSub {
	return &GossipSub{tuning: tuning{
		dials: fewDials,
		options: func(_ *trial.Plan, random *rand.Rand) [][]pubsub.Option {
			return [][]pubsub.Option{mesh{size: 2, most: 3, gossip: everyone, heartbeat: 250 * time.Millisecond}.options("/both", random)}
		},
		series: riding,
	}}
}

// A mesh is what differs between tuned routers: D and Dlo, Dhi, Dlazy and the heartbeat.
type mesh struct {
	size, most, gossip int
	heartbeat          time.Duration
}

// options leave out what blocks and keys do not need, since they prove themselves: a second
// signature, an author and a sequence number. Each message is offered once, by a short hash.
// IDONTWANT is sent for messages of 1 KiB or more, as by default.
func (m mesh) options(name protocol.ID, random *rand.Rand) []pubsub.Option {
	p := pubsub.DefaultGossipSubParams()
	p.D, p.Dlo, p.Dhi, p.Dout, p.Dscore = m.size, m.size, m.most, 0, 0
	p.Dlazy, p.GossipFactor, p.HistoryGossip, p.HistoryLength = m.gossip, 0, 1, 20
	// Real members do not start in step, and offers that come together are fetched twice.
	p.HeartbeatInterval, p.HeartbeatInitialDelay = m.heartbeat, time.Duration(random.Int64N(int64(m.heartbeat)))
	p.Connectors, p.PruneBackoff = 0, 5*time.Second
	return []pubsub.Option{
		pubsub.WithGossipSubParams(p), pubsub.WithFloodPublish(true),
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign), pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(m *pubsubpb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:8])
		}),
		pubsub.WithGossipSubProtocols([]protocol.ID{name}, func(f pubsub.GossipSubFeature, _ protocol.ID) bool {
			return pubsub.GossipSubDefaultFeatures(f, pubsub.GossipSubID_v12)
		}),
	}
}

// riding puts each key in one message with the next block. One that would wait an interval for a key goes alone.
func riding(p *trial.Plan, play *sealedPlay) []series {
	var s series
	add := func(message []byte, at time.Duration) {
		s.messages, s.times = append(s.messages, message), append(s.times, at)
	}
	gates, next := play.after(p.Delay-p.Lead), 0
	for i, due := range play.after(p.Delay) {
		for ; next < len(gates) && gates[next]+trial.Interval <= due; next++ {
			add(play.blocks[next], gates[next])
		}
		key := play.keys[i]
		if next < len(gates) && gates[next] <= due {
			key = slices.Concat([]byte{pairMessage, byte(len(key))}, key, play.blocks[next])
			next++
		}
		add(key, due)
	}
	return []series{s}
}
